"""xlsx workbooks."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, Any

import openpyxl
from openpyxl.utils.escape import unescape

from wmil_jobs.sources.readers.batch import RawBatch, Request, as_text, from_rows
from wmil_jobs.sources.readers.header import ROWS_SEARCHED, header_by_name, header_by_shape


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs state them wrongly
    for row in sheet.iter_rows(values_only=True):
        yield [unescape(as_text(cell) or "") for cell in row]


def read_workbook(file: IO[bytes], request: Request) -> Iterator[RawBatch]:
    """The sheets that have the most of the requested columns, or else the fullest sheet."""
    sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
    sheets = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    heads = [list(islice(_rows(sheet), ROWS_SEARCHED)) or [[]] for sheet in sheets]
    named = [header_by_name(head, request) or (0, 0) for head in heads]
    if most := max(named)[0]:
        chosen = [(number, at) for number, (count, at) in enumerate(named) if count == most]
    else:
        fullest = max(range(len(heads)), key=lambda n: sum(map(len, chain(*heads[n]))))
        chosen = [(fullest, header_by_shape(heads[fullest]))]
    for number, at in chosen:
        header = heads[number][at]
        rows = (
            ((row + [""] * len(header))[: len(header)], sum(map(len, row)))
            for row in islice(_rows(sheets[number]), at + 1, None)
            if any(map(str.strip, row))
        )
        yield from from_rows(header, rows, request)
