"""Show a run's progress on standard error."""

import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from rich import progress
from rich.console import Console

logger = logging.getLogger("wmil")


class Display:
    """Records progress in the log, and shows nothing."""

    @contextmanager
    def stage(self, name: str, batch: str | None) -> Iterator[None]:
        """Show that a stage is running, for as long as the block lasts."""
        logger.info("stage %s %s", name, batch or "")
        yield

    def step(self, text: str) -> None:
        """Name what the stage is doing now, in place of the previous step."""
        logger.info(text)

    def say(self, text: str) -> None:
        """Show a line that stays, such as a round's error."""
        logger.info(text)

    def advance(self, done: int, total: int) -> None:
        """Show that `done` of the current step's `total` Spark tasks have finished."""


class TerminalDisplay(Display):
    """Also shows progress: a bar per stage on a terminal, and a line per stage elsewhere."""

    def __init__(self) -> None:
        # Its own copy of the terminal, because descriptor 2 goes to the log while Spark starts.
        file = os.fdopen(os.dup(2), "w") if sys.stderr.isatty() else sys.stderr
        self._console = Console(
            file=file, highlight=False, markup=False, emoji=False, soft_wrap=True
        )
        self._bars = progress.Progress(
            progress.TextColumn("{task.description:<11}", markup=False),
            progress.BarColumn(24),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.fields[step]}", style="dim", markup=False),
            console=self._console,
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    @contextmanager
    def stage(self, name: str, batch: str | None) -> Iterator[None]:
        title, started = name if batch in {None, "all"} else f"{name} {batch}", time.monotonic()
        task = self._bars.add_task(title, total=None, step="")
        try:
            with (
                super().stage(name, batch),
                self._bars.live if self._console.is_terminal else nullcontext(),
            ):
                yield
        finally:
            self._bars.remove_task(task)
        self._console.print(f"{title:<11} done in {time.monotonic() - started:.1f} s")

    def step(self, text: str) -> None:
        super().step(text)
        for task in self._bars.task_ids:
            self._bars.update(task, step=text, completed=0)

    def say(self, text: str) -> None:
        super().say(text)
        self._console.print(f"  {text}")

    def advance(self, done: int, total: int) -> None:
        for task in self._bars.task_ids:
            self._bars.update(task, completed=min(done, total - 0.01), total=total)
