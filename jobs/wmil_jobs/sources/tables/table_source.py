"""The source for tables. Spark reads the rows, and hands them to the tasks as Arrow batches."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import groupby
from typing import TYPE_CHECKING

import pyarrow as pa

from wmil.errors import DataError, InputMissingError
from wmil_jobs.config import DATE_FIELD, Config
from wmil_jobs.sources.source import Scan
from wmil_jobs.sources.tables import census as censuses
from wmil_jobs.sources.tables.census import WHOLE, Census, Rows
from wmil_jobs.sources.tables.table import Table, given_frames, quoted

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from wmil_jobs.sources.readers.batch import RawBatch, Request

_PARTITION = "_wmil_partition"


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
        """Rows pass by only once, so the census's one telling date stands in for all of them."""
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
                yield from_arrow(pa.table(batch).drop_columns(_PARTITION), request)
        except ValueError as error:
            raise DataError(f"Cannot read {self.name}: {error}.") from error


def _parts_in(
    header: TablePart, batches: Iterator[pa.RecordBatch]
) -> Iterator[tuple[int, list[TablePart]]]:
    for number, group in groupby(filter(len, batches), lambda rows: rows[_PARTITION][0].as_py()):
        yield number, [replace(header, batches=group)]


@dataclass(frozen=True)
class TableSource:
    """A table's rows, or one day's, as they were when the table was counted."""

    config: Config
    table: Table
    day: dt.date | None = None

    @cached_property
    def census(self) -> Census:
        is_given = self.table.name in given_frames  # its census was made by whoever gave it
        find = censuses.require_stored if is_given else censuses.census_of
        return find(self.config, self.table, self.day)

    @property
    def _rows(self) -> Rows | None:
        return self.census.batches.get(str(self.day or WHOLE))

    def exists(self) -> bool:
        is_every_day = not self.day and DATE_FIELD.search(self.table.where or "")
        return bool(self.census.batches if is_every_day else self._rows)

    def days(self) -> list[dt.date]:
        return sorted(dt.date.fromisoformat(day) for day in self.census.batches if day != WHOLE)

    def version(self) -> object:
        return self._rows and [self.table.address, self._rows.count, self._rows.digest]

    def warnings(self) -> list[str]:
        return []

    def check(self) -> None:
        if not self.exists():
            which = f" for {self.day}" if self.day else ""
            remedy = "`input.where`" if self.table.where else "the table"
            raise InputMissingError(f"{self.table.name} has no rows{which}. Check {remedy}.")

    def parts(self) -> list[TablePart]:
        column, date = self.config.input.date, self.census.telling_date
        telling = (column, date) if column and date else None
        return [TablePart(self.table.name, tuple(self.census.columns), telling)]

    def scan(self, spark: SparkSession) -> Scan:
        assert self._rows
        rows = self.table.chosen(self.table.open(spark), self.day)
        names = map(quoted, needed_columns(rows.columns, censuses.column_names(self.config)))
        return Scan(
            rows=rows.selectExpr(*names, f"spark_partition_id() AS {_PARTITION}"),
            parts_in=partial(_parts_in, self.parts()[0]),
            partitions=None,
            text_bytes=self._rows.text_bytes,
            title=f"{self._rows.count:,} rows of {self.table.name}",
            least_records=self._rows.count,
        )
