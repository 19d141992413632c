"""`wmil query`: SQL over the tables."""

import csv
import json
import re
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, TextIO

import duckdb

from wmil.errors import FormatError, SettingsError
from wmil.tables.schemas import TABLES
from wmil_jobs.config import load_config
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.store.layout import Warehouse
from wmil_pipeline.commands.destination import destination
from wmil_pipeline.findings.database import connect, names_in
from wmil_pipeline.terminal.printing import as_spreadsheet_text, print_table, printable

SHOWN_ROWS = 200
_FILE = re.compile(r"""(['"])(?:(?!\1).|\1\1)*\1""")
_NUMBERS = ("int", "float", "double", "decimal")

Result = duckdb.DuckDBPyRelation


def _rows(result: Result) -> Iterator[tuple[Any, ...]]:
    for batch in result.to_arrow_reader(4096):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _readable(result: Result) -> Result:
    """Turn lists and maps into JSON text, and keep 32-bit floats from gaining false digits."""
    forms = {
        "float": "#{}::VARCHAR::DOUBLE",
        "timestamp with time zone": "#{}::VARCHAR",
        **dict.fromkeys(["list", "array", "map", "struct"], "to_json(#{})"),
    }
    kinds = enumerate(result.types, 1)
    return result.project(", ".join(forms.get(kind.id, "#{}").format(at) for at, kind in kinds))


def _print_table(result: Result) -> None:
    def shown(value: Any) -> str:
        return "" if value is None else str(round(value, 3) if isinstance(value, float) else value)

    rows = list(_rows(_readable(result).limit(SHOWN_ROWS + 1)))
    numeric = [at for at, kind in enumerate(result.types) if kind.id.endswith(_NUMBERS)]
    print_table(result.columns, ([*map(shown, row)] for row in rows[:SHOWN_ROWS]), numeric, 1000)
    if len(rows) > SHOWN_ROWS:
        print(f"These are the first {SHOWN_ROWS} rows; --format csv has all.", file=sys.stderr)


def _write_csv(result: Result, file: TextIO) -> None:
    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return as_spreadsheet_text(printable(value, limit=None) if is_terminal else value)

    writer, is_terminal = csv.writer(file), file.isatty()
    writer.writerow(map(cell, result.columns))
    writer.writerows(map(cell, row) for row in _rows(_readable(result)))


def _write_json(result: Result, file: TextIO) -> None:
    """Write a JSON array with an object on each line, in ASCII."""
    file.write("[")
    for count, (row,) in enumerate(_rows(result.set_alias("_row").project("to_json(_row)"))):
        record = json.loads(row, parse_constant=lambda _: None)  # JSON has no NaN
        file.write(f"{',' if count else ''}\n{json.dumps(record)}")
    file.write("\n]\n")


@contextmanager
def _text_output(output: Path | None, form: str) -> Iterator[TextIO]:
    if not output:
        yield sys.stdout
        return
    # Without a byte order mark, Excel does not read a CSV file as UTF-8.
    with output.open("w", encoding="utf-8-sig" if form == "csv" else "utf-8", newline="") as file:
        yield file


def _catalogue(snapshot: Snapshot) -> str:
    """List the tables and their columns, for the message after a mistake in the SQL."""
    with connect(snapshot) as db:
        tables = db.execute(
            "SELECT table_name, list(column_name ORDER BY column_index) FROM duckdb_columns "
            "WHERE table_name NOT SIMILAR TO '(_|latest_).*' GROUP BY ALL ORDER BY ALL"
        ).fetchall()
    lines = [f"{name}: {', '.join(map(printable, columns))}" for name, columns in tables]
    latest = (f"latest_{name}" for name, spec in TABLES.items() if spec.is_per_review)
    lines.append(f"{', '.join(latest)}: as above")
    return "\n".join(textwrap.fill(f"  {line}", 100, subsequent_indent=" " * 6) for line in lines)


def _require_readable(snapshot: Snapshot) -> None:
    """Tell a damaged file from a mistake in the SQL, which DuckDB reports alike."""
    for batch in replace(snapshot, thorough=True).damaged:
        if batch not in snapshot.damaged:
            raise FormatError(f"The batch {batch.name} is damaged. `wmil run --verify` repairs it.")


def _form_of(form: str | None, output: Path | None) -> str:
    form = form or (output.suffix[1:].lower() if output else "table")
    if output and form not in {"csv", "json", "parquet"}:
        raise SettingsError("--output takes a .csv, .json or .parquet file, or such a --format.")
    if form == "parquet" and not output:
        raise SettingsError("Parquet goes to a file. Name it with --output.")
    return form


def _files_written_by(sql: str) -> Iterator[str]:
    """Yield the files that the SQL itself names to write, as in `COPY reviews TO 'a.csv'`."""
    starts = [start for start, _ in duckdb.tokenize(sql)]
    tokens = [sql.encode()[start:end].decode() for start, end in pairwise([*starts, None])]
    for before, token in pairwise(tokens):
        if re.match(r"to\b", before, re.IGNORECASE) and (name := _FILE.match(token)):
            yield name[0][1:-1].replace(name[1] * 2, name[1])


def query(path: str, sql: str, form: str | None, output: Path | None) -> None:
    form, config = _form_of(form, output), load_config(path)
    for name in filter(None, [output, *_files_written_by(sql)]):
        destination(name, config, path)
    snapshot = Snapshot.of(Warehouse.of(config))
    with connect(snapshot, names_in(sql)) as db:
        try:
            if (result := db.sql(sql)) is None:  # a statement such as COPY
                return
            if form == "parquet":
                result.write_parquet(str(output))
            elif form == "table":
                _print_table(result)
            else:
                with _text_output(output, form) as file:
                    (_write_csv if form == "csv" else _write_json)(result, file)
        except duckdb.IOException as error:
            raise OSError(printable(str(error), limit=500)) from error
        except duckdb.Error as error:
            if isinstance(error, duckdb.InvalidInputException) or type(error) is duckdb.Error:
                _require_readable(snapshot)
            cause = printable(str(error).partition("\nLINE ")[0], limit=500)
            raise SettingsError(f"{cause}\nThe tables are:\n{_catalogue(snapshot)}") from error
