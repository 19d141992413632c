"""Carry a job's progress and its errors to the pipeline, which may be another process.

Both travel as events: single lines of text, which can be found in spark-submit's output and in
the stack trace of a failed task.
"""

import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from wmil import errors

# The environment variables that the pipeline sets for a submitted job.
PARENT_VARIABLE = "WMIL_PARENT_PID"  # the job exits when the process with this id is gone
ACCESS_VARIABLE = "WMIL_STORAGE_SECRETS"  # holds `storage.export_access()`, URL-quoted
MAILBOX_VARIABLE = "WMIL_MAILBOX"  # for a driver in the cluster, its folder, URL-quoted

MARK = "wmil-event "


class Progress(Protocol):
    def step(self, text: str) -> None:
        """Show what the job is doing now, until the next step replaces it."""

    def say(self, text: str) -> None:
        """Print a line that stays on the screen."""


class Countdown:
    """Estimates the time that is left, from the pace since it was made."""

    def __init__(self, total: float, done: float = 0) -> None:
        self._total, self._first, self._started = total, done, time.monotonic()

    def left_after(self, done: float) -> str:
        """End a line of progress with the time left, or with nothing if all is done."""
        seconds = (time.monotonic() - self._started) / (done - self._first) * (self._total - done)
        left = f"{seconds / 60:.0f} min" if seconds > 90 else f"{seconds:.0f} s"
        return f", about {left} left" if done < self._total else ""


def encode(kind: str, text: str) -> str:
    """Write an event as one line. `kind` is `step`, `say`, `log` or an error's class name."""
    return MARK + json.dumps([kind, text])


def decode(log: str) -> tuple[str, str] | None:
    """Find the first event in a text, and return its kind and its own text."""
    found = re.search(re.escape(MARK) + r'\["(\w+)", ("(?:[^"\\]|\\.)*")\]', log)
    return (found[1], json.loads(found[2])) if found else None


def as_error(kind: str, text: str) -> errors.WmilError:
    """Rebuild the error that an event describes."""
    return getattr(errors, kind, errors.WmilError)(text)


@dataclass(frozen=True)
class SentProgress:
    """Sends progress as events, from a submitted job to the pipeline."""

    send: Callable[[str], None]

    def step(self, text: str) -> None:
        self.send(encode("step", text))

    def say(self, text: str) -> None:
        self.send(encode("say", text))
