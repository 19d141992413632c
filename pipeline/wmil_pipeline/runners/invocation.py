"""One invocation of a command that writes: its lock, its log, its work and its record."""

import datetime as dt
import logging
import os
import platform
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import distributions, version
from pathlib import Path

import luigi

from wmil.core.uris import hide_secrets
from wmil.errors import WarehouseBusyError
from wmil_jobs.config import Config
from wmil_jobs.execute import Outcome, execute
from wmil_jobs.observe import Goal
from wmil_jobs.store.background import repeating
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.lock import locked
from wmil_jobs.store.storage import Location
from wmil_jobs.writer import prepare_to_write
from wmil_pipeline.runners import context
from wmil_pipeline.runners.display import TerminalDisplay
from wmil_pipeline.runners.environment import redact
from wmil_pipeline.runners.scheduling import run_as_task

logger = logging.getLogger("wmil")

LOG_COPY_SECONDS = 3.0


class Stopped(KeyboardInterrupt):
    """Raised on SIGTERM. Luigi and py4j would swallow anything but a KeyboardInterrupt."""


@dataclass
class Run:
    config: Config
    shared: context.RunContext
    facts: dict[str, object] = field(default_factory=dict)  # for the record

    def reach(self, goal: Goal) -> Outcome:
        """Do what the goal needs, as a Luigi task."""
        try:
            return run_as_task(partial(execute, goal, self.shared))
        except Exception as error:
            raise context.explained(error, self.config, self.shared.log) from error


class _Redacting(logging.Formatter):
    def __init__(self, config: Config) -> None:
        super().__init__("%(asctime)s %(name)s %(message)s")
        self._spark = config.spark

    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record), self._spark)


@contextmanager
def _logging_to(log: Path, config: Config, verbose: bool) -> Iterator[None]:
    handlers: list[logging.Handler] = [logging.FileHandler(log, encoding="utf-8")]
    handlers += [logging.StreamHandler()] * verbose
    root, raising = logging.getLogger(), logging.raiseExceptions
    level = root.level
    # Left alone, Luigi would log to the terminal.
    luigi.configuration.get_config().set("core", "no_configure_logging", "true")
    logging.raiseExceptions = False  # a full disk is reported once, by whatever hits it next
    logging.captureWarnings(True)
    root.setLevel(logging.INFO)
    for handler in handlers:
        handler.setFormatter(_Redacting(config))
        root.addHandler(handler)
    try:
        yield
    finally:
        logging.captureWarnings(False)
        logging.raiseExceptions = raising
        root.setLevel(level)
        for handler in handlers:
            root.removeHandler(handler)
            with suppress(OSError):
                handler.close()


@contextmanager
def _copying(log: Path, kept: Location) -> Iterator[None]:
    """Keep a copy of the log in remote storage all along, since a killed run can add none."""
    copied = None

    def copy() -> None:
        nonlocal copied
        if log.stat().st_size != copied:
            kept.write_bytes(data := log.read_bytes())
            copied = len(data)

    log.touch(mode=0o600)
    copy()
    try:
        with repeating(LOG_COPY_SECONDS, copy):
            yield
    finally:
        with suppress(OSError, WarehouseBusyError):  # the run's own error says more
            copy()


@contextmanager
def _stopping_on_sigterm() -> Iterator[None]:
    def stop(*_: object) -> None:
        raise Stopped

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    except Stopped as stopped:
        sys.exit(exit_status(stopped))
    finally:
        signal.signal(signal.SIGTERM, previous)


def _pyspark_version() -> str | None:
    """Name the pyspark that ran, which may be the platform's and not one that pip knows of."""
    if "pyspark" in sys.modules:
        return str(sys.modules["pyspark"].__version__)
    return next((found.version for found in distributions(name="pyspark")), None)


def _record(
    run: Run, command: str, started: dt.datetime, error: BaseException | None
) -> dict[str, object]:
    packages = ("wmil", "luigi", "pyarrow", "numpy", "numba", "sentencex")
    return {
        "command": command,
        "started": started.isoformat(timespec="seconds"),
        "seconds": round((dt.datetime.now(dt.UTC) - started).total_seconds(), 2),
        "exit_status": exit_status(error),
        "error": error and (hide_secrets(str(error)) or "interrupted"),
        "stages": run.shared.stages,
        **run.facts,
        "versions": {
            "python": platform.python_version(),
            "pyspark": _pyspark_version(),
            **{name: version(name) for name in packages},
        },
    }


def exit_status(error: BaseException | None) -> int:
    if isinstance(error, KeyboardInterrupt):
        return 128 + (signal.SIGTERM if isinstance(error, Stopped) else signal.SIGINT)
    return getattr(error, "exit_status", 1) if error else 0


@contextmanager
def running(
    config: Config, settings_file: str | None, command: str, verbose: bool = False
) -> Iterator[Run]:
    """Hold the warehouse's lock and keep a log, and at the end write the run's record.

    `settings_file` is None for a command that writes to another warehouse than its settings' own.
    """
    warehouse, started = Warehouse.of(config), dt.datetime.now(dt.UTC)
    name = f"{started:%Y%m%dT%H%M%S.%f}Z-{os.getpid()}"
    kept_log = warehouse.meta / f"logs/{name}.log"
    log = (
        Path(kept_log.uri) if kept_log.is_local else Path(tempfile.gettempdir(), f"wmil-{name}.log")
    )
    with ExitStack() as stack:
        stack.enter_context(_stopping_on_sigterm())
        stack.enter_context(locked(warehouse))
        kept_log.parent.make_folder()
        if not kept_log.is_local:
            stack.enter_context(_copying(log, kept_log))
        stack.enter_context(_logging_to(log, config, verbose))
        run = Run(config, stack.enter_context(closing(context.RunContext(TerminalDisplay(), log))))
        stack.enter_context(run.shared.looking_at_tables())
        try:
            prepare_to_write(config, settings_file)
            yield run
        finally:
            with suppress(OSError, WarehouseBusyError):  # the run's own error says more
                record = _record(run, command, started, sys.exception())
                (warehouse.meta / f"runs/{name}.json").write_json(record)
