"""Regroup Arrow tables through Spark's shuffle.

A row of the shuffle holds up to a megabyte of a table. That suits data with very many small rows,
such as the counts of word pairs, which the JVM would take longer to unpack than to move.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from pyspark.sql import SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from wmil.core.ragged import offsets_of
from wmil_jobs.spark.runtime import tasks
from wmil_jobs.spark.runtime.routing import ROUTE, routes
from wmil_jobs.store.attempts import expect_rows

Sent = TypeVar("Sent")
Received = TypeVar("Received")
_PIECES = pa.schema(
    [ROUTE, *((name, pa.int64()) for name in ("bucket", "sender", "start")), ("piece", pa.binary())]
)
_PIECE_BYTES = 1_000_000
_REPORT = -1  # the bucket of the row in which a sender reports to the driver


def split(table: pa.Table, bucket: np.ndarray, buckets: int) -> list[pa.Table]:
    """Divide a table by each row's bucket, keeping the rows of a bucket in order."""
    ordered = table.take(np.argsort(bucket.astype(np.int32), kind="stable"))
    bounds = offsets_of(np.bincount(bucket.astype(np.int64), minlength=buckets))
    return [ordered.slice(start, end - start) for start, end in pairwise(bounds)]


def _rows(route: int, bucket: int, sender: int, data: memoryview | bytes) -> pa.RecordBatch:
    """Cut bytes into numbered pieces, since a row of Spark's should not be large."""
    starts = range(0, len(data), _PIECE_BYTES)
    pieces = [bytes(data[start : start + _PIECE_BYTES]) for start in starts]
    addresses = [[value] * len(pieces) for value in (route, bucket, sender)]
    return pa.record_batch([*addresses, list(starts), pieces], _PIECES)


def _joined(batches: tasks.Batches) -> Iterator[tuple[int, int, bytes]]:
    """Put the pieces together again, and yield each bucket, sender and bytes, in that order."""
    address = itemgetter("bucket", "sender")
    rows = [row for batch in batches for row in batch.to_pylist()]
    for (bucket, sender), own in groupby(
        sorted(rows, key=itemgetter("bucket", "sender", "start")), address
    ):
        yield bucket, sender, b"".join(row["piece"] for row in own)


def serialised(table: pa.Table) -> memoryview:
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), table.schema) as writer:
        writer.write_table(table)
    return memoryview(sink.getvalue())


def deserialised(data: bytes) -> pa.Table:
    return pa.ipc.open_stream(data).read_all()


def regroup(
    spark: SparkSession,
    senders: int,
    send: Callable[[int], tuple[Sent, Iterable[pa.Table]]],
    buckets: int,
    receive: Callable[[int, list[pa.Table]], Received],
) -> tuple[list[Sent], list[Received]]:
    """Run the senders, then a receiver for each bucket that has rows, and return their results.

    `send(task)` returns a result and one table for each bucket. `receive(bucket, tables)` gets the
    tables of that bucket in the order of their senders, and must fit them in memory.
    """

    def sending(batches: tasks.Batches) -> tasks.Batches:
        route = routes(buckets)
        for sender in tasks.numbers_in(batches):
            (result, tables), rows = send(sender), 0
            for bucket, table in enumerate(tables):
                rows += len(table)
                if len(table):
                    yield _rows(route[bucket], bucket, sender, serialised(table))
            yield _rows(route[sender % buckets], _REPORT, sender, pickle.dumps((result, rows)))

    def receiving(batches: tasks.Batches) -> tasks.Batches:
        for bucket, own in groupby(_joined(batches), itemgetter(0)):
            if bucket == _REPORT:
                for _, sender, data in own:
                    yield tasks.result_row(sender, (True, *pickle.loads(data)))
            else:
                tables = [deserialised(data) for *_, data in own]
                report = False, receive(bucket, tables), sum(map(len, tables))
                yield tasks.result_row(bucket, report)

    reports: list[tuple[bool, Any, int]] = tasks.gather(
        tasks.numbered(spark, senders)
        .mapInArrow(tasks.on_executors(sending), from_arrow_schema(_PIECES))
        .repartition(buckets, ROUTE.name)
        .mapInArrow(tasks.on_executors(receiving), tasks.RESULT)
    )
    sent = [(result, rows) for is_sender, result, rows in reports if is_sender]
    received = [(result, rows) for is_sender, result, rows in reports if not is_sender]
    expect_rows("results of tasks", len(sent), senders)
    expect_rows("shuffled rows", sum(rows for _, rows in received), sum(rows for _, rows in sent))
    return [result for result, _ in sent], [result for result, _ in received]
