"""How a job reports what it is doing, and how a fault that the user can fix gets back to them."""

import json
import re
from typing import Protocol

from wmil import errors

PARENT = "WMIL_PARENT_PID"  # a submitted job ends when this process does
ACCESS = "WMIL_STORAGE_SECRETS"  # how a submitted job receives `storage.export_access()`
_MARK = "wmil-event "


class Progress(Protocol):
    def step(self, text: str) -> None:
        """What is happening now."""

    def say(self, text: str) -> None:
        """A line that stays on the screen."""


def encode(kind: str, text: str) -> str:
    """An event as one line, which survives inside Spark's logs and stack traces."""
    return _MARK + json.dumps([kind, text])


def is_event(line: str) -> bool:
    return line.startswith(_MARK)


def decode(log: str) -> tuple[str, str] | None:
    found = re.search(re.escape(_MARK) + r'\["(\w+)", ("(?:[^"\\]|\\.)*")\]', log)
    return (found[1], json.loads(found[2])) if found else None


def as_error(kind: str, text: str) -> errors.WmilError:
    return getattr(errors, kind, errors.WmilError)(text)


class PrintedProgress:
    """For a submitted job, whose output the pipeline follows."""

    def step(self, text: str) -> None:
        print(encode("step", text), flush=True)

    def say(self, text: str) -> None:
        print(encode("say", text), flush=True)
