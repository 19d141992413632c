"""Open a warehouse's extract, and fold in the batches that it does not have yet."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import duckdb
import pyarrow as pa

from wmil.errors import WmilError
from wmil.settings import ModelSpec
from wmil.tables.schemas import TABLES
from wmil_jobs.registry.snapshot import PublishedBatch, Snapshot
from wmil_jobs.stages.keys import digest
from wmil_pipeline.findings.extract import folding
from wmil_pipeline.findings.extract.folding import Subjects
from wmil_pipeline.findings.extract.reading import (
    Connection,
    batch_order,
    database,
    read_files,
    reading_tables,
    require_whole_batches,
)
from wmil_pipeline.findings.extract.store import Index, Segment, Store, folder_of, stamp_of
from wmil_pipeline.findings.extract.tables import STORED_TABLES, Extract, Slice

VERSION = 7  # raise it when folding.py or wmil.text.contacts would give other rows
MEMORY = "1GB"  # DuckDB spills to disk beyond it
THREADS = 6  # at most, since each needs its own part of that memory
# A segment is so many times the next smaller one. So they are few, and most days rewrite little.
GROWTH = 4
STORED_TEXTS = 25_000  # more than a report quotes, so that a quote that returns is still there


def read_table(
    db: Connection, table: str, batches: list[PublishedBatch]
) -> duckdb.DuckDBPyRelation:
    """Open a table of these batches only, with a column `batch`."""
    if files := {file: batch.name for batch in batches for file in batch.files.get(table, [])}:
        return read_files(db, files, same_columns=table != "reviews")
    # Every one of them is older than this table.
    return db.from_arrow(pa.schema([*TABLES[table].schema, ("batch", pa.string())]).empty_table())


def _subjects(db: Connection, snapshot: Snapshot) -> Subjects:
    if card := snapshot.model_card:
        return Subjects.of(ModelSpec.model_validate(card["settings"]))
    # The output of `wmil score --output` has no model. Each review lists its aspects in order.
    ratings = read_table(db, "ratings", snapshot.counted[-1:]).filter("predicted IS NOT NULL")
    names = tuple(dict.fromkeys(name for (name,) in ratings.select("aspect").limit(100).fetchall()))
    names = names or ("overall",)
    return Subjects(names, "overall" if "overall" in names else names[0])


def _read(db: Connection, store: Store, table: str, segments: list[Segment]) -> str:
    """Return a query for one table of these segments."""
    paths = [str(store.local / segment.files[table]) for segment in segments]
    db.read_parquet(paths, union_by_name=True, hive_partitioning=False).create_view(f"_{table}")
    return f"FROM _{table}"


def _write(db: Connection, store: Store, sql: str) -> str:
    db.sql(sql).write_parquet(str(draft := store.local / "draft"))
    return store.adopt(draft)


def _new_segment(
    db: Connection, store: Store, is_folded: bool, merged: list[Segment]
) -> dict[str, str]:
    """Write the rows that were just folded, and those of `merged` that are still published."""
    files = {}
    for table in STORED_TABLES:
        parts = [f"FROM new_{table}"] if is_folded else []
        if merged:
            is_published = {
                "opinions": "key IN (SELECT key FROM _facts SEMI JOIN stamps USING (stamp))"
            }.get(table, "stamp IN (SELECT stamp FROM stamps)")
            parts.append(f"{_read(db, store, table, merged)} WHERE {is_published}")
        files[table] = _write(db, store, " UNION ALL BY NAME ".join(parts))
    return files


def _updated(
    db: Connection,
    store: Store,
    segments: list[Segment],
    batches: dict[str, PublishedBatch],
    subjects: Subjects,
) -> list[Segment]:
    """Return segments that hold exactly these batches, which are given by stamp."""
    known = {stamp for segment in segments for stamp in segment.stamps}
    stamps = [stamp for stamp in batches if stamp not in known]
    if new := [batches[stamp] for stamp in stamps]:
        for table in folding.READ_TABLES:
            read_table(db, table, new).create_view(f"new_{table}")
        folding.fold(db, subjects)
    kept, merged, reviews = [], [], sum(batch.result.reviews for batch in new)
    for segment in sorted(segments, key=lambda segment: segment.reviews):
        published = [stamp for stamp in segment.stamps if stamp in batches]
        if published == segment.stamps and segment.reviews >= GROWTH * reviews:
            kept.append(segment)
        elif published:
            merged.append(segment)
            stamps += published
            reviews += segment.reviews * len(published) // len(segment.stamps)
    if stamps:
        files = _new_segment(db, store, bool(new), merged)
        kept.append(Segment(stamps=stamps, reviews=reviews, files=files))
    db.execute("DROP TABLE IF EXISTS new_facts")
    return kept


def _reviews_of(db: Connection, snapshot: Snapshot, names: list[str]) -> duckdb.DuckDBPyRelation:
    wanted = set(names)
    return read_table(db, "reviews", [batch for batch in snapshot.counted if batch.name in wanted])


@contextmanager
def _opened(
    db: Connection, store: Store, snapshot: Snapshot, save: bool, part: Slice
) -> Iterator[Extract]:
    batches, subjects = {stamp_of(b): b for b in snapshot.counted}, _subjects(db, snapshot)
    db.from_arrow(batch_order(snapshot.counted).append_column("stamp", [list(batches)])).create(
        "stamps"
    )
    # Keys are DuckDB's hashes, which may differ between its versions.
    loaded = store.load(digest(VERSION, duckdb.__version__, subjects))
    segments = _updated(db, store, loaded.segments, batches, subjects)
    for table in STORED_TABLES:
        db.execute(f"CREATE VIEW all_{table} AS {_read(db, store, table, segments)}")
    extract = Extract(
        db, subjects, partial(_reviews_of, db, snapshot), snapshot.model_card or {}, part
    )
    if loaded.texts:
        db.execute(
            "INSERT INTO texts FROM read_parquet(?, hive_partitioning = false) "
            "SEMI JOIN _latest USING (key)",
            [str(store.local / loaded.texts)],
        )
    yield extract
    if save:
        sql = f"""
            FROM texts SEMI JOIN (
                SELECT key FROM texts ORDER BY key NOT IN (FROM _wanted), key LIMIT {STORED_TEXTS}
            ) USING (key)"""
        texts = _write(db, store, sql)
        store.save(Index(version=loaded.version, segments=segments, texts=texts), loaded)


@contextmanager
def extract_of(
    snapshot: Snapshot, save: bool = False, part: Slice | None = None
) -> Iterator[Extract]:
    """Open the extract of the snapshot's batches. With `save`, a whole one is stored afterwards."""
    require_whole_batches(snapshot)
    with database() as (db, local), reading_tables():
        db.execute(f"SET memory_limit = '{MEMORY}'")
        db.execute(f"SET threads = least(current_setting('threads'), {THREADS})")
        store = Store(folder_of(snapshot.warehouse), local)
        try:
            with _opened(db, store, snapshot, save and not part, part or Slice()) as extract:
                yield extract
        except duckdb.OutOfMemoryException as error:
            raise WmilError(
                f"Summing up the reviews ran out of memory or of temporary space: {error}. "
                "Set TMPDIR to a folder with more room."
            ) from error
