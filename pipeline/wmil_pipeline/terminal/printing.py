"""Print users' text so that neither a terminal nor a spreadsheet takes it for commands."""

import json
import re
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_FORMULA = re.compile(r"[\t\r]|[\s\x00-\x1f]*[-=+@－＝＋＠]")


def printable(text: str, limit: int | None = 200) -> str:
    """Put text on one line of at most `limit` characters, without control characters."""
    line = " ".join(_CONTROL.sub(" ", text).split())
    return line if limit is None or len(line) <= limit else f"{line[: limit - 1]}…"


def as_spreadsheet_text(text: str) -> str:
    """Add a leading apostrophe where a spreadsheet would run the cell as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def plain_console() -> Console:
    """Make a console that reads no markup in text, and wraps little when output is piped."""
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = console.width if console.is_terminal else 160
    return console


def print_table(
    header: Sequence[str | Text],
    rows: Iterable[Sequence[str | Text]],
    numeric: Sequence[int] = (),
    limit: int = 200,
) -> None:
    """Print aligned columns.

    Parameters
    ----------
    header, rows
        The cells. A string is made printable here; a styled `Text` must be so already.
    numeric
        The positions of the columns to align right.
    limit
        The most characters to show of a string.
    """

    def cells(row: Sequence[str | Text]) -> list[str | Text]:
        return [printable(cell, limit) if isinstance(cell, str) else cell for cell in row]

    table = Table(box=None, pad_edge=False)
    for at, name in enumerate(cells(header)):
        table.add_column(name, justify="right" if at in numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*cells(row))
    plain_console().print(table)


def as_toml(value: object) -> str:
    """Spell a string, a number or a list of them. JSON's are TOML's too, but for DEL."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
