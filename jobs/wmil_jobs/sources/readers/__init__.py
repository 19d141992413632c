"""Read a file of any supported format as batches of raw records, in bounded memory."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import islice

import pyarrow as pa

from wmil.errors import DataError
from wmil_jobs.sources.readers import frames, nesting, objects
from wmil_jobs.sources.readers.batch import BrokenRecord, RawBatch, Request
from wmil_jobs.sources.readers.containers import Content, container_of, contents_of
from wmil_jobs.sources.readers.delimited import read_delimited
from wmil_jobs.sources.readers.json_stream import JsonStream, parse_start
from wmil_jobs.sources.readers.limits import bounded_lines
from wmil_jobs.sources.readers.parquet import read_parquet
from wmil_jobs.sources.readers.partitions import partition_values, with_partitions
from wmil_jobs.sources.readers.spans import lines_above, open_span
from wmil_jobs.store.storage import Location

_HEAD_CHARS = 2_000_000  # a file's form is told from this much; JSON may be one endless line
_HEAD_LINES = 200
_DAMAGE = (pa.ArrowInvalid, OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


def _head(content: Content, encoding: str) -> str:
    with content.open(encoding) as text:
        return text.read(_HEAD_CHARS).strip()


def _lines(head: str, count: int) -> list[str]:
    return list(islice(filter(None, map(str.strip, head.split("\n"))), count))


def _is_whole_record(line: str) -> bool:
    record = objects.parse_line(line)
    return record.reason == objects.TOO_DEEP if isinstance(record, BrokenRecord) else bool(record)


def _text_format(name: str, head: str) -> str:
    if not (lines := _lines(head, 3)):
        return "empty"
    if "\0\0" not in lines[0] and lines[0].count("\0") > len(lines[0]) / 3:
        raise UnicodeError("every other byte is zero, as in UTF-16")
    if name.lower().endswith((".csv", ".tsv")):
        return "delimited"
    if head.startswith("["):
        return "json"
    if any(line.startswith("{") for line in lines):
        if len(lines) > 1 and any(_is_whole_record(line) for line in lines):
            return "lines"
        if frames.is_frame(parse_start(head)):
            return "frame"
        return "lines" if _is_whole_record(lines[0]) else "json"
    return "blocks" if all(map(objects.BLOCK_FIELD.fullmatch, lines)) else "delimited"


def format_of(file: Location, encoding: str) -> str:
    """Tell a file's format from its start. An archive has that of its first file."""
    if (container := container_of(file)) in {"parquet", "xlsx"}:
        return container
    with contents_of(file) as (first, *_):
        return _text_format(first.name, _head(first, encoding))


def has_spans(file: Location) -> bool:
    """Tell whether a file can be read from any line on: it is plain JSON Lines, in UTF-8."""
    if container_of(file) != "text":
        return False
    is_utf_8 = Content(file.name, file.open).encoding("utf-8") == "utf-8-sig"
    return is_utf_8 and format_of(file, "utf-8") == "lines"


def _read_lines(lines: Iterator[str], head: str, request: Request) -> Iterator[RawBatch]:
    records = objects.one_per_line(lines)
    if path := nesting.find_reviews(map(objects.parse_line, _lines(head, _HEAD_LINES)), request):
        records = nesting.reviews_in_records(records, path, request)
    return objects.read_objects(records, request)


def _read_text(content: Content, request: Request) -> Iterator[RawBatch]:
    head = _head(content, request.encoding)
    with content.open(request.encoding) as text:
        match _text_format(content.name, head):
            case "delimited":
                yield from read_delimited(bounded_lines(text), request)
            case "lines":
                yield from _read_lines(bounded_lines(text), head, request)
            case "blocks":
                yield from objects.read_objects(objects.blocks(bounded_lines(text)), request)
            case "frame":
                yield from objects.read_objects(frames.rows(text), request)
            case "json":
                path = nesting.find_reviews([parse_start(head)], request)
                records = nesting.reviews_in(JsonStream(text), path, request)
                yield from objects.read_objects(records, request)


def _read(file: Location, request: Request, piece: range | None) -> Iterator[RawBatch]:
    container = container_of(file)
    if container == "parquet":
        with file.open() as stream:
            yield from read_parquet(stream, request, piece)
    elif container == "xlsx":
        from wmil_jobs.sources.readers import spreadsheet  # openpyxl is slow to import

        with file.open() as stream:
            yield from spreadsheet.read_workbook(stream, request)
    elif piece:
        content = Content(file.name, file.open)
        with file.open() as stream:
            text = open_span(stream, piece, content.encoding(request.encoding))
            lines = bounded_lines(text, partial(lines_above, stream, piece))
            yield from _read_lines(lines, _head(content, request.encoding), request)
    else:
        with contents_of(file) as contents:
            for content in contents:
                yield from _read_text(content, request)


def read(file: Location, request: Request, piece: range | None = None) -> Iterator[RawBatch]:
    """Yield a file's records, or those of a `piece`: Parquet's row groups, or JSON Lines' bytes."""
    partitions = partition_values(file)
    try:
        for batch in _read(file, request, piece):
            yield with_partitions(batch, partitions, request) if partitions else batch
    except UnicodeError as error:
        raise DataError(
            f"{file} is not {request.encoding} text ({error}). Set `input.encoding` (for "
            "`wmil init`, --encoding) to the file's own, such as utf-16, cp1252 or mac_roman "
            "(Western), cp1250 (Central European), cp1251 (Cyrillic), cp1256 (Arabic), cp932 "
            "(Japanese), gb18030 or big5 (Chinese), or cp949 (Korean)."
        ) from None
    except _DAMAGE as error:
        raise DataError(
            f"Cannot read {file}: {error}. If it is damaged or still being written, copy it again."
        ) from error
    except ValueError as error:
        raise DataError(f"Cannot read {file}: {error}.") from error
