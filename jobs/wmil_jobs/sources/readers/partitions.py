"""Columns that Hive, Spark and others keep in folder names, as in `hotel=h1/part-0.parquet`."""

from dataclasses import replace
from urllib.parse import unquote

import pyarrow as pa

from wmil_jobs.sources.readers.arrow import as_strings
from wmil_jobs.sources.readers.batch import RawBatch, Request, match_columns
from wmil_jobs.store.storage import Location

_NULL = "__HIVE_DEFAULT_PARTITION__"


def partition_values(file: Location) -> dict[str, str | None]:
    """Return the value of each `name=value` folder above a file."""
    folders = (folder.partition("=") for folder in file.parent.uri.split("/") if "=" in folder)
    return {unquote(name): None if text == _NULL else unquote(text) for name, _, text in folders}


def with_partitions(batch: RawBatch, values: dict[str, str | None], request: Request) -> RawBatch:
    """Add the requested partition columns. A value in the file outranks its folder's."""
    names, columns = list(values), dict(batch.columns)
    for wanted, at in match_columns(names, request).items():
        own = columns.get(wanted, pa.nulls(batch.size, pa.string()))
        if own.null_count:
            own = as_strings(own)
        if pa.types.is_string(own.type):
            columns[wanted] = own.fill_null(pa.scalar(values[names[at]], pa.string()))
    return replace(batch, columns=columns, names=[*batch.names, *names])
