"""Parquet files, whole or by row group."""

from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq

from wmil_jobs.sources.readers.arrow import from_arrow, paths_to_read
from wmil_jobs.sources.readers.batch import BATCH_CHARS, BATCH_RECORDS, RawBatch, Request
from wmil_jobs.sources.readers.limits import MAX_RECORD_CHARS, too_large


def _rows_at_once(footer: pq.FileMetaData, groups: range, columns: list[str]) -> int:
    """Choose a batch size from the footer, and refuse rows that are too large on average."""
    prefixes = tuple(f"{name}." for name in columns)
    paths = (footer.schema.column(at).path for at in range(footer.num_columns))
    leaves = [at for at, path in enumerate(paths) if f"{path}.".startswith(prefixes)]
    row_bytes = 1
    for number in groups:
        group = footer.row_group(number)
        size = sum(group.column(at).total_uncompressed_size for at in leaves)
        row_bytes = max(row_bytes, size // max(group.num_rows, 1))
        if row_bytes > 4 * MAX_RECORD_CHARS:  # a character has at most four bytes
            raise too_large(f"the start of row group {number + 1:,} or after it")
    return min(max(BATCH_CHARS // row_bytes, 1), BATCH_RECORDS)


def read_parquet(
    file: pa.NativeFile, request: Request, row_groups: range | None
) -> Iterator[RawBatch]:
    parquet = pq.ParquetFile(
        file,
        buffer_size=1 << 20,
        pre_buffer=False,
        coerce_int96_timestamp_unit="us",  # nanoseconds wrap around outside 1677 to 2262
    )
    groups = range(parquet.num_row_groups) if row_groups is None else row_groups
    header = from_arrow(parquet.schema_arrow.empty_table(), request)
    yield header
    columns = paths_to_read(parquet.schema_arrow, request)
    size = _rows_at_once(parquet.metadata, groups, columns)
    row = sum(parquet.metadata.row_group(group).num_rows for group in range(groups.start))
    for batch in parquet.iter_batches(size, groups, columns):
        raw = from_arrow(pa.table(batch), request, first_row=row + 1)
        yield replace(raw, names=list(dict.fromkeys(header.names + raw.names)))
        row += len(batch)
