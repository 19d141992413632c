"""Formats whose records name their own fields: JSON, Python literals, `key: value` blocks."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, TextIO

from wmil_jobs.sources.readers.batch import RawBatch, Request, as_column, in_batches, match_columns

BLOCK_FIELD = re.compile(r"([\w./-]+):(?: (.*))?")
MAX_RECORD_CHARS = 64_000_000
MAX_NAMES = 2000  # keys that are really data, such as dates, must not fill memory
_BETWEEN_RECORDS = re.compile(r"[\s,\[\]]*")
_SURROGATE = re.compile("[\ud800-\udfff]")
_DECODER = json.JSONDecoder(strict=False)

Records = Iterator[tuple[dict[str, Any] | str, int]]  # a string is a broken record


def parse_line(line: str) -> dict[str, Any] | None:
    line, value = line.strip().removesuffix(","), None
    try:
        value = _DECODER.decode(line)
    except (ValueError, RecursionError):
        # literal_eval builds data and never runs code.
        faults = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
        with suppress(*faults), warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(line)
    return value if isinstance(value, dict) else None


def one_per_line(lines: Iterable[str]) -> Records:
    for line in filter(str.strip, lines):
        record = parse_line(line)
        yield line.removesuffix("\n") if record is None else record, len(line)


def json_values(file: TextIO) -> Records:
    """The objects of a JSON array, or objects one after another, a piece of the file at a time."""
    buffer, at, depth = "", 0, 0
    while True:
        gap = _BETWEEN_RECORDS.match(buffer, at)
        assert gap
        at, depth = gap.end(), depth + gap[0].count("[") - gap[0].count("]")
        try:
            value, end = _DECODER.raw_decode(buffer, at)
        except json.JSONDecodeError as error:
            rest = buffer[at:]
            more = file.read(max(len(rest), 1_000_000)) if len(rest) < MAX_RECORD_CHARS else ""
            if more:
                buffer, at = rest + more, 0
                continue
            if not (rest or depth):
                return
            near = buffer[max(error.pos - 40, 0) : error.pos + 20]
            raise ValueError(f"its JSON breaks off near {near!r}; export it again") from None
        yield value if isinstance(value, dict) else buffer[at:end], end - at
        at = end


def blocks(lines: Iterable[str]) -> Records:
    """An empty line ends a record, and so does a key that it already has."""
    record: dict[str, Any] = {}
    size, key = 0, ""
    for line in lines:
        field = BLOCK_FIELD.fullmatch(line.rstrip())
        if field and "/" in key and "/" not in field[1]:
            field = None  # "Pros: light" in the text of a review/text
        if record and (not line.strip() or (field and field[1] in record)):
            yield record, size
            record, size = {}, 0
        if field:
            key = field[1]
            record[key] = field[2]
        elif record:
            record[key] = f"{record[key] or ''}\n{line.rstrip()}"
        elif line.strip():
            yield line.rstrip(), len(line)
        size += len(line)
    if record:
        yield record, size


def _flatten(record: dict[Any, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= _flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def _tabulate(records: list[dict[str, Any]], request: Request) -> dict[str, Any]:
    cells: dict[str, list[Any]] = {}
    # Records with the same keys are matched to the request once.
    matches: dict[tuple[str, ...], dict[str, int]] = {}
    for row, record in enumerate(records):
        keys, values = tuple(record), list(record.values())
        if keys not in matches:
            matches[keys] = match_columns(keys, request)
            cells |= {name: [None] * len(records) for name in matches[keys] if name not in cells}
        for name, at in matches[keys].items():
            cells[name][row] = values[at]
    return {name: as_column(values) for name, values in cells.items()}


def read_objects(records: Records, request: Request) -> Iterator[RawBatch]:
    names: dict[str, Any] = {}
    for group in in_batches(records):
        whole = [_flatten(record) for record in group if isinstance(record, dict)]
        broken = [record for record in group if isinstance(record, str)]
        try:
            columns = _tabulate(whole, request)
        except UnicodeEncodeError:  # half of an escaped emoji is no text
            is_bad = [
                _SURROGATE.search(json.dumps(r, ensure_ascii=False, default=str)) for r in whole
            ]
            broken += [
                json.dumps(r, default=str) for r, bad in zip(whole, is_bad, strict=True) if bad
            ]
            whole = [record for record, bad in zip(whole, is_bad, strict=True) if not bad]
            columns = _tabulate(whole, request)
        if len(names) < MAX_NAMES:
            names |= dict.fromkeys(key for record in whole for key in record)
        yield RawBatch(columns, len(whole), broken, list(names), has_header=False)
