"""Train on a DataFrame, by running the pipeline's stages in the DataFrame's own session."""

import logging
import tempfile
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from wmil.errors import DataError, SettingsError
from wmil_jobs.config import Config, parse_config
from wmil_jobs.main import run_job
from wmil_jobs.ml.model_files import ModelFiles
from wmil_jobs.registry.published_model import CARD, served_card
from wmil_jobs.sources.pretrained import check_pretrained
from wmil_jobs.sources.tables.table import Table, given_frames
from wmil_jobs.stages import Ingest, Segment, Stage
from wmil_jobs.stages.census import SummariseTable
from wmil_jobs.store.attempts import discard
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.storage import locate

logger = logging.getLogger("wmil")
_NOT_FOR_FRAMES = {"spark", "output", "schedule", "input.path", "input.table", "input.where"}


class _LoggedProgress:
    def step(self, text: str) -> None:
        logger.debug(text)

    def say(self, text: str) -> None:
        logger.log(logging.WARNING if text.startswith("Warning") else logging.INFO, text)


def _config(settings: Mapping[str, Any], name: str, work_folder: str) -> Config:
    if foreign := sorted(_NOT_FOR_FRAMES & {*settings, *(f"input.{k}" for k in settings["input"])}):
        raise SettingsError(f"`{foreign[0]}` has no meaning for a DataFrame; leave it out.")
    # A folder of its own, since cross-validation runs several fits at once.
    output = {"path": f"{locate(work_folder, str(Path.cwd()))}/{name}"}
    whole = {**settings, "input": {**settings["input"], "table": name}, "output": output}
    return parse_config(whole, str(Path.cwd()), "the parameters of Wmil")


def _make(spark: SparkSession, stage: Stage) -> None:
    """Run a stage, and first those whose output it reads."""
    if stage.is_committed():
        return
    for earlier in stage.inputs:
        _make(spark, earlier)
    stage.check_settings()
    stage.check_input()
    logger.info("stage %s", stage.name)
    run_job(spark, [stage], _LoggedProgress())
    if isinstance(stage, Ingest):
        _tell_of_rejects(stage)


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
    config = _config(settings, name, work_folder or tempfile.gettempdir())
    config.model.traits.require_installed()
    if config.model.teacher or config.model.pretrained:
        check_pretrained(config)
    given_frames[name] = rows
    try:
        run_job(spark, [SummariseTable(config, Table(config.input.address))], _LoggedProgress())
        _make(spark, trained := Segment(config))
        for warning in trained.result.segmentation.warnings:
            logger.warning(warning)
        files = ModelFiles.read(trained.folder / "model")
        return ModelFiles(files.contents | {CARD: served_card(config, trained.folder)}, name)
    finally:
        del given_frames[name]
        discard(Warehouse.of(config).root)
