"""Read a file of any supported format as batches of raw records, in bounded memory."""

import codecs
import io
import zipfile
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import TextIO

import pyarrow as pa

from wmil.errors import DataError
from wmil_jobs.sources.readers import objects
from wmil_jobs.sources.readers.batch import BrokenRecord, RawBatch, Request
from wmil_jobs.sources.readers.delimited import read_delimited
from wmil_jobs.sources.readers.limits import bounded_lines
from wmil_jobs.sources.readers.parquet import read_parquet
from wmil_jobs.sources.readers.partitions import partition_values, with_partitions
from wmil_jobs.sources.readers.spans import lines_above, open_span
from wmil_jobs.warehouse.storage import Location

_SIGNATURES = {
    b"PAR1": "parquet",
    b"PK\x03\x04": "xlsx",
    b"\x1f\x8b": "gzip",
    b"\xd0\xcf\x11": "xls",
}


def container_of(file: Location) -> str:
    """Tell a file's outer format from its first bytes, since names mislead."""
    with file.open() as stream:
        start = stream.read(4)
    return next((kind for mark, kind in _SIGNATURES.items() if start.startswith(mark)), "text")


def _skipping_mark(encoding: str) -> str:
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


def open_text(file: Location, encoding: str) -> TextIO:
    stream = pa.input_stream(file.open(), "gzip" if container_of(file) == "gzip" else None, 1 << 20)
    return io.TextIOWrapper(stream, _skipping_mark(encoding))


def _is_whole_record(line: str) -> bool:
    record = objects.parse_line(line)
    return record.reason == objects.TOO_DEEP if isinstance(record, BrokenRecord) else bool(record)


def format_of(file: Location, encoding: str) -> str:
    """Tell a file's format from its first lines."""
    if (container := container_of(file)) not in {"text", "gzip"}:
        return container
    with open_text(file, encoding) as text:
        # Limited, because a JSON array may be one endless line.
        lines = filter(str.strip, iter(lambda: text.readline(2_000_000), ""))
        head = [line.strip() for line in islice(lines, 3)]
    if not head:
        return "empty"
    if "\0\0" not in head[0] and head[0].count("\0") > len(head[0]) / 3:
        raise UnicodeError("every other byte is zero, as in UTF-16")
    if file.name.lower().removesuffix(".gz").endswith((".csv", ".tsv")):
        return "delimited"
    if head[0].startswith("["):
        return "json"
    if any(line.startswith("{") for line in head):
        return "lines" if any(map(_is_whole_record, head)) else "json"
    return "blocks" if all(map(objects.BLOCK_FIELD.fullmatch, head)) else "delimited"


def _read(file: Location, request: Request, piece: range | None) -> Iterator[RawBatch]:
    kind = format_of(file, request.encoding)
    if kind == "xls":
        raise ValueError("it is an old or password-protected workbook; save it as xlsx or CSV")
    if kind == "parquet":
        with file.open() as stream:
            yield from read_parquet(stream, request, piece)
    elif kind == "xlsx":
        from wmil_jobs.sources.readers import spreadsheet  # openpyxl is slow to import

        with file.open() as stream:
            yield from spreadsheet.read_workbook(stream, request)
    elif piece:
        with file.open() as stream:
            text = open_span(stream, piece, _skipping_mark(request.encoding))
            lines = bounded_lines(text, partial(lines_above, stream, piece))
            yield from objects.read_objects(objects.one_per_line(lines), request)
    elif kind != "empty":
        with open_text(file, request.encoding) as text:
            if kind == "delimited":
                yield from read_delimited(bounded_lines(text), request)
            elif kind == "json":
                yield from objects.read_objects(objects.json_values(text), request)
            else:
                split = objects.blocks if kind == "blocks" else objects.one_per_line
                yield from objects.read_objects(split(bounded_lines(text)), request)


def read(file: Location, request: Request, piece: range | None = None) -> Iterator[RawBatch]:
    """Yield a file's records, or those of a `piece`: Parquet's row groups, or JSON Lines' bytes."""
    partitions = partition_values(file)
    try:
        for batch in _read(file, request, piece):
            yield with_partitions(batch, partitions, request) if partitions else batch
    except UnicodeError as error:
        raise DataError(
            f"{file} is not {request.encoding} text ({error}). Set `input.encoding` (for "
            "`wmil init`, --encoding) to the file's own, such as cp1252, mac_roman or utf-16."
        ) from None
    except (pa.ArrowInvalid, OSError, zipfile.BadZipFile) as error:
        raise DataError(
            f"Cannot read {file}: {error}. If it is damaged or still being written, copy it again."
        ) from error
    except ValueError as error:
        raise DataError(f"Cannot read {file}: {error}.") from error
