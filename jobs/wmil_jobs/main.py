"""Run one job: in a session that is given, or as the program that spark-submit starts."""

import argparse
import datetime as dt
import os
import sys
import threading
import time
from importlib import import_module
from pathlib import Path
from types import ModuleType

from pyspark.sql import SparkSession

from wmil.errors import StorageError, WmilError
from wmil_jobs.config import load_config
from wmil_jobs.progress import ACCESS_VARIABLE, PARENT_VARIABLE, PrintedProgress, Progress, encode
from wmil_jobs.sources import address_of
from wmil_jobs.stages import STAGES, Stage
from wmil_jobs.stages.base import MANIFEST, JobArguments
from wmil_jobs.stages.ingest import UNDATED
from wmil_jobs.warehouse.layout import Warehouse
from wmil_jobs.warehouse.storage import import_access, locate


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


def _exit_with_parent(parent: int) -> None:
    """Exit when the pipeline's process is gone: its lock went with it, so writing is unsafe."""
    try:
        while True:
            os.kill(parent, 0)
            time.sleep(0.5)
    except ProcessLookupError:
        os._exit(1)


def main(arguments: list[str] | None = None) -> None:
    """Run the job that the command line names, in a Spark session of its own."""
    if parent := os.environ.get(PARENT_VARIABLE):
        threading.Thread(target=_exit_with_parent, args=[int(parent)], daemon=True).start()
    if access := os.environ.pop(ACCESS_VARIABLE, None):
        import_access(access)
    try:
        stage = _stage_from(arguments)
        for earlier in stage.inputs:
            earlier.require_done()
        with SparkSession.builder.appName(f"wmil {stage.name}").getOrCreate() as spark:
            run_job(spark, stage, PrintedProgress())
    except (WmilError, OSError) as raised:
        error = raised if isinstance(raised, WmilError) else StorageError.of(raised)
        print(encode(type(error).__name__, str(error)), flush=True)
        sys.exit(error.exit_status)
