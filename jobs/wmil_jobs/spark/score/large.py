"""Score a batch that takes several tasks, whose tallies Spark then brings together by item.

Spark adds up the totals. The candidates for quotes travel beside them as pieces of Arrow tables,
since the JVM would take longer to unpack so many small rows than to move them.
"""

import pickle
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema

from wmil.tables.items import CANDIDATE_ROWS, KEYS, SUMS, TOTALS, Tally
from wmil.text.hashing import hash_rows
from wmil_jobs.spark.runtime import tasks
from wmil_jobs.spark.runtime.routing import ROUTE, routes
from wmil_jobs.spark.runtime.shuffling import deserialised, serialised, split
from wmil_jobs.spark.score.scoring import Scoring

PARTS_PER_BUCKET = 4  # one task writes items for every so many tasks that score
QUOTES_PER_PIECE = 4096  # about a megabyte
ITEMS_AT_ONCE = 200_000  # rows of the table
# A row holds totals, or a piece of the quotes, or a task's report on its way to the driver.
_PARCELS = pa.schema([("quotes", pa.binary()), ("report", pa.binary())])
_SHUFFLED = pa.schema([ROUTE, *TOTALS, *_PARCELS])


def _routed(tally: Tally, buckets: int) -> tasks.Batches:
    """Lay a tally out as rows for the shuffle, so that all on one item meet in one bucket."""
    route, totals = routes(buckets), tally.totals
    of_totals, of_quotes = (
        hash_rows(rows["item_id"]) % np.uint64(buckets) for rows in (totals, tally.quotes)
    )
    empty = [pa.nulls(len(totals), field.type) for field in _PARCELS]
    yield from pa.table([route[of_totals], *totals.columns, *empty], schema=_SHUFFLED).to_batches()
    for bucket, quotes in enumerate(split(tally.quotes, of_quotes, buckets)):
        for start in range(0, len(quotes), QUOTES_PER_PIECE):
            piece = bytes(serialised(quotes.slice(start, QUOTES_PER_PIECE)))
            row = {ROUTE.name: route[bucket], "quotes": piece}
            yield pa.RecordBatch.from_pylist([row], _SHUFFLED)


def _score_ranges(scoring: Scoring, buckets: int, batches: tasks.Batches) -> tasks.Batches:
    for index in tasks.numbers_in(batches):
        written, tally = scoring.score(index)
        if tally:
            yield from _routed(tally.reduced(), buckets)
        row = {ROUTE.name: routes(buckets)[index % buckets], "report": pickle.dumps(written)}
        yield pa.RecordBatch.from_pylist([row], _SHUFFLED)


def _write_items(scoring: Scoring, batches: tasks.Batches) -> tasks.Batches:
    rows = pa.concat_tables(map(pa.table, batches))  # every bucket gets a report
    pieces, reports = (rows[name].drop_null().to_pylist() for name in _PARCELS.names)
    quotes = pa.concat_tables([CANDIDATE_ROWS.empty_table(), *map(deserialised, pieces)])
    totals = rows.select(TOTALS.names).filter(rows["aspect"].is_valid())
    starts = range(0, len(totals), ITEMS_AT_ONCE)
    task = TaskContext.get()
    assert task
    items = scoring.write_items(
        task.partitionId(), (Tally(totals.slice(at, ITEMS_AT_ONCE), quotes) for at in starts)
    )
    for written in [*map(pickle.loads, reports), items]:
        yield tasks.result_row(0, written)


def plan(spark: SparkSession, scoring: Scoring) -> DataFrame:
    """Score each range of keys in a task, and write `items` from the tasks' tallies."""
    buckets = -(-scoring.bags.count // PARTS_PER_BUCKET)
    score = tasks.on_executors(partial(_score_ranges, scoring, buckets))
    return (
        tasks.numbered(spark, scoring.bags.count)
        .mapInArrow(score, from_arrow_schema(_SHUFFLED))
        .repartition(buckets, ROUTE.name)
        .groupBy(ROUTE.name, *KEYS, *_PARCELS.names)
        .agg(*(sql.sum(name).alias(name) for name in SUMS))
        .mapInArrow(tasks.on_executors(partial(_write_items, scoring)), tasks.RESULT)
    )
