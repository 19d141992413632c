"""CSV and TSV, quoted or not.

The csv module parses each record. What is added here is distrust of quotation marks: in an
unquoted file one stray mark would swallow the rows after it, and a review would get the rating
of another.
"""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from wmil_jobs.sources.readers.batch import BrokenRecord, RawBatch, Request
from wmil_jobs.sources.readers.header import (
    ROWS_SEARCHED,
    header_by_name,
    header_by_shape,
    is_number,
)
from wmil_jobs.sources.readers.limits import MAX_RECORD_CHARS, MAX_RECORD_VALUES, too_large
from wmil_jobs.sources.readers.rows import SizedRow, from_rows

DELIMITERS = "\t;,|"
_HEAD_CHARS = 1_000_000  # the header is looked for in no more than this
# A line is read again this often at most, on average. Stray quotation marks cause up to 1, but
# lines that each close a cell and open another would take quadratic time.
_MAX_REREADING = 10
# Spark escapes only quotation marks and backslashes. The csv module would drop any other backslash.
_BACKSLASH = re.compile(r'(\\["\\])|\\')


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _escaped(line: str) -> str:
    """Double each backslash that escapes nothing. In a line without quotation marks, none does."""
    if '"' not in line:
        return line.replace("\\", "\\\\")
    return _BACKSLASH.sub(lambda found: found[1] or "\\\\", line)


def _regularity(head: list[str], delimiter: str) -> int:
    """Score a delimiter: the more lines it cuts into the same number of cells, the better.

    It is better still if the first line is one of them, as a header is.
    """
    widths = [len(row) for row in csv.reader(head, delimiter=delimiter) if row]
    scores = (
        lines**2 * width * (4 if width == widths[0] else 1)
        for width, lines in Counter(widths).items()
        if width > 1
    )
    return max(scores, default=0)


def _find_header(head: list[str], request: Request) -> tuple[str, int]:
    """Return the delimiter, and the position of the header's line."""
    rows = {delimiter: [_cells(line, delimiter) for line in head] for delimiter in DELIMITERS}
    named = {d: found for d in DELIMITERS if (found := header_by_name(rows[d], request))}
    if named:
        delimiter = max(named, key=lambda d: (named[d][0], len(rows[d][named[d][1]])))
        return delimiter, named[delimiter][1]
    delimiter = max(DELIMITERS, key=lambda d: _regularity(head, d))
    # Parsed as a whole, so that the lines inside a quoted cell do not count as rows.
    reader = csv.reader(head, delimiter=delimiter)
    ends, records = zip(*((reader.line_num, record) for record in reader), strict=True)
    return delimiter, (0, *ends)[header_by_shape(records)]


