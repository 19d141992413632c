"""Open the files of published batches in DuckDB."""

import datetime as dt
import glob
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa

from wmil.errors import FormatError, InputMissingError
from wmil_jobs.registry.snapshot import PublishedBatch, Snapshot
from wmil_jobs.stages.ingest import day_of
from wmil_jobs.store.storage import Location, arrow_dataset

Connection = duckdb.DuckDBPyConnection


@contextmanager
def database() -> Iterator[tuple[Connection, Path]]:
    """Open a database in memory, and the temporary folder that it spills to."""
    with (
        tempfile.TemporaryDirectory(prefix="wmil-") as local,
        duckdb.connect(config={"temp_directory": f"{local}/spill"}) as db,
    ):
        db.execute("SET enable_progress_bar = false; SET python_enable_replacements = false")
        yield db, Path(local)


@contextmanager
def reading_tables() -> Iterator[None]:
    try:
        yield
    except (duckdb.IOException, duckdb.InvalidInputException, pa.ArrowInvalid) as error:
        raise FormatError(
            f"The tables cannot be read: {error}. If a run was publishing, try again; "
            "`wmil run --verify` repairs damaged tables."
        ) from error


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def read_files(
    db: Connection, files: dict[Location, str], same_columns: bool = False
) -> duckdb.DuckDBPyRelation:
    """Read files of one table, each given with its batch's name, which goes in a column `batch`.

    `same_columns` promises that all have the first one's columns, which saves reading the footers.
    """
    if not next(iter(files)).is_local:  # through pyarrow, which has the credentials
        return db.from_arrow(arrow_dataset(files, "batch", same_columns))
    # Not DuckDB's own partitions, which would also take a `date=` further up in the path.
    from_path = "regexp_extract(_file, 'batch=([^/]+)/[^/]+$', 1)"
    paths_by_expression = defaultdict(list)
    for file, batch in files.items():
        is_in_place = file.parent.name == f"batch={batch}"  # or it is still waiting in `_work/`
        expression = from_path if is_in_place else _literal(batch)
        paths_by_expression[expression].append(_literal(glob.escape(file.uri)))
    parts = (
        f"""SELECT * EXCLUDE _file, {expression} AS batch FROM read_parquet([{", ".join(paths)}],
            filename = '_file', hive_partitioning = false, union_by_name = {not same_columns})"""
        for expression, paths in paths_by_expression.items()
    )
    return db.sql(" UNION ALL BY NAME ".join(parts))


def batch_order(batches: list[PublishedBatch]) -> pa.Table:
    """List each `batch` with its `age`, from 0 for the oldest, and the `day` that it stands for."""
    days = [day_of(batch.name) if batch.is_scheduled else dt.date.max for batch in batches]
    names = [batch.name for batch in batches]
    return pa.table({"batch": names, "age": range(len(names)), "day": pa.array(days, pa.date32())})


def require_whole_batches(snapshot: Snapshot) -> None:
    """Warn of each batch that is left out, and raise if that leaves none."""
    if not snapshot.counted:
        if snapshot.damaged:
            raise FormatError(snapshot.damaged[0].fault)
        raise InputMissingError(
            f"{snapshot.warehouse.root} has no tables yet. Run `wmil run` first."
        )
    for batch in snapshot.damaged:
        print(f"Warning: {batch.fault}", file=sys.stderr)
