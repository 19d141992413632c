"""Divide JSON Lines among tasks. A span of bytes owns the lines that start in it."""

import io
import re
from typing import TextIO

import pyarrow as pa

# The first byte of a line that is not empty. No character of UTF-8 has these bytes inside it.
_LINE_START = re.compile(rb"[\r\n]([^\r\n])")
_SEARCH_BYTES = 1 << 16


def _next_line_start(file: pa.NativeFile, position: int) -> int:
    """Return where the first line starts at or after `position`, or else the file's size."""
    if not position:
        return 0
    for start in range(position - 1, file.size(), _SEARCH_BYTES):
        if found := _LINE_START.search(file.read_at(_SEARCH_BYTES + 1, start)):
            return start + found.start(1)
    return int(file.size())


def _text(file: pa.NativeFile, start: int, stop: int, encoding: str) -> TextIO:
    stream = pa.input_stream(file.get_stream(start, stop - start), buffer_size=1 << 20)
    return io.TextIOWrapper(stream, encoding)


def open_span(file: pa.NativeFile, span: range, encoding: str) -> TextIO:
    """Open the whole lines that start in a span of bytes."""
    start, stop = (_next_line_start(file, edge) for edge in (span.start, span.stop))
    # Only the file's own start can have a byte-order mark.
    return _text(file, start, stop, encoding.removesuffix("-sig") if start else encoding)


def lines_above(file: pa.NativeFile, span: range) -> int:
    """Count the lines before a span's first. It reads them all, so it is only for an error."""
    with _text(file, 0, _next_line_start(file, span.start), "latin-1") as text:
        return sum(piece.count("\n") for piece in iter(lambda: text.read(1 << 20), ""))
