"""Train on a DataFrame, by running the pipeline's stages in the DataFrame's own session."""

import logging
import tempfile
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from wmil.errors import DataError, SettingsError
from wmil_jobs.config import Config, parse_config
from wmil_jobs.execute import execute
from wmil_jobs.main import run_job
from wmil_jobs.ml.model_files import ModelFiles
from wmil_jobs.observe import Goal
from wmil_jobs.registry.published_model import CARD, served_card
from wmil_jobs.sources.tables.table import Table, given_frames
from wmil_jobs.stages import Ingest, Segment, Stage
from wmil_jobs.stages.census import SummariseTable
from wmil_jobs.store.attempts import discard
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.storage import locate

logger = logging.getLogger("wmil")
_NOT_FOR_FRAMES = {"spark", "output", "schedule", "input.path", "input.table", "input.where"}


@dataclass(frozen=True)
class _InSession:
    """Runs jobs in the DataFrame's session, and logs their progress."""

    spark: SparkSession

    def run(self, *stages: Stage) -> None:
        logger.info("stage %s", stages[0].name)
        run_job(self.spark, stages, self)
        if isinstance(stages[0], Ingest):
            _tell_of_rejects(stages[0])

    def deliver(self, config: Config) -> None:
        """Do nothing, since a fit has no catalog."""

    def step(self, text: str) -> None:
        logger.debug(text)

    def say(self, text: str) -> None:
        logger.log(logging.WARNING if text.startswith("Warning") else logging.INFO, text)


def _tell_of_rejects(stage: Ingest) -> None:
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in stage.result.rejects.items())
    if stage.fault():
        raise DataError(
            f"Only {stage.result.reviews:,} rows can be learned from; the rest have these faults: "
            f"{reasons}. Check `textCol`, `ratingCols` and `scale`, or allow more with "
            "settings={'input': {'max_reject_share': 0.5}}."
        )
    if reasons:
        logger.warning("These rows are left out of training: %s.", reasons)


def fit_model(rows: DataFrame, settings: Mapping[str, Any], work_folder: str | None) -> ModelFiles:
    """Train a model, and leave nothing behind in the session or in `work_folder`."""
    spark, name = rows.sparkSession, f"dataframe_{uuid.uuid4().hex[:8]}"
    if rows.isStreaming:
        raise SettingsError("`fit` needs a DataFrame that ends. Only `transform` takes a stream.")
    if not (work_folder or str(spark.conf.get("spark.master", "")).startswith("local")):
        raise SettingsError(
            "On a cluster, `fit` needs `workDir`: a path or URI that the driver and all executors "
            "can read and write."
        )
    if foreign := sorted(_NOT_FOR_FRAMES & {*settings, *(f"input.{k}" for k in settings["input"])}):
        raise SettingsError(f"`{foreign[0]}` has no meaning for a DataFrame; leave it out.")
    # A folder of its own, since cross-validation runs several fits at once.
    output = {"path": f"{locate(work_folder or tempfile.gettempdir())}/{name}"}
    whole = {**settings, "input": {**settings["input"], "table": name}, "output": output}
    config = parse_config(whole, str(Path.cwd()), "the parameters of Wmil")
    given_frames[name] = rows
    try:
        (runner := _InSession(spark)).run(SummariseTable(config, Table(config.input.address)))
        execute(Goal(config, stage=(trained := Segment(config))), runner)
        for warning in trained.result.segmentation.warnings:
            logger.warning(warning)
        files = ModelFiles.read(trained.folder / "model")
        return ModelFiles(files.contents | {CARD: served_card(config, trained.folder)}, name)
    finally:
        del given_frames[name]
        discard(Warehouse.of(config).root)
