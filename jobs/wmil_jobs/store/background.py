"""Repeat small writes to the warehouse while a run does its work."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from wmil.errors import WmilError


@contextmanager
def repeating(seconds: float, *actions: Callable[[], None]) -> Iterator[None]:
    """Call the actions every so many seconds, in a thread, until the block ends.

    A failure of the storage is ignored: the next call may succeed, or the run will meet it too.
    """
    stopped = threading.Event()

    def repeat() -> None:
        while not stopped.wait(seconds):
            for action in actions:
                with suppress(OSError, WmilError):
                    action()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
