"""Step through a JSON document of any size, holding one record of it at a time."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import TextIO

from wmil_jobs.sources.readers.limits import MAX_DEPTH, is_too_large, too_large

DECODER = json.JSONDecoder(strict=False)
_SEPARATORS = re.compile(r"[\s,:]*")
_PIECE_CHARS = 1_000_000
_MEMBERS_SHOWN = 200
_NEAR_THE_END = 20  # characters; a value that stops there may go on in the next piece


class JsonStream:
    """A position in a document. A caller enters arrays and objects, and parses what is in them."""

    def __init__(self, file: TextIO) -> None:
        self._file, self._buffer, self._at = file, "", 0
        self._depth = 0
        self.record = 1  # the number that an error gives to the value being parsed

    def _read_more(self) -> bool:
        if more := self._file.read(_PIECE_CHARS):
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)

    def _broken_at(self, position: int) -> ValueError:
        near = self._buffer[max(position - 40, 0) : position + 20]
        return ValueError(f"its JSON breaks off or is not valid near {near!r}; export it again")

    def _too_deep(self) -> ValueError:
        return ValueError(
            f"its record {self.record:,} is nested over {MAX_DEPTH} levels deep; remove it"
        )

    def peek(self) -> str:
        """Return the first character of the next value, or nothing at the end of the file."""
        while True:
            gap = _SEPARATORS.match(self._buffer, self._at)
            assert gap
            self._at = gap.end()
            if self._at < len(self._buffer) or not self._read_more():
                return self._buffer[self._at : self._at + 1]

    def parse(self) -> tuple[object, str]:
        """Take the next value whole, and return it with its text."""
        self.peek()
        while True:
            try:
                value, end = DECODER.raw_decode(self._buffer, self._at)
            except RecursionError:
                raise self._too_deep() from None
            except json.JSONDecodeError as error:
                # Where a piece ends inside a value, the error is there or at the string's start.
                is_at_end = len(self._buffer) - error.pos < _NEAR_THE_END
                is_cut_off = is_at_end or error.msg.startswith("Unterminated")
                if is_cut_off and is_too_large(self._buffer[self._at :]):
                    raise too_large(f"position {self.record:,}") from None
                if is_cut_off and self._read_more():
                    continue
                raise self._broken_at(error.pos) from None
            if len(self._buffer) - end < _NEAR_THE_END and self._read_more():
                continue  # a number may have more digits
            if is_too_large(text := self._buffer[self._at : end]):
                raise too_large(f"position {self.record:,}")
            self._at = end
            return value, text

    def _enter(self, closing: str) -> Iterator[None]:
        self._at, self._depth = self._at + 1, self._depth + 1
        if self._depth > MAX_DEPTH:
            raise self._too_deep()
        while self.peek() != closing:
            yield  # at the end of the file, the caller's `parse` raises
        self._at, self._depth = self._at + 1, self._depth - 1

    def elements(self) -> Iterator[None]:
        """Enter the array that comes next, and stop before each element, for the caller to take."""
        return self._enter("]")

    def keys(self) -> Iterator[str]:
        """Enter the object that comes next, and stop after each key, before its value."""
        return (str(self.parse()[0]) for _ in self._enter("}"))


def _as_far_as_it_goes(stream: JsonStream) -> tuple[object, bool]:
    """Take the next value, and tell whether it was whole."""
    with suppress(ValueError):
        return stream.parse()[0], True
    if (opening := stream.peek()) not in {"[", "{"}:
        return None, False
    members: dict[object, object] = {}
    with suppress(ValueError):
        steps = stream.keys() if opening == "{" else stream.elements()
        for at, key in enumerate(islice(steps, _MEMBERS_SHOWN)):
            value, is_whole = _as_far_as_it_goes(stream)
            if is_whole or value:
                members[at if key is None else key] = value
            if not is_whole:
                break
    return members if opening == "{" else list(members.values()), False


def parse_start(text: str) -> object:
    """Show the shape of a document's first value, even if the text is cut off or broken in it."""
    return _as_far_as_it_goes(JsonStream(io.StringIO(text)))[0]
