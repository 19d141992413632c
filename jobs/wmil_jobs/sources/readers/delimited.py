"""CSV and TSV, quoted or not.

The csv module parses each record. What is added here is distrust of quotation marks: in an
unquoted file one stray mark would swallow the rows after it, and a review would get the rating
of another.
"""

import csv
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from wmil_jobs.sources.readers.batch import RawBatch, Request, from_rows
from wmil_jobs.sources.readers.header import (
    ROWS_SEARCHED,
    header_by_name,
    header_by_shape,
    is_number,
)

DELIMITERS = "\t;,"
MAX_CELL_CHARS = 32_000_000  # far above the longest review, which is rejected by name instead


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _width_of(head: list[str], delimiter: str) -> int:
    """How well a delimiter explains the lines: many lines with the same number of cells."""
    widths = Counter(map(len, csv.reader(head, delimiter=delimiter)))
    return max((lines**2 * width for width, lines in widths.items() if width > 1), default=0)


def _find_header(head: list[str], request: Request) -> tuple[str, int]:
    """The delimiter, and the position of the header's line."""
    rows = {delimiter: [_cells(line, delimiter) for line in head] for delimiter in DELIMITERS}
    named = {d: found for d in DELIMITERS if (found := header_by_name(rows[d], request))}
    if named:
        delimiter = max(named, key=lambda d: (named[d][0], len(rows[d][named[d][1]])))
        return delimiter, named[delimiter][1]
    delimiter = max(DELIMITERS, key=lambda d: _width_of(head, d))
    # Parsed as a whole, so that the lines inside a quoted cell do not count as rows.
    reader = csv.reader(head, delimiter=delimiter)
    ends, records = zip(*((reader.line_num, record) for record in reader), strict=True)
    return delimiter, (0, *ends)[header_by_shape(records)]


class _Records:
    """Yields (cells, size) per record, or (line, size) for a line that makes no record."""

    def __init__(self, lines: Iterator[str], delimiter: str, header: list[str]) -> None:
        self._lines, self._delimiter, self._header = lines, delimiter, header
        self._unread: deque[str] = deque()
        self._taken: list[str] = []  # by the record being parsed

    def _feed(self) -> Iterator[str]:
        while line := self._unread.popleft() if self._unread else next(self._lines, ""):
            self._taken.append(line)
            yield line

    def _fitted(self, cells: list[str]) -> list[str] | None:
        """As many cells as the header has, allowing for delimiters at the end of either."""
        width = len(self._header)
        if len(cells) == width:
            return cells
        if any(map(str.strip, chain(cells[width:], self._header[len(cells) :]))):
            return None
        return (cells + [""] * width)[:width]

    def _literally(self, line: str) -> list[str] | None:
        return self._fitted(line.removesuffix("\n").split(self._delimiter))

    def _swallowed_rows(self, cells: list[str]) -> bool:
        """Whether the lines of a record each look like a row: same width, numbers in place."""
        numbers = [at for at, cell in enumerate(cells) if is_number(cell)]
        rows = [self._literally(line) for line in self._taken if line.strip()]
        fitting = [row for row in rows if row and all(is_number(row[at]) for at in numbers)]
        # Text often holds commas and hardly ever tabs.
        can_tell = len(cells) > 1 and (bool(numbers) or self._delimiter == "\t")
        return can_tell and len(fitting) > max(1, len(rows) / 2)

    def _parse(self) -> list[str] | None:
        with suppress(csv.Error):
            spaced = self._delimiter != "\t"
            reader = csv.reader(
                self._feed(), delimiter=self._delimiter, strict=True, skipinitialspace=spaced
            )
            cells = self._fitted(next(reader, []))
            if cells and not (len(self._taken) > 1 and self._swallowed_rows(cells)):
                return cells
        if not self._taken:
            return None
        self._unread.extendleft(reversed(self._taken[1:]))
        del self._taken[1:]
        return self._literally(self._taken[0])

    def __iter__(self) -> Iterator[tuple[list[str] | str, int]]:
        blank = f'{self._delimiter}" \t\n\x1a'
        while True:
            self._taken = []
            cells = self._parse()
            if not self._taken:
                return
            raw = "".join(self._taken)
            if raw.strip(blank) and cells != self._header:  # joined files repeat their header
                yield cells or raw.removesuffix("\n"), len(raw)


def read_delimited(lines: Iterable[str], request: Request) -> Iterator[RawBatch]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARS))
    lines = iter(lines)
    head = list(islice(lines, ROWS_SEARCHED))
    delimiter, at = _find_header(head, request)
    header = _cells(head[at], delimiter)
    return from_rows(header, _Records(chain(head[at + 1 :], lines), delimiter, header), request)
