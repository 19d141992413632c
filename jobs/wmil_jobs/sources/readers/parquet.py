"""Parquet files, whole or by row group."""

from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from wmil_jobs.sources.readers.arrow import from_arrow, paths_to_read
from wmil_jobs.sources.readers.batch import BATCH_CHARS, BATCH_RECORDS, RawBatch, Request
from wmil_jobs.sources.readers.limits import MAX_RECORD_CHARS, too_large

_MAX_ROW_BYTES = 4 * MAX_RECORD_CHARS  # a character has at most four bytes
_READING = {
    "buffer_size": 1 << 20,
    "pre_buffer": False,
    "coerce_int96_timestamp_unit": "us",  # nanoseconds wrap around outside 1677 to 2262
}


def _longest_shared_text(
    file: pa.NativeFile, footer: pq.FileMetaData, group: int, leaves: list[int]
) -> int:
    """Return the bytes of the longest text that a row group stores once, for any number of rows."""
    chunks = {at: footer.row_group(group).column(at) for at in leaves}
    paths = {
        at: footer.schema.column(at).path
        for at, chunk in chunks.items()
        if chunk.physical_type == "BYTE_ARRAY"
        and chunk.has_dictionary_page
        and chunk.total_uncompressed_size < _MAX_ROW_BYTES
    }
    if not paths:
        return 0
    parquet = pq.ParquetFile(file, metadata=footer, read_dictionary=list(paths), **_READING)
    # A single row comes with the whole of each dictionary.
    for first_row in parquet.iter_batches(1, [group], list(paths.values())):
        texts = [c.dictionary for c in first_row.columns if pa.types.is_dictionary(c.type)]
        return max((pc.max(pc.binary_length(t)).as_py() or 0 for t in texts), default=0)
    return 0


def _rows_at_once(
    file: pa.NativeFile, parquet: pq.ParquetFile, groups: range, columns: list[str]
) -> int:
    """Choose a batch size that bounds memory, and refuse rows that are too large on average."""
    footer = parquet.metadata
    prefixes = tuple(f"{name}." for name in columns)
    paths = (footer.schema.column(at).path for at in range(footer.num_columns))
    leaves = [at for at, path in enumerate(paths) if f"{path}.".startswith(prefixes)]
    rows = BATCH_RECORDS
    for number in groups:
        group = footer.row_group(number)
        if group.total_byte_size <= group.num_rows * _MAX_ROW_BYTES:
            # On some damaged footers, reading raises an error where `column` aborts the process.
            next(parquet.iter_batches(1, [number], columns), None)
        size = sum(group.column(at).total_uncompressed_size for at in leaves)
        mean = size // max(group.num_rows, 1)
        if mean > _MAX_ROW_BYTES:
            raise too_large(f"the start of row group {number + 1:,} or after it")
        # The footer counts a repeated text once. If all rows share the longest, a batch
        # may be four times the usual size, so that ordinary files keep their large batches.
        longest = _longest_shared_text(file, footer, number, leaves)
        rows = min(rows, BATCH_CHARS // max(mean, longest // 4, 1))
    return max(rows, 1)


def read_parquet(
    file: pa.NativeFile, request: Request, row_groups: range | None
) -> Iterator[RawBatch]:
    parquet = pq.ParquetFile(file, **_READING)
    groups = range(parquet.num_row_groups) if row_groups is None else row_groups
    header = from_arrow(parquet.schema_arrow.empty_table(), request)
    yield header
    columns = paths_to_read(parquet.schema_arrow, request)
    size = _rows_at_once(file, parquet, groups, columns)
    row = sum(parquet.metadata.row_group(group).num_rows for group in range(groups.start))
    for batch in parquet.iter_batches(size, groups, columns):
        raw = from_arrow(pa.table(batch), request, first_row=row + 1)
        yield replace(raw, names=list(dict.fromkeys(header.names + raw.names)))
        row += len(batch)
