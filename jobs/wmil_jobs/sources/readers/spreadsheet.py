"""xlsx workbooks."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from typing import IO

import openpyxl
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._read_only import ReadOnlyWorksheet

from wmil_jobs.sources.readers.batch import RawBatch, Request, as_text, fold
from wmil_jobs.sources.readers.header import ROWS_SEARCHED, header_by_name, header_by_shape
from wmil_jobs.sources.readers.limits import MAX_RECORD_CHARS, too_large
from wmil_jobs.sources.readers.rows import from_rows

MAX_ROWS = 1_048_576  # Excel's own limit
MAX_SHARED_STRING_BYTES = 250_000_000  # they are held in memory
_MAX_PART_BYTES = 2 * MAX_RECORD_CHARS  # of what openpyxl parses whole, such as the styles
_HEAD_CELL_CHARS = 1000
_END_OF_RECORD = re.compile(rb"</(?:\w{1,20}:)?(?:row|si)>")
_PARSED_WHOLE = re.compile(
    r"\[Content_Types]\.xml|docProps/.*|xl/(workbook|styles|theme/).*|.*rels"
)
_STRICT_NAMESPACE = b"purl.oclc.org/ooxml/spreadsheetml"


@contextmanager
def _reporting_damage() -> Iterator[None]:
    """Turn whatever openpyxl raises on a malformed workbook into the error for a damaged file."""
    try:
        yield
    except Exception as error:
        raise zipfile.BadZipFile(f"it is no valid workbook ({error!r:.100})") from error


def _has_endless_record(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> bool:
    """Tell whether a sheet, or the strings, go on for too long without the end of a row."""
    with _reporting_damage(), archive.open(part) as xml:
        pieces = (xml.read(MAX_RECORD_CHARS) for _ in range(part.file_size // MAX_RECORD_CHARS))
        return not all(map(_END_OF_RECORD.search, pieces))


def _workbook_part(archive: zipfile.ZipFile) -> bytes:
    """Return the XML that lists the sheets, if it has the usual name."""
    with _reporting_damage():
        return archive.read("xl/workbook.xml") if "xl/workbook.xml" in archive.namelist() else b""


def _check_archive(archive: zipfile.ZipFile) -> None:
    """Refuse what openpyxl cannot read, or could read only with unbounded memory."""
    for part in archive.infolist():
        name, size = part.filename, part.file_size
        is_strings = name.lower().endswith("sharedstrings.xml")
        if (is_strings or name.startswith("xl/worksheets/")) and _has_endless_record(archive, part):
            raise too_large(f"some row of {name}")
        if (is_strings and size > MAX_SHARED_STRING_BYTES) or (
            _PARSED_WHOLE.fullmatch(name) and size > _MAX_PART_BYTES
        ):
            raise ValueError(f"its part {name} is too large, at {size:,} bytes; save it as CSV")
    if "xl/workbook.bin" in archive.namelist():
        raise ValueError("it is a binary workbook; save it as xlsx or CSV")
    if _STRICT_NAMESPACE in _workbook_part(archive):
        raise ValueError(
            "it is a Strict Open XML spreadsheet; save it as an ordinary Excel workbook or as CSV"
        )


def _values(sheet: ReadOnlyWorksheet) -> Iterator[tuple[object, ...]]:
    sheet.reset_dimensions()  # some programs state them wrongly
    with _reporting_damage():
        yield from sheet.iter_rows(values_only=True)


def _rows(sheet: ReadOnlyWorksheet) -> Iterator[tuple[list[str], int]]:
    """Yield each row's cells, and its size in characters."""
    for number, values in enumerate(_values(sheet), 1):
        cells = [as_text(value) or "" for value in values]
        if (size := sum(map(len, cells)) + len(cells)) > MAX_RECORD_CHARS:
            raise too_large(f"row {number:,} of the sheet '{sheet.title}'")
        if number > MAX_ROWS:
            raise ValueError(f"its sheet '{sheet.title}' has over {MAX_ROWS:,} rows; use CSV")
        yield list(map(unescape, cells)), size


def _head(sheet: ReadOnlyWorksheet) -> list[list[str]]:
    rows = islice(_rows(sheet), ROWS_SEARCHED)
    return [[cell[:_HEAD_CELL_CHARS] for cell in cells] for cells, _ in rows] or [[]]


def _choose_sheets(heads: list[list[list[str]]], request: Request) -> list[tuple[int, int]]:
    """Return the number of each sheet to read, and the position of its header.

    Those are the sheets that have the most of the required columns, or else the fullest one.
    """
    required = tuple(name for name in request.columns or () if name not in request.optional)
    named = [header_by_name(head, replace(request, columns=required)) for head in heads]
    if most := max((found[0] for found in named if found), default=0):
        chosen = [number for number, found in enumerate(named) if found and found[0] == most]
        return [(n, (header_by_name(heads[n], request) or (0, 0))[1]) for n in chosen]
    fullest = max(range(len(heads)), key=lambda n: sum(map(len, chain(*heads[n]))))
    return [(fullest, header_by_shape(heads[fullest]))]


def read_workbook(file: IO[bytes], request: Request) -> Iterator[RawBatch]:
    with _reporting_damage():
        archive = zipfile.ZipFile(file)
    _check_archive(archive)
    # Its warnings are about formatting that it would lose on saving.
    with _reporting_damage(), warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    # openpyxl passes over a sheet whose part is missing from the archive.
    listed = len(re.findall(rb"<(?:\w+:)?sheet\s", _workbook_part(archive)))
    if len(book.sheetnames) < listed:
        raise zipfile.BadZipFile("one of its sheets is missing")
    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    if not sheets:
        raise ValueError("it has no visible sheet; unhide the one with the reviews")
    heads = list(map(_head, sheets))
    chosen = _choose_sheets(heads, request)
    # An optional column counts as the workbook's if any sheet has it.
    optional = set(map(fold, request.optional))
    shared = [name for n, at in chosen for name in heads[n][at] if fold(name) in optional]
    for number, at in chosen:
        rows = islice(_rows(sheets[number]), at + 1, None)
        filled = ((cells, size) for cells, size in rows if any(map(str.strip, cells)))
        for batch in from_rows(heads[number][at], filled, request):
            yield replace(batch, names=list(dict.fromkeys(batch.names + shared)))
