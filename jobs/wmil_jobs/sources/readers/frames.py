"""JSON that holds a table column by column, as pandas writes it by default."""

from json import JSONDecodeError
from typing import TextIO

from wmil_jobs.sources.readers.json_stream import DECODER
from wmil_jobs.sources.readers.objects import Record, SizedRecords, as_record

MAX_FRAME_CHARS = 200_000_000  # no row is whole before the last column, so all is held in memory
_MOST_COLUMNS = 100  # an object with more keys than this is a column, whatever they are


def _is_split(value: Record) -> bool:
    """Tell whether this is pandas' `orient="split"`: the names, and then the rows as lists."""
    names = value.get("columns")
    is_named = isinstance(names, list) and all(isinstance(name, str) for name in names)
    return is_named and value.keys() <= {"columns", "index", "data"}


def _is_column(cells: object) -> bool:
    if isinstance(cells, dict):
        is_indexed = len(cells) > _MOST_COLUMNS or all(map(str.isdecimal, cells))
        return is_indexed and _is_column(list(cells.values()))
    return isinstance(cells, list) and bool(cells) and not any(isinstance(c, dict) for c in cells)


def is_frame(start: object) -> bool:
    """Tell whether a file's first value, which may be cut off, is a table by columns."""
    if not (isinstance(start, dict) and start):
        return False
    first, *others = start.values()
    is_table = _is_column(first) and all(len(c) == len(first) for c in others[:-1] if _is_column(c))
    return _is_split(start) or (is_table and all(type(c) is type(first) for c in others))


def _transposed(table: Record) -> list[Record]:
    rows: dict[object, Record] = {}
    for name, cells in table.items():
        if not isinstance(cells, dict | list):
            raise ValueError(f"its '{name}' is no column like the others; export it as JSON Lines")
        for index, cell in cells.items() if isinstance(cells, dict) else enumerate(cells):
            rows.setdefault(index, {})[name] = cell
    if len({len(cells) for cells in table.values() if isinstance(cells, list)}) > 1:
        raise ValueError("its columns differ in length, so their rows cannot be matched")
    return list(rows.values())


def rows(file: TextIO) -> SizedRecords:
    text = file.read(MAX_FRAME_CHARS + 1)
    if len(text) > MAX_FRAME_CHARS:
        raise ValueError(
            f"it holds over {MAX_FRAME_CHARS:,} characters column by column; export it with "
            "pandas' `to_parquet`, or `to_json(orient='records', lines=True)`"
        )
    try:
        table = DECODER.decode(text)
        if _is_split(table):
            records = [dict(zip(table["columns"], row, strict=True)) for row in table["data"]]
        else:
            records = _transposed(table)
    except (JSONDecodeError, RecursionError, KeyError, TypeError) as error:
        raise ValueError(f"its JSON breaks off or is no table ({error}); export it again") from None
    for record in records:
        spelled = str(record)
        yield as_record(record, spelled), len(spelled)
