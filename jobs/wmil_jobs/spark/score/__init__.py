"""Apply a model to batches, and write their tables, ready to be published."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from pyspark.sql import SparkSession

from wmil_jobs.progress import Progress
from wmil_jobs.spark.runtime import tasks
from wmil_jobs.spark.score.errors import SquaredErrors
from wmil_jobs.spark.score.large import plan
from wmil_jobs.spark.score.scoring import Scoring, Written
from wmil_jobs.stages.base import Output
from wmil_jobs.stages.score import Score, ScoreResult
from wmil_jobs.store.attempts import expect_rows, must_exist
from wmil_jobs.store.storage import Location, in_parallel

TASK_REVIEWS = 20_000  # small batches are grouped into tasks of about so many
BATCH_REVIEWS = 300  # a batch's files take about as long to write as so many reviews to score


def _result(stage: Score, parts: list[Written]) -> ScoreResult:
    ingested, rows = stage.ingest.result, sum((part.rows for part in parts), Counter[str]())
    expect_rows("reviews", rows["reviews"], ingested.reviews)
    expect_rows("sentences", rows["sentences"], ingested.sentences)
    expect_rows("rejects", rows["rejects"], sum(ingested.rejects.values()))
    expect_rows("ratings in items", sum(part.tallied_ratings for part in parts), rows["ratings"])
    return ScoreResult(
        reviews=rows["reviews"],
        sentences=rows["sentences"],
        rejects=ingested.rejects,
        summaries=rows["summaries"],
        mentions=rows["mentions"],
        complaints=rows["complaints"],
        complaints_without_topic=rows["complaints_without_topic"],
        topic_warnings=tuple(warning for part in parts for warning in part.topic_warnings),
        items=rows["items"],
        scoring_id=stage.provenance["scoring_id"],
        errors_by_aspect=SquaredErrors.total(part.by_aspect for part in parts),
        errors_by_language=SquaredErrors.total(part.by_language for part in parts),
    )


def _out_of_scratch(file: Location) -> Location:
    """Say where a file goes, out of every attempt's reach, since publishing moves whole folders."""
    return file.parent.parent.parent / file.parent.name / file.name


def _move(file: Location) -> None:
    with must_exist(file):
        file.rename(_out_of_scratch(file))


def run_each(
    spark: SparkSession, stages: Sequence[Score], progress: Progress
) -> list[Output[ScoreResult]]:
    progress.step(f"{sum(stage.ingest.result.reviews for stage in stages):,} reviews")
    scorings = dict(enumerate(in_parallel(Scoring.of, stages)))
    small = {at: scoring for at, scoring in scorings.items() if scoring.bags.count == 1}
    large = {at: scoring for at, scoring in scorings.items() if at not in small}
    sizes = [scoring.bags.rows + BATCH_REVIEWS for scoring in small.values()]
    done = [
        *tasks.map_in_groups(spark, [s.score_whole for s in small.values()], sizes, TASK_REVIEWS),
        *tasks.gather_each([partial(plan, spark, scoring) for scoring in large.values()]),
    ]
    written = dict(zip([*small, *large], done, strict=True))
    results = [_result(stage, written[at]) for at, stage in enumerate(stages)]
    files = [[file for part in written[at] for file in part.attempt.files] for at in scorings]
    in_parallel(_move, [file for own in files for file in own])
    return [
        Output(result, list(map(_out_of_scratch, own)))
        for result, own in zip(results, files, strict=True)
    ]
