"""The warehouse as a DuckDB database: its tables by name, and views over all batches."""

import glob
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath

import duckdb
import pyarrow as pa
from duckdb.func import PythonUDFType

from wmil.errors import InputMissingError
from wmil.tables.schemas import TABLES
from wmil_jobs.stages.ingest import HISTORY, UNDATED
from wmil_jobs.warehouse.layout import Warehouse
from wmil_jobs.warehouse.registry.serving import day_of
from wmil_jobs.warehouse.storage import Location, arrow_dataset

Connection = duckdb.DuckDBPyConnection

_VERSIONS = """
    SELECT review_id, arg_max(batch, age) AS batch
    FROM reviews JOIN _batches USING (batch) GROUP BY review_id"""

_ALL_ITEMS = """
    WITH quotes AS (
        SELECT item_id, aspect, batch, unnest(praise || complaints) AS quote FROM items
    ), strongest AS (
        SELECT item_id, aspect,
               max_by(quote, (quote.polarity, quote.review_id), 30)
                   FILTER (quote.polarity > 0) AS praise,
               min_by(quote, (quote.polarity, quote.review_id), 30)
                   FILTER (quote.polarity < 0) AS complaints
        FROM quotes q SEMI JOIN _versions v ON v.review_id = quote.review_id AND v.batch = q.batch
        GROUP BY ALL
    ), totals AS (
        SELECT item_id, aspect, count(*) AS reviews, sum(mentions)::BIGINT AS mentions,
               avg(predicted) AS predicted, count(predicted) AS predicted_count,
               avg(observed) AS observed, count(observed) AS observed_count
        FROM latest_ratings GROUP BY ALL
    )
    SELECT t.*, _pick_quotes(coalesce(praise, [])) AS praise,
           _pick_quotes(coalesce(complaints, [])) AS complaints
    FROM totals t LEFT JOIN strongest s
      ON t.item_id IS NOT DISTINCT FROM s.item_id AND t.aspect = s.aspect"""


def batches_oldest_first(warehouse: Warehouse) -> list[str]:
    """The back catalogue, the days, and then what `wmil score` wrote, in the order it did."""

    def age(batch: str) -> tuple[int, str]:
        if day_of(batch) or batch in {HISTORY, UNDATED}:
            return bool(day_of(batch)), batch
        return 2, (warehouse.manifest(batch) or {}).get("published", "")

    return sorted(warehouse.batches(), key=age)


def table_files(warehouse: Warehouse, table: str) -> list[Location]:
    names = (warehouse.root / table).files()
    wanted = (name for name in names if PurePosixPath(name).match("batch=*/[!.]*.parquet"))
    return [warehouse.root / table / name for name in wanted]


def read_files(db: Connection, files: list[Location]) -> duckdb.DuckDBPyRelation:
    """Files of one table, with the column `batch`."""
    if not files[0].is_local:  # through pyarrow, which has the credentials
        return db.from_arrow(arrow_dataset(files, partition="batch"))
    # Not DuckDB's own partitions, which would also take a `date=` further up in the path.
    paths = ", ".join("'" + glob.escape(file.uri).replace("'", "''") + "'" for file in files)
    return db.sql(f"""
        SELECT * EXCLUDE _file, regexp_extract(_file, 'batch=([^/]+)/[^/]+$', 1) AS batch
        FROM read_parquet(
            [{paths}], filename = '_file', hive_partitioning = false, union_by_name = true)""")


def _pick_quotes(candidates: pa.ChunkedArray) -> pa.ListArray:
    from wmil.tables.items import merge_quotes  # it needs numba, which is slow to import

    return merge_quotes(candidates)


def _create_views(db: Connection, batches: list[str]) -> None:
    per_review = [name for name, spec in TABLES.items() if spec.is_per_review]
    if len(batches) == 1:  # nothing to choose between
        views = {f"latest_{table}": f"FROM {table}" for table in per_review}
        views["all_items"] = "SELECT * EXCLUDE (model_id, batch) FROM items"
    else:
        db.register("_batches", pa.table({"batch": batches, "age": range(len(batches))}))
        quotes = db.table("items").select("praise").types[0]
        db.create_function("_pick_quotes", _pick_quotes, [quotes], quotes, type=PythonUDFType.ARROW)
        views = {"_versions": _VERSIONS}
        for table in per_review:
            views[f"latest_{table}"] = f"FROM {table} SEMI JOIN _versions USING (review_id, batch)"
        views["all_items"] = _ALL_ITEMS
    for name, sql in views.items():
        db.execute(f"CREATE VIEW {name} AS {sql}")


@contextmanager
def connect(warehouse: Warehouse) -> Iterator[Connection]:
    warehouse.check_format()
    if not (batches := batches_oldest_first(warehouse)):
        raise InputMissingError(f"{warehouse.root} has no tables yet. Run `wmil run` first.")
    with (
        tempfile.TemporaryDirectory(prefix="wmil-") as spill,
        duckdb.connect(config={"temp_directory": spill}) as db,
    ):
        db.execute("SET enable_progress_bar = false; SET python_enable_replacements = false")
        for table in (*TABLES, "models"):
            if files := table_files(warehouse, table):
                read_files(db, files).create_view(table)
            elif table in TABLES and TABLES[table].is_optional:  # every batch is older than it
                columns = pa.schema([*TABLES[table].schema, ("batch", pa.string())])
                db.from_arrow(columns.empty_table()).create_view(table)
            elif table in TABLES:
                raise InputMissingError(f"The table {table} is gone. `wmil run` writes it again.")
        _create_views(db, batches)
        yield db
