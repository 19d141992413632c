"""Ask the labeller about a sample of passages. Executors elsewhere fetch it themselves."""

from functools import partial
from pathlib import Path

import pyarrow as pa
from pyspark.sql import SparkSession

from wmil.core.ragged import as_lists
from wmil.models.transformer.questions import choose_questions
from wmil.polarity.lexicon import is_mostly_english
from wmil.settings import which_are_labels
from wmil_jobs.progress import Progress
from wmil_jobs.sources.hub import local_folder
from wmil_jobs.sources.pretrained import fetch_labeller
from wmil_jobs.spark.runtime.resumable import map_resumably
from wmil_jobs.spark.runtime.sampling import balanced_reviews
from wmil_jobs.stages.ask import Ask, AskResult
from wmil_jobs.stages.base import Output
from wmil_jobs.stages.training_set import TrainingSet
from wmil_jobs.store.arrow_files import write_table


def _ask(source: str, drivers_copy: Path, passages: pa.Array) -> pa.Table:
    """Use the driver's files if they are here: on macOS, a download can crash a forked worker."""
    # Loaded for each task, so that the workers do not hold on to it for the rest of the run.
    labeller = fetch_labeller(str(drivers_copy) if drivers_copy.is_dir() else source)
    return pa.table({"logits": as_lists(labeller.ask(passages.to_pylist()))})


def run(spark: SparkSession, stage: Ask, progress: Progress) -> Output[AskResult]:
    config, corpus = stage.config, TrainingSet.of(stage)
    share = config.train.validation_share_for(corpus.rated_reviews)
    reviews, targets = balanced_reviews(spark, corpus, share)
    if config.model.labeller is True and not is_mostly_english(reviews):
        progress.say("the reviews do not look English, so no labeller is asked")
        return Output(AskResult(passages=0))
    passages, stars = choose_questions(
        reviews,
        targets,
        which_are_labels(config.aspects),
        config.model.labelled_passages,
        config.train.seed,
    )
    ask = partial(_ask, str(config.labeller), local_folder(str(config.labeller)))
    answers = map_resumably(spark, ask, passages, stage.scratch, progress, "passages")
    asked = pa.table({"text": passages, "stars": stars, "logits": answers["logits"]})
    write_table(stage.answers_file, asked)
    return Output(AskResult(passages=len(asked)))
