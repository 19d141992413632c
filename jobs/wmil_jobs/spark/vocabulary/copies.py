"""Find the copies among the training reviews, by shuffling the hashes of their texts."""

import numpy as np
import pyarrow as pa
from pyspark.sql import SparkSession

from wmil.core.ragged import owners, unnest
from wmil.tables.copies import shared_hashes
from wmil.text.copies import sketches_of
from wmil_jobs.spark.runtime.shuffling import regroup, split
from wmil_jobs.stages.training_set import TrainingSet
from wmil_jobs.store.attempts import Attempt
from wmil_jobs.store.bags import ROW_GROUP, KeyRange, part_file
from wmil_jobs.store.parquet_files import parquet_file
from wmil_jobs.store.storage import Location

SLICES_PER_BUCKET = 50

_COPIES = f"""
    SELECT key, min(original) AS original FROM (
        SELECT key, min(key) OVER (PARTITION BY hash) AS original FROM ({shared_hashes("hashes")})
    ) WHERE original < key GROUP BY key ORDER BY key"""


def find_copies(spark: SparkSession, corpus: TrainingSet, folder: Location) -> list[Location]:
    """Write files that have the `key` of each copy, and the lowest key that it is a copy of."""
    buckets = -(-corpus.slices() // SLICES_PER_BUCKET)

    def send(index: int) -> tuple[None, list[pa.Table]]:
        if not (reviews := corpus.read(KeyRange(index, corpus.slices()), ("text",))):
            return None, []
        values, offsets = unnest(sketches_of(reviews["text"]))
        hashes, review = values.to_numpy(), owners(offsets)
        columns = {"hash": hashes, "whole": hashes[offsets[review]]}
        table = pa.table(columns | {"key": reviews["key"].take(review)})
        return None, split(table, (hashes >> np.uint64(1)) % np.uint64(buckets), buckets)

    def write(bucket: int, tables: list[pa.Table]) -> Location | None:
        import duckdb  # slow to import, and most tasks do without

        with duckdb.connect(config={"threads": 1}) as db:
            db.register("hashes", pa.concat_tables(tables))
            if not (copies := db.sql(_COPIES).to_arrow_table()):
                return None
        file = Attempt().own(part_file(folder, bucket))
        with parquet_file(file, copies.schema) as writer:
            writer.write_table(copies, ROW_GROUP)
        return file

    if corpus.slices() == 1:  # quicker than starting a shuffle
        files = [write(0, send(0)[1])]
    else:
        files = regroup(spark, corpus.slices(), send, buckets, write)[1]
    return list(filter(None, files))
