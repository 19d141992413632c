"""The source for tables. Spark reads the rows, and hands them to the tasks as Arrow batches."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import groupby, pairwise
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from wmil.errors import DataError, InputMissingError
from wmil_jobs.config import DATE_FIELD, Config
from wmil_jobs.sources.source import Scan
from wmil_jobs.sources.tables import summary as summaries
from wmil_jobs.sources.tables.days import DAY, IS_FAR, of_days
from wmil_jobs.sources.tables.summary import WHOLE, Rows, TableSummary
from wmil_jobs.sources.tables.table import Table, given_frames, quoted

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from wmil_jobs.sources.readers.batch import RawBatch, Request

_PARTITION, _PLACE = "_wmil_partition", "_wmil_place"


def needed_columns(present: list[str], wanted: list[str]) -> list[str]:
    """Choose the table's columns that are wanted, or have a field or key that is."""
    paths = [f"{name.strip().casefold()}." for name in wanted]
    return [n for n in present if any(p.startswith(f"{n.strip().casefold()}.") for p in paths)]


@dataclass(frozen=True)
class TablePart:
    """Some rows of a table. Without rows, it shows the table's columns."""

    name: str
    columns: tuple[str, ...] = ()
    telling_date: tuple[str, str] | None = None  # a column, and a date in it
    batches: Iterator[pa.RecordBatch] | None = field(default=None, compare=False)

    @property
    def whole(self) -> TablePart:
        """Rows pass by only once, so the summary's one telling date stands in for all of them."""
        return replace(self, batches=None)

    def read(self, request: Request) -> Iterator[RawBatch]:
        from wmil_jobs.sources.readers.arrow import from_arrow
        from wmil_jobs.sources.readers.batch import RawBatch

        if self.batches is None:
            cells = {name: pa.array([date]) for name, date in filter(None, [self.telling_date])}
            yield RawBatch(cells, len(cells), [], list(self.columns), has_header=True)
            return
        try:
            for batch in self.batches:
                yield from_arrow(pa.table(batch), request)
        except ValueError as error:
            raise DataError(f"Cannot read {self.name}: {error}.") from error


def _cut(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Cut the batches wherever the number in `_PARTITION` changes."""
    for batch in filter(len, batches):
        starts = np.flatnonzero(np.diff(batch[_PARTITION].to_numpy(), prepend=-1))
        yield from (batch[start:end] for start, end in pairwise([*starts, len(batch)]))


def _parts_in(
    header: TablePart, batches: Iterator[pa.RecordBatch]
) -> Iterator[tuple[int, list[TablePart]]]:
    for number, group in groupby(_cut(batches), lambda rows: rows[_PARTITION][0].as_py()):
        yield number, [replace(header, batches=group)]


@dataclass(frozen=True)
class TableSource:
    """A table's rows, or one day's, as they were when the table was counted."""

    config: Config
    table: Table
    day: dt.date | None = None

    @cached_property
    def summary(self) -> TableSummary:
        is_given = self.table.name in given_frames  # its summary was made by whoever gave it
        find = summaries.require_stored if is_given else summaries.look_up.get()
        return find(self.config, self.table, self.day)

    @property
    def rows(self) -> Rows | None:
        return self.summary.batches.get(str(self.day or WHOLE))

    def exists(self) -> bool:
        is_every_day = not self.day and DATE_FIELD.search(self.table.where or "")
        return bool(self.summary.batches if is_every_day else self.rows)

    def days(self) -> list[dt.date]:
        return sorted(dt.date.fromisoformat(day) for day in self.summary.batches if day != WHOLE)

    def version(self) -> object:
        return self.rows and [self.table.address, self.rows.count, self.rows.digest]

    def warnings(self) -> list[str]:
        return []

    def check(self) -> None:
        if not self.exists():
            which = f" for {self.day}" if self.day else ""
            remedy = "`input.where`" if self.table.where else "the table"
            raise InputMissingError(f"{self.table.name} has no rows{which}. Check {remedy}.")

    def parts(self) -> list[TablePart]:
        column, date = self.config.input.date, self.summary.telling_date
        telling = (column, date) if column and date else None
        return [TablePart(self.table.name, tuple(self.summary.columns), telling)]

    def _needed(self, rows: DataFrame) -> list[str]:
        return list(map(quoted, needed_columns(rows.columns, summaries.column_names(self.config))))

    def scan_days(self, spark: SparkSession, days: list[dt.date], tasks: int) -> Scan:
        """Plan one pass for many small days. Each comes whole, numbered by its place in `days`."""
        rows = of_days(self.table.open(spark), str(self.table.where), days).where(f"NOT {IS_FAR}")
        listed = ", ".join(f"DATE '{day}'" for day in days)
        number = f"array_position(array({listed}), {DAY}) - 1 AS {_PARTITION}"
        ordered = (
            rows.selectExpr(
                *self._needed(rows), number, f"monotonically_increasing_id() AS {_PLACE}"
            )
            .repartition(tasks, _PARTITION)
            .sortWithinPartitions(_PARTITION, _PLACE)
        )
        return Scan(ordered.drop(_PLACE), partial(_parts_in, self.parts()[0]), None, 0, "")

    def scan(self, spark: SparkSession) -> Scan:
        assert self.rows
        rows = self.table.chosen(self.table.open(spark), self.day)
        return Scan(
            rows=rows.selectExpr(*self._needed(rows), f"spark_partition_id() AS {_PARTITION}"),
            parts_in=partial(_parts_in, self.parts()[0]),
            partitions=None,
            text_bytes=self.rows.text_bytes,
            title=f"{self.rows.count:,} rows of {self.table.name}",
            least_records=self.rows.count,
        )
