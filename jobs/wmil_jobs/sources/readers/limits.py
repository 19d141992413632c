"""The limits on one record, which keep a reader's time and memory bounded on any file.

docs/input.md states them. Like all the readers, this module raises `ValueError` with a clause
that completes "Cannot read FILE: ...".
"""

from collections.abc import Callable, Iterator
from typing import TextIO

MAX_RECORD_CHARS = 16_000_000  # room for a long review with a vector per sentence
MAX_RECORD_VALUES = 1_000_000  # each value costs Python about 100 bytes, however short it is
MAX_LITERAL_CHARS = 600_000  # parsing a Python literal costs up to 500 bytes a character
MAX_DEPTH = 100
MAX_NAME_CHARS = 200
MAX_NAMES = 2000  # keys that are really data, such as dates, must not fill memory


def too_large(place: str) -> ValueError:
    """Return the error for a record beyond the limits; `place` is such as `line 7`."""
    return ValueError(
        f"the record at {place} has over {MAX_RECORD_CHARS:,} characters or "
        f"{MAX_RECORD_VALUES:,} values, more than wmil reads. Remove it, or export the file again"
    )


def is_too_large(text: str) -> bool:
    """Tell whether a record's text is beyond the limits. Its separators count as its values."""
    return len(text) > MAX_RECORD_VALUES and (
        len(text) > MAX_RECORD_CHARS or sum(map(text.count, ",;\t[{")) > MAX_RECORD_VALUES
    )


def bounded_lines(file: TextIO, lines_above: Callable[[], int] = lambda: 0) -> Iterator[str]:
    """Yield a file's lines, and refuse one that is too large without reading all of it."""
    number = 0
    while line := file.readline(MAX_RECORD_CHARS + 1):
        number += 1
        if is_too_large(line):
            raise too_large(f"line {lines_above() + number:,}")
        yield line
