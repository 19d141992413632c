"""Arrow files through which one set of tasks hands data to the next.

A file holds one record batch per bucket, so a reader fetches its own bucket and no more.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa

from wmil.core.ragged import contiguous, offsets_of
from wmil_jobs.warehouse.attempts import Attempt, expect_rows, must_exist
from wmil_jobs.warehouse.storage import Location


def write(file: Location, buckets: Iterable[pa.Table]) -> None:
    """Write one table per bucket. They must share a schema."""
    tables = list(buckets)
    with file.create() as stream, pa.ipc.new_file(stream, tables[0].schema) as writer:
        for table in tables:
            writer.write_batch(pa.record_batch(list(map(contiguous, table.columns)), table.schema))


def read(file: Location, bucket: int = 0) -> pa.Table:
    """Read one bucket of a file."""
    with must_exist(file):
        return pa.table(pa.ipc.open_file(file.map()).get_batch(bucket))


@dataclass(frozen=True)
class Sent:
    """A file that a task has written, and the number of rows in all its buckets."""

    file: Location
    rows: int

    def read(self) -> pa.Table:
        """Read a file that has a single bucket."""
        table = read(self.file)
        expect_rows(f"rows in {self.file}", len(table), self.rows)
        return table


def send(file: Location, buckets: Iterable[pa.Table]) -> Sent:
    """Write a task's tables, under a form of the name that belongs to this attempt alone."""
    tables, own = list(buckets), Attempt().own(file)
    write(own, tables)
    return Sent(own, sum(map(len, tables)))


@dataclass
class Inbox:
    """One bucket of several files, read one file at a time."""

    sent: Sequence[Sent]
    bucket: int
    rows: int = 0  # read so far

    def __iter__(self) -> Iterator[pa.Table]:
        for sent in self.sent:
            table = read(sent.file, self.bucket)
            self.rows += len(table)
            yield table


def expect_delivered(what: str, sent: Iterable[Sent], rows_read: Iterable[int]) -> None:
    """Check that the inboxes of all buckets together have read every row that was sent."""
    expect_rows(what, sum(rows_read), sum(file.rows for file in sent))


def by_hash(table: pa.Table, hashes: np.ndarray, count: int) -> Iterator[pa.Table]:
    """Divide the rows into `count` buckets."""
    if count == 1:
        return iter([table])
    bucket = (hashes % np.uint64(count)).astype(np.int32)
    ordered = table.take(np.argsort(bucket, kind="stable"))
    bounds = offsets_of(np.bincount(bucket, minlength=count))
    return (ordered.slice(start, end - start) for start, end in pairwise(bounds))
