"""Users' text on a terminal or in a spreadsheet, where it must stay text."""

import re
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_FORMULA = re.compile(r"[\t\r]|[\s\x00-\x1f]*[-=+@－＝＋＠]")


def printable(text: str, limit: int | None = 200) -> str:
    """On one line, with nothing that a terminal would act on."""
    line = " ".join(_CONTROL.sub(" ", text).split())
    return line if limit is None or len(line) <= limit else f"{line[: limit - 1]}…"


def as_spreadsheet_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def plain_console() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = console.width if console.is_terminal else 160
    return console


def print_table(
    header: Sequence[str | Text],
    rows: Iterable[Sequence[str | Text]],
    numeric: Sequence[int] = (),
    limit: int = 200,
) -> None:
    """A `Text` must be printable already."""

    def cells(row: Sequence[str | Text]) -> list[str | Text]:
        return [printable(cell, limit) if isinstance(cell, str) else cell for cell in row]

    table = Table(box=None, pad_edge=False)
    for at, name in enumerate(cells(header)):
        table.add_column(name, justify="right" if at in numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*cells(row))
    plain_console().print(table)
