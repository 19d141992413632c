"""Run one job: in a session that is given, or as the program that spark-submit starts."""

import argparse
import ctypes
import datetime as dt
import os
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from urllib.parse import unquote

import pyarrow as pa
import pyspark
from pyspark.sql import SparkSession

from wmil.errors import SparkError, StorageError, WmilError
from wmil_jobs import progress
from wmil_jobs.config import load_config
from wmil_jobs.progress import Progress
from wmil_jobs.sources import address_of
from wmil_jobs.spark.runtime.checksums import checksums
from wmil_jobs.spark.runtime.versions import require_supported_spark
from wmil_jobs.spark_errors import unforeseen
from wmil_jobs.stages import STAGES, Stage
from wmil_jobs.stages.base import JobArguments
from wmil_jobs.stages.ingest import UNDATED
from wmil_jobs.stages.training import Gather
from wmil_jobs.store.layout import MANIFEST, Warehouse
from wmil_jobs.store.mailbox import Mailbox
from wmil_jobs.store.ownership import remove, require_usable
from wmil_jobs.store.storage import Location, import_access, in_parallel, locate


def job_module(stage: type[Stage]) -> ModuleType:
    """Import the module that does a stage's work.

    A training stage's has `run(spark, stage, progress)`. That of a stage which works on one batch
    has `run_each(spark, stages, progress)`, so that one job can do many batches.
    """
    return import_module(f"wmil_jobs.spark.{stage.same_job_as or stage.name}")


def _clear(stage: Stage) -> None:
    if not stage.can_resume or (stage.folder / MANIFEST).exists():
        remove(Warehouse.of(stage.config), stage.folder)


def _return_freed_memory() -> None:
    """Shrink the driver, which would keep what a job's sample took through all the later jobs."""
    pa.default_memory_pool().release_unused()
    with suppress(AttributeError):  # only glibc has it
        ctypes.CDLL(None).malloc_trim(0)


def run_job(spark: SparkSession, stages: Sequence[Stage], progress: Progress) -> None:
    """Run stages of one kind, and commit them. Each starts afresh, unless it can resume."""
    job = job_module(type(stages[0]))
    in_parallel(_clear, stages)
    if stages[0].batch_name:
        outputs = job.run_each(spark, stages, progress)
    else:
        outputs = [job.run(spark, stage, progress) for stage in stages]
    finished = zip(stages, outputs, strict=True)
    in_parallel(lambda done: done[0].commit(done[1], partial(checksums, spark)), finished)
    _return_freed_memory()


def _stages_from(arguments: list[str] | None) -> list[Stage]:
    parser = argparse.ArgumentParser(prog="run.py", description="Run one of wmil's Spark jobs.")
    parser.add_argument("job", choices=list(STAGES))
    parser.add_argument("config", help="the settings file: a path or a URI")
    parser.add_argument("--through", type=dt.date.fromisoformat, help="the last day to train on")
    for_each_batch = {
        "--batch": "ingest, score: a date or a name. Repeat it for several batches",
        "--input": "ingest, score: files other than the configured ones",
        "--model": "score: a folder in <output>/_meta/models",
    }
    for option, meaning in for_each_batch.items():
        parser.add_argument(option, action="append", help=meaning)
    given = parser.parse_args(arguments)
    batches = given.batch or [UNDATED]

    def of_batch(values: list[str] | None, at: int) -> str | None:
        if values and len(values) not in {1, len(batches)}:
            parser.error("give --input and --model either once, or once for each --batch")
        return values[at % len(values)] if values else None

    config = load_config(given.config)
    warehouse = Warehouse.of(config)
    warehouse.check_format()
    require_usable(warehouse)
    warehouse.create()
    here, stages = str(Path.cwd()), []
    for at, batch in enumerate(batches):
        path, model = of_batch(given.input, at), of_batch(given.model, at)
        options = JobArguments(
            batch=batch,
            input=address_of(path, here) if path else None,
            through=given.through,
            model=locate(model, here) if model else None,
        )
        stages.append(STAGES[given.job].from_arguments(config, options))
    return stages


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
            error = SparkError(unforeseen(raised))
        send(progress.encode(type(error).__name__, str(error)))
        sys.exit(error.exit_status)


def main(arguments: list[str] | None = None) -> None:
    """Run the job that the command line names, in a Spark session of its own."""
    send = _join_pipeline()
    # The session stops last, since a cluster manager may end the driver as soon as it has.
    with ExitStack() as session, _reporting_errors(send):
        require_supported_spark(pyspark.__version__)
        stages = _stages_from(arguments)
        # Submitted by hand, `gather` may be left out: the first job that needs it runs it.
        gather = [each for each in stages[0].inputs if isinstance(each, Gather)]
        for earlier in (each for stage in [*gather, *stages] for each in stage.inputs):
            if earlier not in gather:
                earlier.require_done()
        builder = SparkSession.builder.appName(f"wmil {stages[0].name}")
        spark = session.enter_context(builder.getOrCreate())
        if gather and not gather[0].is_done():
            run_job(spark, gather, progress.SentProgress(send))
        run_job(spark, stages, progress.SentProgress(send))
