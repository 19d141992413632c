"""Find a table's header below titles, notes and empty rows."""

from collections import Counter
from collections.abc import Sequence

from wmil_jobs.sources.readers.batch import Request, fold

ROWS_SEARCHED = 100


def is_number(cell: str) -> bool:
    return cell.strip().lstrip("+-").replace(".", "", 1).replace(",", "", 1).isdecimal()


def _filled(row: Sequence[str]) -> list[str]:
    return [cell for cell in row if cell.strip()]


def header_by_name(rows: Sequence[Sequence[str]], request: Request) -> tuple[int, int] | None:
    """Find the row that names the most requested columns; return how many, and its position."""
    wanted = {fold(name) for name in request.columns or ()}
    named = [len(wanted & {fold(cell) for cell in row}) for row in rows]
    return (max(named), named.index(max(named))) if any(named) else None


def header_by_shape(rows: Sequence[Sequence[str]]) -> int:
    """Find the first row that has about as many filled cells as most rows, and no number."""
    widths = Counter(len(_filled(row)) for row in rows if _filled(row))
    usual = max(widths, key=lambda width: (widths[width], width), default=0)
    for at, row in enumerate(rows):
        cells = _filled(row)
        if len(cells) >= max(usual - 1, min(usual, 2), 1) and not any(map(is_number, cells)):
            return at
    return next((at for at, row in enumerate(rows) if _filled(row)), 0)