class _Records:
    """Yields each record's cells, or a line that makes no record, with its size in characters.

    A record is first parsed with quoting, in which a quotation mark is doubled or, as Spark writes
    it, backslashed. If both fail, or swallow lines that look like rows, its first line is split
    with the quotation marks as plain text, and the others are read again.
    """

    def __init__(
        self, lines: Iterator[str], delimiter: str, header: list[str], lines_above: int
    ) -> None:
        self._lines, self._delimiter, self._header = lines, delimiter, header
        self._named = max((at + 1 for at, name in enumerate(header) if name.strip()), default=0)
        self._line_number = lines_above + 1  # of the record being parsed
        self._taken: list[str] = []  # the lines of that record
        self._put_back: deque[str] = deque()
        self._rereading_left = MAX_RECORD_CHARS * 2  # characters; grows with every record
        self._was_backslashed = False  # whether the last record that could tell was

    def _feed(self) -> Iterator[str]:
        """Yield lines to the parser, up to the limits of one record."""
        chars = values = 0
        while line := self._put_back.popleft() if self._put_back else next(self._lines, ""):
            self._taken.append(line)
            chars += len(line)
            if len(self._taken) > 1:  # a line alone was checked when it was read
                values += line.count(self._delimiter) + 1
                if chars > MAX_RECORD_CHARS or values > MAX_RECORD_VALUES:
                    if self._look_like_rows(numbers=[]):
                        return  # the parser fails, as on any quotation mark that never closes
                    raise too_large(f"line {self._line_number:,}")
            yield line

    def _fitted(self, cells: list[str]) -> list[str] | None:
        """Return the cells if they fit the header. Either may end in spare delimiters."""
        width = len(self._header)
        if len(cells) == width:
            return cells
        if len(cells) < self._named or any(map(str.strip, cells[width:])):
            return None
        return cells[:width]

    def _split_literally(self, line: str) -> list[str] | None:
        return self._fitted(line.removesuffix("\n").split(self._delimiter))

    def _look_like_rows(self, numbers: list[int]) -> bool:
        """Tell whether most taken lines fit the header, with numbers in the given columns."""
        rows = [self._split_literally(line) for line in self._taken[:1000] if line.strip()]
        fitting = sum(
            all(at < len(row) and is_number(row[at]) for at in numbers) for row in rows if row
        )
        return fitting > max(1, len(rows) / 2)

    def _swallowed_rows(self, cells: list[str]) -> bool:
        """Tell whether a record of several lines is really several rows and a stray mark."""
        numbers = [at for at, cell in enumerate(cells) if is_number(cell)]
        # Text often holds commas and hardly ever tabs.
        can_tell = len(cells) > 1 and (bool(numbers) or self._delimiter == "\t")
        return can_tell and self._look_like_rows(numbers)

    def _read_again(self, kept: int) -> None:
        """Put back the taken lines, all but the first `kept`."""
        if self._rereading_left < 0:
            raise ValueError(
                f"its quotation marks do not pair up, at line {self._line_number:,} and above; "
                "export it again with quoted cells"
            )
        self._rereading_left -= sum(map(len, self._taken[kept:]))
        self._put_back.extendleft(reversed(self._taken[kept:]))
        del self._taken[kept:]

    def _parse_quoted(self, is_backslashed: bool) -> list[str] | None:
        reader = csv.reader(
            map(_escaped, self._feed()) if is_backslashed else self._feed(),
            delimiter=self._delimiter,
            escapechar="\\" if is_backslashed else None,
            skipinitialspace=self._delimiter != "\t",
            strict=True,
        )
        with suppress(csv.Error):
            cells = self._fitted(next(reader, []))
            if cells and not (len(self._taken) > 1 and self._swallowed_rows(cells)):
                return cells
        return None

    def _parse(self) -> list[str] | None:
        cells = self._parse_quoted(self._was_backslashed)
        if not cells and any('\\"' in line for line in self._taken):
            self._read_again(kept=0)
            if cells := self._parse_quoted(not self._was_backslashed):
                self._was_backslashed = not self._was_backslashed
        if cells or not self._taken:
            return cells
        self._read_again(kept=1)
        return self._split_literally(self._taken[0])

    def __iter__(self) -> Iterator[SizedRow]:
        blank = f'{self._delimiter}" \t\n\x1a'
        while True:
            self._line_number += len(self._taken)
            self._taken = []
            cells = self._parse()
            if not self._taken:
                return
            raw = "".join(self._taken)
            self._rereading_left += _MAX_REREADING * len(raw)
            # Files that were joined repeat their header.
            is_header = cells and cells[: self._named] == self._header[: self._named]
            if raw.strip(blank) and not is_header:
                yield cells or BrokenRecord(raw.removesuffix("\n")), len(raw)


def _head(lines: Iterator[str]) -> list[str]:
    """Take the lines in which the header is looked for."""
    head, chars = [], 0
    for line in islice(lines, ROWS_SEARCHED):
        head.append(line)
        if (chars := chars + len(line)) > _HEAD_CHARS:
            break
    return head


def read_delimited(lines: Iterable[str], request: Request) -> Iterator[RawBatch]:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_RECORD_CHARS))
    lines = iter(lines)
    head = _head(lines)
    delimiter, at = _find_header(head, request)
    header = _cells(head[at], delimiter)
    records = _Records(chain(head[at + 1 :], lines), delimiter, header, lines_above=at + 1)
    return from_rows(header, records, request)
