"""The warehouse as a DuckDB database: its tables by name, and views over all batches."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property

import duckdb
import pyarrow as pa
from duckdb.func import PythonUDFType

from wmil.tables.findings import VIEWS
from wmil.tables.schemas import TABLES
from wmil_jobs.registry.alert_log import AlertLog
from wmil_jobs.registry.snapshot import Snapshot
from wmil_pipeline.findings.extract.reading import (
    Connection,
    batch_order,
    database,
    read_files,
    reading_tables,
    require_whole_batches,
)

_LATEST = {f"latest_{name}": name for name, spec in TABLES.items() if spec.is_per_review}
NAMES = (*TABLES, "models", "alerts", *_LATEST, "all_items", *VIEWS)
_READS_THE_CATALOGUE = (
    r'"show_type":"SHOW_|_name":"(information_schema|duckdb_|pg_|pragma_|sqlite_|query)'
)

# A version without a date takes that of its batch.
_VERSIONS = """
    SELECT review_id, arg_max(batch, (coalesce(date, day, '-infinity'), age)) AS batch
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


def _pick_quotes(candidates: pa.ChunkedArray) -> pa.ListArray:
    from wmil.tables.items import merge_quotes  # it needs numba, which is slow to import

    return merge_quotes(candidates)


def _create_views(db: Connection, snapshot: Snapshot, names: Collection[str]) -> None:
    latest = [name for name in _LATEST if name in names]
    if len(snapshot.batches) == 1:  # nothing to choose between
        views = {name: f"FROM {_LATEST[name]}" for name in latest}
        if "all_items" in names:
            views["all_items"] = "SELECT * EXCLUDE (model_id, batch) FROM items"
    else:
        db.register("_batches", batch_order(snapshot.counted))
        views = {"_versions": _VERSIONS} if latest else {}
        for name in latest:
            views[name] = f"FROM {_LATEST[name]} SEMI JOIN _versions USING (review_id, batch)"
        if "all_items" in names:
            quotes, arrow = db.table("items").select("praise").types[0], PythonUDFType.ARROW
            db.create_function("_pick_quotes", _pick_quotes, [quotes], quotes, type=arrow)
            views["all_items"] = _ALL_ITEMS
    for name, sql in views.items():
        db.execute(f"CREATE VIEW {name} AS {sql}")


def names_in(sql: str) -> Collection[str]:
    """Name the tables and views that a query reads, or all of them if that cannot be told."""
    with duckdb.connect() as db:
        [(tree,)] = db.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()
    # Only a SELECT has a tree. These parts of one look tables up by themselves.
    if json.loads(tree)["error"] or re.search(_READS_THE_CATALOGUE, tree, re.IGNORECASE):
        return NAMES
    return {name.lower() for name in re.findall(r'"table_name":"(\w+)"', tree)}


class _ComputedView:
    """A view that Python computes, in a database of its own, when a query first reads it."""

    def __init__(self, snapshot: Snapshot, name: str) -> None:
        self._snapshot, self._name = snapshot, name

    @cached_property
    def _table(self) -> pa.Table:
        # These are slow to import.
        from wmil_pipeline.findings.api import Findings
        from wmil_pipeline.findings.extract.updating import extract_of

        with extract_of(self._snapshot) as extract:
            return getattr(Findings(extract).views, self._name)

    def _batches(self) -> Iterator[pa.RecordBatch]:
        yield from self._table.to_batches()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        reader = pa.RecordBatchReader.from_batches(VIEWS[self._name], self._batches())
        return reader.__arrow_c_stream__(requested_schema)


@contextmanager
def connect(snapshot: Snapshot, names: Collection[str] = NAMES) -> Iterator[Connection]:
    """Open a database in memory, whose tables and views read the snapshot's whole batches.

    It has those of the given names, and what they are made from. Each costs requests to open.
    """
    if not snapshot.names or set(names) & set(NAMES):
        require_whole_batches(snapshot)
    needed = {*names, *(["items", "latest_ratings"] if "all_items" in names else [])}
    needed = needed.union(*({_LATEST[name], "reviews"} for name in needed if name in _LATEST))
    with database() as (db, _):
        with reading_tables():
            for table in needed & {*TABLES, "models"}:
                if files := snapshot.files(table):
                    # Only `reviews` has columns that depend on the settings.
                    read_files(db, files, same_columns=table != "reviews").create_view(table)
                elif table in TABLES:  # every batch is older than this table
                    columns = pa.schema([*TABLES[table].schema, ("batch", pa.string())])
                    db.from_arrow(columns.empty_table()).create_view(table)
            if needed & {*_LATEST}:
                _create_views(db, snapshot, needed)
            if "alerts" in needed:
                db.from_arrow(AlertLog(snapshot.warehouse).table()).create_view("alerts")
        for name in VIEWS:
            db.register(name, _ComputedView(snapshot, name))
        yield db
