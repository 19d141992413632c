"""What every reader yields, and the ways to build it."""

import datetime as dt
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

BATCH_RECORDS = 4096
BATCH_CHARS = 16_000_000


def fold(name: str) -> str:
    """Column names match regardless of case and surrounding spaces."""
    return name.strip().casefold()


@dataclass(frozen=True)
class Request:
    columns: tuple[str, ...] | None  # None: all of them. The first one helps to find a header
    encoding: str = "utf-8"


@dataclass(frozen=True)
class RawBatch:
    # By the names in the request: strings, or lists of them. A column the file lacks is absent.
    columns: dict[str, pa.Array]
    size: int
    broken: list[str]  # what could not be read as a record
    names: list[str]  # all the file's columns, as far as seen
    has_header: bool  # whether `names` is therefore complete


def as_text(value: Any) -> str | None:
    """The same text for a value, whether a spreadsheet, JSON or CSV held it."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float):
        return None if value != value else str(int(value)) if value.is_integer() else repr(value)
    if isinstance(value, dt.datetime):
        return value.isoformat(sep=" ").removesuffix(" 00:00:00")
    if isinstance(value, bool | dict | list | tuple):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def as_column(values: Sequence[Any]) -> pa.Array:
    if any(isinstance(value, list) for value in values):
        lists = [value if isinstance(value, list) or value is None else [value] for value in values]
        texts = [value and [as_text(part) for part in value] for value in lists]
        return pa.array(texts, pa.list_(pa.string()))
    return pa.array([as_text(value) for value in values], pa.string())


def in_batches(records: Iterable[tuple[Any, int]]) -> Iterator[list[Any]]:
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
    """The position of each requested column that is there. An exact name wins over a folded one."""
    positions = {}
    for wanted in filter(None, names) if request.columns is None else request.columns:
        same = [at for at, name in enumerate(names) if name == wanted]
        found = same or [at for at, name in enumerate(names) if fold(name) == fold(wanted)]
        if len(found) > 1 and request.columns is not None:
            raise ValueError(f"it has {len(found)} columns called '{wanted}'; rename all but one")
        if found:
            positions[wanted] = found[0]
    return positions


def from_rows(
    header: list[str], rows: Iterable[tuple[Sequence[Any] | str, int]], request: Request
) -> Iterator[RawBatch]:
    """A row is as long as the header; a string in its place is a broken row."""
    positions = match_columns(header, request)
    for group in in_batches(rows):
        whole = [row for row in group if not isinstance(row, str)]
        columns = {name: as_column([row[at] for row in whole]) for name, at in positions.items()}
        broken = [row for row in group if isinstance(row, str)]
        yield RawBatch(columns, len(whole), broken, header, has_header=True)
