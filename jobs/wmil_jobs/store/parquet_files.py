"""Write and read Parquet files piece by piece."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from wmil_jobs.store.attempts import must_exist
from wmil_jobs.store.storage import Location

_REPETITIVE = ("item_id", "date", "aspect", "position", "model_id", "language", "source", "reason")


@contextmanager
def parquet_file(
    file: Location, schema: pa.Schema, repetitive: Sequence[str] = ()
) -> Iterator[pq.ParquetWriter]:
    """Open a Parquet writer whose file appears whole when the block ends, or not at all.

    `repetitive` names further columns with few distinct values, which are stored as dictionaries.
    """
    maps = [f"{field.name}.key_value.key" for field in schema if pa.types.is_map(field.type)]
    # Dictionaries and statistics only where they help: for text and scores they just cost time.
    few_values = [*_REPETITIVE, *repetitive, *maps]
    filtered = [name for name in schema.names if name not in {"text", "record"}]
    with (
        file.create() as stream,
        pq.ParquetWriter(
            stream,
            schema,
            compression="zstd",
            compression_level=3,
            use_dictionary=few_values,
            write_statistics=filtered,
            write_page_checksum=True,
        ) as writer,
    ):
        yield writer


def write_parquet(file: Location, table: pa.Table) -> None:
    with file.create() as stream:
        pq.write_table(table, stream)


def read_in_pieces(
    file: Location, columns: list[str] | None = None, rows: int = 4096
) -> Iterator[pa.RecordBatch]:
    """Read a file that wmil has written, so many rows at a time. Damage is a `FormatError`."""
    with must_exist(file), file.open() as stream:
        yield from pq.ParquetFile(stream).iter_batches(rows, columns=columns)
