"""Parquet files, whole or by row group."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from wmil_jobs.sources.readers.batch import (
    BATCH_RECORDS,
    RawBatch,
    Request,
    as_column,
    match_columns,
)


def _flatten(table: pa.Table) -> pa.Table:
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return table


def _as_text(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _as_text(column.dictionary_decode())
    if pa.types.is_floating(kind) or pa.types.is_timestamp(kind):
        distinct = column.dictionary_encode()
        return as_column(distinct.dictionary.to_pylist()).take(distinct.indices)
    try:
        return column.cast(pa.list_(pa.string()) if pa.types.is_nested(kind) else pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowTypeError):
        return as_column(column.to_pylist())


def read_parquet(
    file: pa.NativeFile, request: Request, row_groups: range | None
) -> Iterator[RawBatch]:
    parquet = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    names = _flatten(parquet.schema_arrow.empty_table()).column_names
    found = {name: names[at] for name, at in match_columns(names, request).items()}
    yield RawBatch({}, 0, [], names, has_header=True)
    batches = parquet.iter_batches(BATCH_RECORDS, row_groups, sorted(set(found.values())))
    for batch in batches:
        table = _flatten(pa.table(batch))
        columns = {name: _as_text(table[found[name]].chunk(0)) for name in found}
        yield RawBatch(columns, len(table), [], names, has_header=True)
