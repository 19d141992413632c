"""Formats whose records name their own fields: JSON, Python literals, `key: value` blocks."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

import pyarrow as pa

from wmil_jobs.sources.readers.batch import (
    BrokenRecord,
    RawBatch,
    Request,
    as_column,
    in_batches,
    match_columns,
)
from wmil_jobs.sources.readers.json_stream import DECODER
from wmil_jobs.sources.readers.limits import (
    MAX_DEPTH,
    MAX_LITERAL_CHARS,
    MAX_NAME_CHARS,
    MAX_NAMES,
    MAX_RECORD_CHARS,
    MAX_RECORD_VALUES,
    too_large,
)

BLOCK_FIELD = re.compile(r"([\w./-]+):(?: (.*))?")
TOO_DEEP = "nested too deeply"

Record = dict[str, object]
SizedRecords = Iterator[tuple[Record | BrokenRecord, int]]  # each with its size in characters


def _is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [
            v.values() if isinstance(v, dict) else v for v in level if isinstance(v, dict | list)
        ]
        if not containers:
            return False
        level = list(chain.from_iterable(containers))
    return True


def as_record(value: object, text: str) -> Record | BrokenRecord:
    """Check the value that `text` was parsed to."""
    if not isinstance(value, dict):
        return BrokenRecord(text)
    if text.count("{") + text.count("[") > MAX_DEPTH and _is_too_deep(value):
        return BrokenRecord(text, TOO_DEEP)
    return value


def _parse_literal(line: str) -> object:
    """Parse a Python literal to JSON's types. `literal_eval` builds data and never runs code."""
    faults = (ValueError, SyntaxError, TypeError, OverflowError, RecursionError, MemoryError)
    with suppress(*faults), warnings.catch_warnings(action="ignore"):
        return json.loads(json.dumps(ast.literal_eval(line), default=str))
    return None


def parse_line(line: str) -> Record | BrokenRecord:
    """Parse a line that holds one JSON object or Python dictionary."""
    line = line.removesuffix("\n")
    bare = line.strip().removesuffix(",")
    try:
        return as_record(DECODER.decode(bare), line)
    except RecursionError:
        return BrokenRecord(line, TOO_DEEP)
    except ValueError:
        return as_record(_parse_literal(bare) if len(bare) <= MAX_LITERAL_CHARS else None, line)


def one_per_line(lines: Iterable[str]) -> SizedRecords:
    return ((parse_line(line), len(line)) for line in lines if not line.isspace())


def _joined(fields: dict[str, list[str]]) -> Record:
    return {key: "\n".join(lines) or None for key, lines in fields.items()}


def blocks(lines: Iterable[str]) -> SizedRecords:
    """Yield `key: value` blocks. An empty line ends one, and so does a key that it already has."""
    fields: dict[str, list[str]] = {}  # the lines of each value
    key, size, first_line = "", 0, 1
    for number, line in enumerate(map(str.rstrip, lines), 1):
        field = BLOCK_FIELD.fullmatch(line)
        if field and "/" in key and "/" not in field[1]:
            field = None  # "Pros: light" in the text of a review/text
        if fields and (not line or (field and field[1] in fields)):
            yield _joined(fields), size
            fields = {}
        if not fields:
            size, first_line = 0, number
        if field:
            key = field[1]
            fields[key] = [field[2] or ""]
        elif fields:
            fields[key].append(line)
        elif line:
            yield BrokenRecord(line), len(line)
        size += len(line) + 1
        if size > MAX_RECORD_CHARS or number - first_line >= MAX_RECORD_VALUES:
            raise too_large(f"line {first_line:,}")
    if fields:
        yield _joined(fields), size


def flatten(record: Record, flat: Record, prefix: str = "") -> Record:
    """Add the record's fields to `flat`, the nested ones under dotted names."""
    for key, value in record.items():
        if isinstance(value, dict) and len(prefix) + len(key) < MAX_NAME_CHARS:
            flatten(value, flat, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def _tabulate(records: list[Record], request: Request) -> dict[str, pa.Array]:
    cells: dict[str, list[object]] = {}
    # Records with the same keys are matched to the request once.
    matches: dict[tuple[str, ...], dict[str, int]] = {}
    for row, record in enumerate(records):
        keys, values = tuple(record), list(record.values())
        if keys not in matches:
            found = match_columns(keys, request)
            for name in islice((n for n in found if n not in cells), MAX_NAMES - len(cells)):
                cells[name] = [None] * len(records)
            matches[keys] = {name: at for name, at in found.items() if name in cells}
        for name, at in matches[keys].items():
            cells[name][row] = values[at]
    return {name: as_column(values) for name, values in cells.items()}


def _is_unicode(record: Record, request: Request) -> bool:
    """Tell whether the requested fields are text. JSON can spell half an emoji, which is not."""
    try:
        _tabulate([record], request)
    except UnicodeEncodeError:
        return False
    return True


def read_objects(records: SizedRecords, request: Request) -> Iterator[RawBatch]:
    names: dict[str, None] = {}
    for group in in_batches(records):
        whole = [flatten(record, {}) for record in group if isinstance(record, dict)]
        broken = [record for record in group if isinstance(record, BrokenRecord)]
        try:
            columns = _tabulate(whole, request)
        except UnicodeEncodeError:
            checked = [(record, _is_unicode(record, request)) for record in whole]
            broken += [BrokenRecord(json.dumps(record)) for record, ok in checked if not ok]
            whole = [record for record, ok in checked if ok]
            columns = _tabulate(whole, request)
        if len(names) < MAX_NAMES:
            names |= dict.fromkeys(chain.from_iterable(whole))
        else:
            names |= dict.fromkeys(columns)
        yield RawBatch(columns, len(whole), broken, list(names), has_header=False)
