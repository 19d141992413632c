"""Build the training set once, by shuffling the reviews of all its batches by key."""

import pyarrow as pa
from pyspark.sql import SparkSession

from wmil_jobs.progress import Progress
from wmil_jobs.sources.source import grouped
from wmil_jobs.spark.runtime.shuffling import regroup, split
from wmil_jobs.stages.base import Output
from wmil_jobs.stages.training import Gather, GatherResult
from wmil_jobs.stages.training_set import ALL_COLUMNS, TrainingSet, dated, latest_versions
from wmil_jobs.store.attempts import Attempt
from wmil_jobs.store.bags import ROW_GROUP, part_file, range_of
from wmil_jobs.store.parquet_files import parquet_file
from wmil_jobs.store.storage import Location

_OPENING_REVIEWS = 20  # opening a file takes about as long as reading so many


def run(spark: SparkSession, stage: Gather, progress: Progress) -> Output[GatherResult]:
    batches = TrainingSet.of(stage)
    progress.step(f"{len(batches.files):,} batches")
    folder, parts = stage.folder, batches.slices()
    # Newest first, since of two versions with one date the first is kept.
    newest_first = reversed(list(zip(batches.files, batches.days, strict=True)))
    files = [(bags, day, index) for bags, day in newest_first for index in bags.files]
    sizes = [bags.rows // bags.count + _OPENING_REVIEWS for bags, *_ in files]
    senders = grouped(sizes, 2 * batches.slice_reviews)
    columns = batches.with_ratings(ALL_COLUMNS)

    def send(task: int) -> tuple[int, list[pa.Table]]:
        own = (files[at] for at in senders[task])
        tables = [
            dated(table, day) for bags, day, index in own for table in bags.read_all(index, columns)
        ]
        if not (rows := sum(map(len, tables))):
            return 0, []
        reviews = latest_versions(tables)
        return rows, split(reviews, range_of(reviews["key"].to_numpy(), parts), parts)

    def write(part: int, tables: list[pa.Table]) -> tuple[Location, int]:
        reviews, file = latest_versions(tables), Attempt().own(part_file(folder / "bags", part))
        with parquet_file(file, reviews.schema) as writer:
            writer.write_table(reviews, ROW_GROUP)
        return file, len(reviews)

    rows_read, written = regroup(spark, len(senders), send, parts, write)
    batches.expect_all_read(rows_read)
    result = GatherResult(parts=parts, reviews=sum(rows for _, rows in written))
    return Output(result, [file for file, _ in written])
