"""Find a table's header below titles, notes and empty rows, and tell it from the records."""

import re
from collections import Counter
from collections.abc import Sequence

from wmil_jobs.sources.readers.batch import Request, fold

ROWS_SEARCHED = 100
_WIDE = 8  # columns; a survey's header leaves all but the first of a question's columns unnamed
_LONGEST_NAME = 500  # characters; a survey names its columns by whole questions
_DATE = re.compile(r"\s*\d{1,4}[-/.]\d\d?[-/.]\d")
# Qualtrics ends its header with ids, and SurveyMonkey with the kind of each answer.
_SURVEY_MARK = re.compile(r'\{"ImportId":.*|Open-Ended Response')

Rows = Sequence[Sequence[str]]


def is_number(cell: str) -> bool:
    return cell.strip().lstrip("+-").replace(".", "", 1).replace(",", "", 1).isdecimal()


def _filled(row: Sequence[str]) -> list[str]:
    return [cell for cell in row if cell.strip()]


def header_by_name(rows: Rows, request: Request) -> tuple[int, int] | None:
    """Find the row that names the most requested columns; return how many, and its position."""
    wanted = {fold(name) for name in request.columns or ()}
    named = [len(wanted & {fold(cell) for cell in row}) for row in rows]
    return (max(named), named.index(max(named))) if any(named) else None


def _is_figure(cell: str) -> bool:
    return is_number(cell) or bool(_DATE.match(cell))


def _figure_columns(rows: Rows) -> list[int]:
    """Return the positions of the columns in which nearly every row has a number or a date."""
    counts = Counter(at for row in rows for at, cell in enumerate(row) if _is_figure(cell))
    return [at for at, count in counts.items() if count >= 0.8 * len(rows)]


def _is_like_the_rest(row: Sequence[str], rows: Rows) -> bool:
    """Tell whether a row is a record: it has figures where the others do, or shares a category."""
    if max(map(len, row)) > _LONGEST_NAME:
        return True
    below = [other for other in rows if len(other) == len(row) and other != row]
    figures = [at for at, cell in enumerate(row) if _is_figure(cell)]
    if columns := _figure_columns(below):
        # pandas names columns 0, 1, 2 if nobody else does.
        is_numbered = _filled(row) == list(map(str, range(len(_filled(row)))))
        return set(columns) <= set(figures) and not is_numbered
    cells = (cell for other in below for cell, own in zip(other, row, strict=True) if cell == own)
    return len(_filled(list(cells))) > max(2, len(below) / 10)


def _lacks_index_name(row: Sequence[str]) -> bool:
    """Tell whether only the first cell is empty, as in a header that pandas wrote."""
    return len(row) > 1 and _filled(row) == list(row[1:])


def header_by_shape(rows: Rows) -> int:
    """Find the first row that has about as many filled cells as most rows, and no number."""
    widths = Counter(len(_filled(row)) for row in rows if _filled(row))
    usual = max(widths, key=lambda width: (widths[width], width), default=0)
    enough = usual // 2 if usual >= _WIDE else max(usual - 1, min(usual, 2), 1)
    full = [
        at for at, row in enumerate(rows) if len(_filled(row)) + _lacks_index_name(row) >= enough
    ]
    if not full:
        return 0
    at = next((at for at in full if not any(map(is_number, rows[at]))), full[0])
    below = rows[full[0] + 1 :]
    # Above a header, a line or two such as `Total,120` may look like records.
    records_above = sum(_is_like_the_rest(rows[other], below) for other in full if other < at)
    has_gap = len(_filled(rows[at])) < usual
    if records_above >= (1 if has_gap else 3) or _is_like_the_rest(rows[at], below):
        at = full[0]
        if _is_like_the_rest(rows[at], below):
            raise ValueError(
                "its header is missing: the first row is a record like the others. Add a first "
                "row that names the columns"
            )
    return at


def extra_header_rows(rows: Rows) -> int:
    """Count the rows below the header, two at most, in which a survey tool spells out questions."""
    for count in (2, 1):
        if len(rows) >= count and any(map(_SURVEY_MARK.fullmatch, rows[count - 1])):
            return count
    if len(rows) < 3:
        return 0
    # Records may say "unknown" in place of figures, but not another thing in each column.
    cells = [rows[0][at] if at < len(rows[0]) else "" for at in _figure_columns(rows[1:])]
    is_worded = len(set(_filled(cells))) == len(cells) and not any(map(_is_figure, cells))
    return int(len(cells) >= 3 and is_worded)
