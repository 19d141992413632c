"""Run one job: in a session that is given, or as the program that spark-submit starts."""

import argparse
import datetime as dt
import os
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from urllib.parse import unquote

import pyspark
from pyspark.sql import SparkSession

from wmil.errors import SparkError, StorageError, WmilError
from wmil_jobs import progress
from wmil_jobs.config import load_config
from wmil_jobs.mailbox import Mailbox
from wmil_jobs.progress import Progress
from wmil_jobs.sources import address_of
from wmil_jobs.spark.runtime.versions import require_supported_spark
from wmil_jobs.stages import STAGES, Stage
from wmil_jobs.stages.base import MANIFEST, JobArguments
from wmil_jobs.stages.ingest import UNDATED
from wmil_jobs.warehouse.layout import Warehouse
from wmil_jobs.warehouse.storage import Location, import_access, locate


def job_module(stage: type[Stage]) -> ModuleType:
    """Import the module whose `run(spark, stage, progress)` does a stage's work."""
    return import_module(f"wmil_jobs.spark.{stage.same_job_as or stage.name}")


def run_job(spark: SparkSession, stage: Stage, progress: Progress) -> None:
    """Run a stage's job and commit its output. Its folder is emptied, unless it can resume."""
    if not stage.can_resume or (stage.folder / MANIFEST).exists():
        stage.folder.delete()
    stage.commit(job_module(type(stage)).run(spark, stage, progress))


def _stage_from(arguments: list[str] | None) -> Stage:
    parser = argparse.ArgumentParser(prog="run.py", description="Run one of wmil's Spark jobs.")
    parser.add_argument("job", choices=list(STAGES))
    parser.add_argument("config", help="the settings file: a path or a URI")
    parser.add_argument("--batch", default=UNDATED, help="ingest, score: a date or a name")
    parser.add_argument("--input", help="ingest, score: files other than the configured ones")
    parser.add_argument("--through", type=dt.date.fromisoformat, help="the last day to train on")
    parser.add_argument("--model", help="score: a folder in <output>/_meta/models")
    given = parser.parse_args(arguments)
    config = load_config(given.config)
    Warehouse.of(config).check_format()
    here = str(Path.cwd())
    options = JobArguments(
        batch=given.batch,
        input=address_of(given.input, here) if given.input else None,
        through=given.through,
        model=locate(given.model, here) if given.model else None,
    )
    return STAGES[given.job].from_arguments(config, options)


def _wait_for_end_of(process: int) -> None:
    with suppress(ProcessLookupError):
        while True:
            os.kill(process, 0)
            time.sleep(0.5)


def _exit_after(wait: Callable[[], None]) -> None:
    """Exit once the pipeline has stopped: its lock went with it, so writing is unsafe."""

    def watch() -> None:
        try:
            wait()
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _join_pipeline() -> Callable[[str], None]:
    """Take over what a submitting `wmil` has passed on, and return the way to send it events."""
    if access := os.environ.pop(progress.ACCESS_VARIABLE, None):
        import_access(unquote(access))
    if parent := os.environ.get(progress.PARENT_VARIABLE):
        _exit_after(partial(_wait_for_end_of, int(parent)))
    if not (folder := os.environ.get(progress.MAILBOX_VARIABLE)):
        return partial(print, flush=True)
    mailbox = Mailbox(Location(unquote(folder)))
    mailbox.send(progress.encode("log", f"The driver runs on {socket.gethostname()}."))
    if not mailbox.is_wanted():
        sys.exit(f"There is no {mailbox.folder}: wmil has stopped, or the path is not shared.")
    _exit_after(mailbox.wait_for_dismissal)
    return mailbox.send


@contextmanager
def _reporting_errors(send: Callable[[str], None]) -> Iterator[None]:
    """Send an error to the pipeline in words, and exit with its status."""
    try:
        yield
    except Exception as raised:
        error: WmilError
        if isinstance(raised, WmilError):
            error = raised
        elif isinstance(raised, OSError) and not isinstance(raised, ConnectionError):
            error = StorageError.of(raised)
        else:
            send(progress.encode("log", traceback.format_exc()))
            error = SparkError(progress.gist(raised))
        send(progress.encode(type(error).__name__, str(error)))
        sys.exit(error.exit_status)


def main(arguments: list[str] | None = None) -> None:
    """Run the job that the command line names, in a Spark session of its own."""
    send = _join_pipeline()
    # The session stops last, since a cluster manager may end the driver as soon as it has.
    with ExitStack() as session, _reporting_errors(send):
        require_supported_spark(pyspark.__version__)
        stage = _stage_from(arguments)
        for earlier in stage.inputs:
            earlier.require_done()
        builder = SparkSession.builder.appName(f"wmil {stage.name}")
        run_job(session.enter_context(builder.getOrCreate()), stage, progress.SentProgress(send))
