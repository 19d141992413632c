"""Rows of cells under a header, as CSV files and workbooks hold them, to raw records."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest

import pyarrow as pa

from wmil_jobs.sources.readers.batch import (
    BrokenRecord,
    RawBatch,
    Request,
    in_batches,
    match_columns,
)
from wmil_jobs.sources.readers.header import extra_header_rows

SizedRow = tuple[list[str] | BrokenRecord, int]  # with its size in characters
_ROWS_COMPARED = 10


def _below_the_header(
    header: list[str], rows: Iterator[SizedRow]
) -> tuple[list[str], Iterator[SizedRow]]:
    """Skip a survey's extra header rows. The first names the columns that have no name yet."""
    first = list(islice(rows, _ROWS_COMPARED))
    whole = [row for row, _ in first if isinstance(row, list)]
    if (
        not (count := extra_header_rows(whole))
        or [row for row, _ in first[:count]] != whole[:count]
    ):
        return header, chain(first, rows)
    names = [
        own if own.strip() else below for own, below in zip_longest(header, whole[0], fillvalue="")
    ]
    return names, chain(first[count:], rows)


def from_rows(header: list[str], rows: Iterable[SizedRow], request: Request) -> Iterator[RawBatch]:
    """Build batches from the rows below a header. A row may lack its last, empty cells."""
    header, rows = _below_the_header(header, iter(rows))
    positions = match_columns(header, request)
    for group in in_batches(rows):
        whole = [row for row in group if isinstance(row, list)]
        columns = {
            name: pa.array([row[at] if at < len(row) else "" for row in whole], pa.string())
            for name, at in positions.items()
        }
        broken = [row for row in group if isinstance(row, BrokenRecord)]
        yield RawBatch(columns, len(whole), broken, header, has_header=True)
