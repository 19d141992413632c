"""Typed Arrow tables, as Parquet files hold them, to raw records."""

import pyarrow as pa
import pyarrow.compute as pc

from wmil.core.ragged import contiguous
from wmil_jobs.sources.readers.batch import (
    RawBatch,
    Request,
    as_column,
    as_text,
    fold,
    match_columns,
)
from wmil_jobs.sources.readers.limits import MAX_RECORD_CHARS, too_large

_BINARY = {pa.binary(), pa.large_binary(), pa.binary_view()}


def _flatten(table: pa.Table) -> pa.Table:
    """Give each field of a struct a column of its own, with a dotted name."""
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return table


def _maps_looked_into(schema: pa.Schema, request: Request) -> list[str]:
    """Return the map columns whose keys are asked for, as `ratings.food` asks `ratings`."""
    maps = [field.name for field in schema if pa.types.is_map(field.type)]
    if request.columns is None:
        return maps
    wanted = list(map(fold, request.columns))
    return [name for name in maps if any(w.startswith(f"{fold(name)}.") for w in wanted)]


def paths_to_read(schema: pa.Schema, request: Request) -> list[str]:
    """Return the dotted names of the columns that `from_arrow` needs for a request."""
    flat = _flatten(schema.empty_table()).schema
    named = {flat.names[at] for at in match_columns(flat.names, request).values()}
    return sorted(named.union(_maps_looked_into(flat, request)))


def _is_binary(kind: pa.DataType) -> bool:
    return kind in _BINARY or pa.types.is_fixed_size_binary(kind)


def is_number(kind: pa.DataType) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def is_day_or_time(kind: pa.DataType) -> bool:
    return bool(pa.types.is_date(kind) or pa.types.is_timestamp(kind))


def is_vectors(kind: pa.DataType) -> bool:
    """Tell whether each cell is a list of lists of numbers."""
    for _ in range(2):
        if not isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
            return False
        kind = kind.value_type
    return is_number(kind)


def _validated(column: pa.Array, name: str, is_text: bool) -> pa.Array:
    """Check that a column's strings are UTF-8, as not all writers do. Text may come as bytes."""
    try:
        column.validate(full=True)
        return column.cast(pa.string()) if is_text and _is_binary(column.type) else column
    except pa.ArrowInvalid as error:
        fault = "bytes that are not UTF-8 text" if "UTF8" in str(error) else "invalid values"
        raise ValueError(f"its column '{name}' holds {fault}; export it again") from None


def _map_as_json(entries: list[tuple[object, object]] | None) -> str | None:
    return None if entries is None else as_text({as_text(key): value for key, value in entries})


def as_strings(column: pa.Array) -> pa.Array:
    """Convert a column to strings or lists of them: in Arrow where it spells them as we do."""
    kind = column.type
    if pa.types.is_union(kind):  # as `as_column` makes them
        return column
    if pa.types.is_floating(kind) or pa.types.is_timestamp(kind):
        distinct = column.dictionary_encode()
        try:
            return as_column(distinct.dictionary.to_pylist()).take(distinct.indices)
        except OverflowError:  # a year beyond Python's dates, which will be a reject
            return as_column([_timestamp(value) for value in column])
    if pa.types.is_map(kind):
        return as_column(list(map(_map_as_json, column.to_pylist())))
    if _is_binary(kind) or isinstance(kind, pa.UuidType):
        return as_column(column.to_pylist())
    try:
        return column.cast(pa.list_(pa.string()) if pa.types.is_nested(kind) else pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowTypeError, pa.ArrowInvalid):
        return as_column(column.to_pylist())


def _timestamp(value: pa.TimestampScalar) -> object:
    try:
        return value.as_py()
    except OverflowError:
        return "a time outside the years 1 to 9999"


def _require_short(column: pa.Array, first_row: int) -> None:
    if column.nbytes > MAX_RECORD_CHARS and column.type in {pa.string(), pa.large_string()}:
        is_long = pc.greater(pc.utf8_length(column), MAX_RECORD_CHARS)
        if is_long.true_count:
            raise too_large(f"row {first_row + pc.index(is_long, True).as_py():,}")


def from_arrow(table: pa.Table, request: Request, first_row: int = 1) -> RawBatch:
    """Take the requested columns from a table. `first_row` numbers its rows in messages.

    A struct's fields and a map's keys have dotted names. A map's keys show only in its rows, so
    a batch that looks into one has no complete header.
    """
    table = _flatten(table)
    maps = _maps_looked_into(table.schema, request)
    entries = [(name, key) for name in maps for key in contiguous(table[name]).keys.unique()]
    names = table.column_names + [f"{name}.{as_text(key.as_py())}" for name, key in entries]
    columns = {}
    for wanted, at in match_columns(names, request).items():
        if at < table.num_columns:
            column = contiguous(table.column(at))
        else:
            name, key = entries[at - table.num_columns]
            column = contiguous(pc.map_lookup(table[name], key, "last"))
        if pa.types.is_dictionary(column.type):
            column = column.dictionary_decode()
        column = _validated(column, wanted, is_text=wanted in request.text)
        _require_short(column, first_row)
        stays_typed = wanted in request.typed and any(
            test(column.type) for test in (is_number, is_day_or_time, is_vectors)
        )
        columns[wanted] = column if stays_typed else as_strings(column)
    return RawBatch(columns, len(table), [], names, has_header=not maps)
