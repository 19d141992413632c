"""Run one job: in a session that is given, or as the program that spark-submit starts."""

import argparse
import datetime as dt
import os
import sys
import threading
import time
from importlib import import_module
from pathlib import Path

from pyspark.sql import SparkSession

from wmil.errors import DataError, WmilError
from wmil_jobs.config import load_config
from wmil_jobs.progress import PARENT, PrintedProgress, Progress, encode
from wmil_jobs.warehouse import stages
from wmil_jobs.warehouse.layout import Warehouse
from wmil_jobs.warehouse.storage import locate


def run_job(spark: SparkSession, stage: stages.Stage, progress: Progress) -> None:
    # Only training can use what an unfinished attempt has left.
    if stage.name != "train" or (stage.folder / stages.MANIFEST).exists():
        stage.folder.delete()
    stage.commit(import_module(f"wmil_jobs.spark.{stage.name}").run(spark, stage, progress))


def _stage_from(arguments: list[str] | None) -> stages.Stage:
    parser = argparse.ArgumentParser(prog="run.py", description="Run one of wmil's Spark jobs.")
    parser.add_argument("job", choices=stages.JOBS)
    parser.add_argument("config", help="the settings file: a path or a URI")
    parser.add_argument("--batch", default=stages.UNDATED, help="ingest, score: a date or a name")
    parser.add_argument("--input", help="ingest, score: files other than the configured ones")
    parser.add_argument("--through", type=dt.date.fromisoformat, help="the last day to train on")
    parser.add_argument("--model", help="score: a folder in <output>/_meta/models")
    given = parser.parse_args(arguments)
    config = load_config(given.config)
    Warehouse.of(config).check_format()
    if config.input.is_dated and given.job in stages.TRAINING and not given.through:
        parser.error("dated input needs --through")
    if config.input.is_dated and given.job == "score" and not given.model:
        parser.error("dated input needs --model")
    if given.job in stages.TRAINING:
        return stages.TRAINING[given.job](config, given.through)
    ingest = stages.Ingest.of(
        config, given.batch, given.input and locate(given.input, str(Path.cwd())).uri
    )
    if given.job == "ingest":
        return ingest
    _require(ingest)
    model = locate(given.model, str(Path.cwd())) if given.model else stages.Segment(config).folder
    return stages.Score(config, ingest, model)


def _require(stage: stages.Stage) -> None:
    if not stage.is_done():
        raise DataError(f"Run the job '{stage.name}' first: its output is missing or out of date.")


def _end_with(parent: int) -> None:
    """A killed pipeline has lost its lock, so its job must not go on writing."""
    try:
        while True:
            os.kill(parent, 0)
            time.sleep(0.5)
    except ProcessLookupError:
        os._exit(1)


def main(arguments: list[str] | None = None) -> None:
    if parent := os.environ.get(PARENT):
        threading.Thread(target=_end_with, args=[int(parent)], daemon=True).start()
    try:
        stage = _stage_from(arguments)
        for earlier in stage.inputs:
            _require(earlier)
        with SparkSession.builder.appName(f"wmil {stage.name}").getOrCreate() as spark:
            run_job(spark, stage, PrintedProgress())
    except WmilError as error:
        print(encode(type(error).__name__, str(error)), flush=True)
        sys.exit(error.exit_status)
