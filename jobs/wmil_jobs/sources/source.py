"""The interface through which raw records come in. See docs/architecture.md."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import TYPE_CHECKING, Protocol

import pyarrow as pa

from wmil.errors import DataError

if TYPE_CHECKING:  # a run with nothing to do imports neither Spark nor the readers
    from pyspark.sql import DataFrame, SparkSession

    from wmil_jobs.sources.readers.batch import RawBatch, Request

TASK_BYTES = 24_000_000  # the amount of text that one task should handle
# Ordinary exports are full of these rejects, so they do not count towards `max_reject_share`.
NO_TEXT, EXACT_REPEAT, FORGOTTEN = HARMLESS = ("no text", "exact repeat", "forgotten")


def grouped(sizes: Sequence[int], limit: int) -> list[list[int]]:
    """Group consecutive pieces of work, by their numbers, into tasks of about `limit` in size.

    There is always a task, since Spark needs a partition.
    """
    tasks = max(1, -(-sum(sizes) // limit))
    tasks += tasks % 2 * (sum(sizes) > limit / 4)  # an odd one would leave a core idle
    starts, total = accumulate(sizes[:-1], initial=0), max(1, sum(sizes))
    task_of = [start * tasks // total for start in starts]
    return [list(own) for _, own in groupby(range(len(sizes)), task_of.__getitem__)] or [[]]


class Part(Hashable, Protocol):
    """Records that one process reads in order, such as a file or a row group."""

    @property
    def name(self) -> str:
        """The name that messages and the rejects' `source` column give to this part."""

    @property
    def whole(self) -> Part:
        """The whole that this is a piece of. Its dates show whether the day comes first."""

    def read(self, request: Request) -> Iterator[RawBatch]:
        """Yield the records in bounded memory, or raise a `DataError` that names the part."""


# Turns the rows of a partition into the partition's number, which orders the input, and its parts.
PartsIn = Callable[[Iterator[pa.RecordBatch]], Iterable[tuple[int, Iterable[Part]]]]


@dataclass(frozen=True)
class Scan:
    """How Spark reads a source: it runs `parts_in` on each partition of `rows`."""

    rows: DataFrame
    parts_in: PartsIn
    partitions: int | None  # None if Spark chooses them
    text_bytes: int  # an estimate, which sizes the shuffle
    title: str  # for the progress display
    least_records: int = 0  # with fewer, the source was being rewritten while it was read

    def require_all(self, records: int) -> None:
        if records < self.least_records:
            raise DataError(
                f"Only {records:,} of the {self.title} came: the input changed while it was read. "
                "Run again."
            )


class Source(Protocol):
    """The raw records of one batch or, while its address still holds `{date}`, of every day."""

    def exists(self) -> bool:
        """Tell whether the input has arrived."""

    def days(self) -> list[dt.date]:
        """Return, in order, the days for which a dated source has input."""

    def version(self) -> object:
        """Return a value for the stage's key, which changes whenever the records may have."""

    def warnings(self) -> list[str]:
        """Return a sentence on anything that is there but will not be read."""

    def check(self) -> None:
        """Raise an error if the input has not arrived, or cannot be read correctly."""

    def parts(self) -> Sequence[Part]:
        """Return parts that the driver can look into, to check the columns before a job starts."""

    def scan(self, spark: SparkSession) -> Scan:
        """Plan how the executors read all the records."""
