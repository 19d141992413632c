"""A reader's input (`Request`) and output (`RawBatch`), and helpers that build the output."""

import datetime as dt
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

import pyarrow as pa

from wmil_jobs.sources.readers.limits import MAX_NAMES

BATCH_RECORDS = 4096
BATCH_CHARS = 8_000_000
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")

_Record = TypeVar("_Record")


def fold(name: str) -> str:
    """Return the form in which column names are compared: case and outer spaces do not count."""
    return name.strip().casefold()


@dataclass(frozen=True)
class Request:
    """The columns to read from a source."""

    columns: tuple[str, ...] | None  # None asks for all of them
    encoding: str = "utf-8"
    text: tuple[str, ...] = ()  # those of the columns that hold the review's text
    optional: frozenset[str] = frozenset()  # those that a source may lack
    typed: frozenset[str] = frozenset()  # those whose numbers, dates or vectors need not be text


@dataclass(frozen=True)
class BrokenRecord:
    """A piece of a file that could not be read as a record. It becomes a reject."""

    text: str
    reason: str = "broken row"


@dataclass(frozen=True)
class RawBatch:
    """Some records. A cell is text or a list of texts, except in the request's `typed` columns."""

    columns: dict[str, pa.Array]  # by the requested names; a column that is not there is absent
    size: int  # the number of records, not counting the broken ones
    broken: list[BrokenRecord]
    names: list[str]  # all the source's columns, as far as they have been seen
    has_header: bool  # whether `names` is complete; in JSON, a later record may add one


def _bytes_as_text(value: bytes) -> str:
    """Decode bytes that are text, and spell others, such as binary ids, in hexadecimal."""
    with suppress(UnicodeError):
        if not _CONTROL_CHARACTER.search(text := value.decode()):
            return text
    return value.hex()


def as_text(value: object) -> str | None:
    """Return the same text for a value, whether Parquet, a spreadsheet, JSON or CSV held it."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float):
        return None if value != value else str(int(value)) if value.is_integer() else repr(value)
    if isinstance(value, dt.datetime):
        return value.isoformat(sep=" ").removesuffix(" 00:00:00")
    if isinstance(value, bool | dict | list | tuple):
        return json.dumps(value, ensure_ascii=False, default=as_text)
    return _bytes_as_text(value) if isinstance(value, bytes) else str(value)


def as_column(values: Sequence[object]) -> pa.Array:
    """Build a column of strings. If some values are lists, it is a union of strings and lists.

    Each cell so keeps its own form, and a string is not read differently next to a list.
    """
    is_list = [isinstance(value, list) for value in values]
    if not any(is_list):
        return pa.array([as_text(value) for value in values], pa.string())
    strings = [None if isinstance(value, list) else as_text(value) for value in values]
    lists = [list(map(as_text, value)) if isinstance(value, list) else None for value in values]
    forms = [pa.array(strings, pa.string()), pa.array(lists, pa.list_(pa.string()))]
    return pa.UnionArray.from_sparse(pa.array(is_list).cast(pa.int8()), forms)


def strings_and_lists(column: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Take a column of a `RawBatch` apart. Each part is null where a cell has the other form."""
    if pa.types.is_union(column.type):
        return column.field(0), column.field(1)
    if pa.types.is_list(column.type):
        return pa.nulls(len(column), pa.string()), column
    return column, pa.nulls(len(column), pa.list_(pa.string()))


def in_batches(records: Iterable[tuple[_Record, int]]) -> Iterator[list[_Record]]:
    """Group (record, size in characters) pairs. There is always a last group, maybe empty."""
    group, chars = [], 0
    for record, size in records:
        group.append(record)
        chars += size
        if len(group) == BATCH_RECORDS or chars > BATCH_CHARS:
            yield group
            group, chars = [], 0
    yield group


def match_columns(names: Sequence[str], request: Request) -> dict[str, int]:
    """Return the position of each requested column that is there. An exact name is preferred."""
    positions: dict[str, int] = {}
    if request.columns is None:
        for at, name in islice(enumerate(names), MAX_NAMES):
            positions.setdefault(name, at)
        positions.pop("", None)
        return positions
    folded = list(map(fold, names))
    for wanted in request.columns:
        found = [at for at, name in enumerate(names) if name == wanted]
        if not found and (key := fold(wanted)) in folded:
            found = [at for at, name in enumerate(folded) if name == key]
        if len(found) > 1:
            raise ValueError(f"it has {len(found)} columns called '{wanted}'; rename all but one")
        if found:
            positions[wanted] = found[0]
    return positions
