"""Apply a model to batches, and write their tables, ready to be published."""

import pickle
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema

from wmil.tables.items import KEYS, LISTS, SUMS, TALLY_ROWS, Tally
from wmil_jobs.progress import Progress
from wmil_jobs.spark.runtime import tasks
from wmil_jobs.spark.score.errors import SquaredErrors
from wmil_jobs.spark.score.scoring import Scoring, Written
from wmil_jobs.stages.base import Output
from wmil_jobs.stages.score import Score, ScoreResult
from wmil_jobs.warehouse.attempts import expect_rows, must_exist
from wmil_jobs.warehouse.storage import Location, in_parallel

TASK_REVIEWS = 20_000  # small batches are grouped into tasks of about so many
BATCH_REVIEWS = 300  # a batch's files take about as long to write as so many reviews to score
PARTS_PER_BUCKET = 4  # one task writes items for every so many tasks that score
# A task's report travels to the driver as one more row among its tallies.
_SHUFFLED = TALLY_ROWS.append(pa.field("report", pa.binary()))


def _score_ranges(scoring: Scoring, batches: tasks.Batches) -> tasks.Batches:
    for index in tasks.numbers_in(batches):
        written, tally = scoring.score(index)
        if tally:
            rows = tally.to_rows()
            yield from rows.append_column("report", pa.nulls(len(rows), pa.binary())).to_batches()
        yield pa.RecordBatch.from_pylist([{"report": pickle.dumps(written)}], _SHUFFLED)


def _write_items(scoring: Scoring, batches: tasks.Batches) -> tasks.Batches:
    reports: list[Written] = []

    def tallies() -> Iterator[Tally]:
        for rows in map(pa.table, batches):
            reports.extend(map(pickle.loads, rows["report"].drop_null().to_pylist()))
            if rows := rows.filter(rows["report"].is_null()):
                yield Tally.from_rows(rows)

    task = TaskContext.get()
    assert task
    items = scoring.write_items(task.partitionId(), tallies())
    return (tasks.result_row(0, written) for written in [*reports, items])


def _plan(spark: SparkSession, scoring: Scoring) -> DataFrame:
    """Score each range of keys in a task, and have Spark add up their tallies by item."""
    score, write = (tasks.on_executors(partial(f, scoring)) for f in (_score_ranges, _write_items))
    return (
        tasks.numbered(spark, scoring.bags.count)
        .mapInArrow(score, from_arrow_schema(_SHUFFLED))
        .repartition(-(-scoring.bags.count // PARTS_PER_BUCKET), "item_id")
        .groupBy(*KEYS, "report")
        .agg(
            *(sql.sum(name).alias(name) for name in SUMS),
            *(sql.flatten(sql.collect_list(name)).alias(name) for name in LISTS),
        )
        .mapInArrow(write, tasks.RESULT)
    )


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
        topic_warnings=tuple(warning for part in parts for warning in part.topic_warnings),
        items=rows["items"],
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
        *tasks.gather_each([partial(_plan, spark, scoring) for scoring in large.values()]),
    ]
    written = dict(zip([*small, *large], done, strict=True))
    results = [_result(stage, written[at]) for at, stage in enumerate(stages)]
    files = [[file for part in written[at] for file in part.attempt.files] for at in scorings]
    in_parallel(_move, [file for own in files for file in own])
    return [
        Output(result, list(map(_out_of_scratch, own)))
        for result, own in zip(results, files, strict=True)
    ]
