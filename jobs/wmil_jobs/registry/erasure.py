"""Erase reviews from every file of a warehouse, without Spark and without their input.

The files that hold them are written again and swapped in, as in any publication. The request is
stored first, and every step can be repeated, so the next writer completes what a kill interrupts.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from wmil.errors import FormatError, SettingsError
from wmil.tables.schemas import TABLES
from wmil.text.similarity import DISTINCTIVE_BYTES, is_version_of
from wmil_jobs.registry.alert_log import AlertLog
from wmil_jobs.registry.forgotten import Forgotten, blank_rejects, is_among
from wmil_jobs.registry.snapshot import PublishedBatch, Snapshot
from wmil_jobs.stages.keys import digest
from wmil_jobs.store.attempts import Attempt, must_exist
from wmil_jobs.store.bags import REJECTS, key_of
from wmil_jobs.store.integrity import checksum
from wmil_jobs.store.journal import swap_in
from wmil_jobs.store.layout import MANIFEST, Manifest, Warehouse, read_manifest
from wmil_jobs.store.ownership import own_files, remove
from wmil_jobs.store.parquet_files import parquet_file
from wmil_jobs.store.storage import Location, in_parallel

_PER_REVIEW = {name for name, spec in TABLES.items() if spec.is_per_review}
_NO_VERSIONS = pa.schema([("review_id", pa.string()), ("text", pa.string())]).empty_table()


def _row_groups(file: Location, columns: list[str] | None = None) -> Iterator[pa.Table]:
    with must_exist(file), file.open() as stream:
        parquet = pq.ParquetFile(stream)
        for group in range(parquet.num_row_groups):
            yield parquet.read_row_group(group, columns)


def _rows_of(files: Iterable[Location], ids: Iterable[int], columns: list[str]) -> list[pa.Table]:
    """Read the rows whose id has one of these hashes. Of most files only the ids are read."""
    wanted = set(ids)

    def read(file: Location) -> list[pa.Table]:
        groups = _row_groups(file, ["review_id"])
        if not any(is_among(wanted, group["review_id"]).any() for group in groups):
            return []
        return [g.filter(is_among(wanted, g["review_id"])) for g in _row_groups(file, columns)]

    return [table for tables in in_parallel(read, files) for table in tables if len(table)]


def versions_in(files: Iterable[Location], ids: Iterable[int]) -> pa.Table:
    return pa.concat_tables([_NO_VERSIONS, *_rows_of(files, ids, _NO_VERSIONS.column_names)])


def _is_rejected_in(files: Iterable[Location], forgotten: Forgotten, by_id: bool) -> bool:
    groups = (group for file in files for group in _row_groups(file))
    return any(forgotten.is_in_rejects(group, by_id).any() for group in groups)


def _ingestions(warehouse: Warehouse) -> list[Location]:
    return [each for batch in (warehouse.work / "ingest").children() for each in batch.children()]


def _committed(ingestion: Location, subfolder: str) -> list[Location]:
    names = (read_manifest(ingestion / MANIFEST) or {}).get("files", ())
    return [ingestion / name for name in names if name.startswith(f"{subfolder}/")]


def _hashes(*columns: pa.Array | pa.ChunkedArray) -> frozenset[int]:
    return frozenset(key_of(*columns).to_pylist())


@dataclass(frozen=True)
class Erased:
    """What an erasure did."""

    batches: list[str]  # that were written again
    namesakes: int  # other people's reviews, in batches of `wmil score`, that have one of the ids


def forget(warehouse: Warehouse, review_ids: list[str], id_column: str | None) -> Erased:
    """Erase reviews, and keep them out from now on. The caller holds the lock.

    An id that the warehouse has never seen is an error, and then nothing is changed.
    """
    snapshot, known = Snapshot.of(warehouse), Forgotten.read(warehouse)
    for batch in snapshot.damaged:
        raise FormatError(
            f"The batch {batch.name} is damaged, and so cannot be searched. Nothing was erased. "
            "Repair it with `wmil run`, or remove it with `wmil drop`, and try again."
        )
    ids = dict(zip(key_of(pa.array(review_ids)).to_pylist(), review_ids, strict=True))
    counted, names = snapshot.counted, {batch.name for batch in snapshot.counted}
    others = [batch for batch in snapshot.batches if batch.name not in names]
    ingested = [i for i in _ingestions(warehouse) if i.parent.name not in {b.name for b in others}]
    own = versions_in(
        [
            *(file for batch in counted for file in batch.files["reviews"]),
            *(file for ingestion in ingested for file in _committed(ingestion, "bags")),
        ],
        ids,
    )
    outside = versions_in((file for batch in others for file in batch.files["reviews"]), ids)
    own_texts = {i: own.filter(pc.field("review_id") == i)["text"].to_pylist() for i in review_ids}
    is_meant = [
        not own_texts[i] or any(is_version_of(text, other) for other in own_texts[i])
        for i, text in zip(*outside.to_pydict().values(), strict=True)
    ]
    versions = pa.concat_tables([own, outside.filter(np.array(is_meant, bool))])
    rejects = [file for batch in counted for file in batch.files["rejects"]]
    rejects += (file for ingestion in ingested for file in _committed(ingestion, "rejects"))
    elsewhere = _hashes(outside["review_id"]) - _hashes(own["review_id"])
    quoted = _hashes(pa.array(AlertLog(warehouse).quoted_ids(), pa.string()))
    for key in ids.keys() - _hashes(versions["review_id"]) - quoted - known.ids - known.elsewhere:
        if not _is_rejected_in(rejects, Forgotten(ids={key}, id_column=id_column), by_id=True):
            raise SettingsError(
                f"No review has the id '{ids[key]}', so nothing was erased. Look its `review_id` "
                "up with `wmil query`; if its input is new, `wmil run` first."
            )
    is_distinctive = pc.greater_equal(pc.binary_length(versions["text"]), DISTINCTIVE_BYTES)
    request = Forgotten(
        ids=known.ids | (ids.keys() - elsewhere - known.elsewhere),
        elsewhere=known.elsewhere | elsewhere,
        versions=known.versions | _hashes(*versions.columns),
        texts=known.texts | _hashes(versions["text"].filter(is_distinctive)),
        id_column=id_column,
    )
    warehouse.erasing.write_json({"ids": list(ids), "forgotten": request.model_dump(mode="json")})
    return Erased(finish_erasing(warehouse), is_meant.count(False))


def finish_erasing(warehouse: Warehouse) -> list[str]:
    """Carry out the stored request, and name the batches that it changed."""
    request = warehouse.erasing.read_json()
    ids, forgotten = request["ids"], Forgotten.model_validate(request["forgotten"])
    forgotten.write(warehouse)
    _erase_work(warehouse, ids, forgotten)
    discard_quotes(warehouse)
    AlertLog(warehouse).erase_quotes(
        lambda review_id: _hashes(pa.array([review_id])) <= forgotten.ids
    )
    batches = Snapshot.of(warehouse).batches
    changed = [b.name for b in batches if _erase_from(warehouse, b, ids, forgotten)]
    warehouse.erasing.delete()
    return changed


def discard_quotes(warehouse: Warehouse) -> None:
    """Delete the report and the stored findings."""
    if warehouse.findings.exists():
        warehouse.findings.delete()
    if warehouse.report_stamp.exists():
        warehouse.report.delete()


def discard_quotes_of_missing_reviews(warehouse: Warehouse) -> None:
    """Take out of the alerts the quotes of reviews that no batch has any more."""
    if quoted := (log := AlertLog(warehouse)).quoted_ids():
        files = (
            file for batch in Snapshot.of(warehouse).batches for file in batch.files["reviews"]
        )
        present = set(versions_in(files, _hashes(pa.array(quoted)))["review_id"].to_pylist())
        log.erase_quotes(lambda review_id: review_id not in present)


def _erase_work(warehouse: Warehouse, ids: list[int], forgotten: Forgotten) -> None:
    """Delete all work but the whole ingestions that do not hold the reviews."""
    for stage in warehouse.work.children():
        if stage.name != "ingest" and own_files(warehouse, stage):
            remove(warehouse, stage)
    for ingestion in _ingestions(warehouse):
        bags, rejects = (_committed(ingestion, name) for name in ("bags", "rejects"))
        whole = {*bags, *rejects, ingestion / MANIFEST}
        files = own_files(warehouse, ingestion).keys()
        if files and (
            files != whole
            or versions_in(bags, ids)
            or _is_rejected_in(rejects, forgotten, by_id=True)
        ):
            remove(warehouse, ingestion)


def _items_without(items: pa.Table, ids: list[str], ratings: pa.Table) -> pa.Table:
    """Take some reviews' ratings out of the means, and their quotes out of the lists."""
    is_affected = pc.is_in(items["item_id"], ratings["item_id"].combine_chunks())
    rows = {(row["item_id"], row["aspect"]): row for row in items.filter(is_affected).to_pylist()}
    for rating in ratings.to_pylist():
        if not (row := rows.get((rating["item_id"], rating["aspect"]))):
            continue
        row["reviews"] -= 1
        row["mentions"] -= rating["mentions"]
        for name in (name for name in ("predicted", "observed") if rating[name] is not None):
            left = row[f"{name}_count"] = row[f"{name}_count"] - 1
            row[name] = (row[name] * (left + 1) - rating[name]) / left if left else None
        for side in ("praise", "complaints"):
            row[side] = [quote for quote in row[side] if quote["review_id"] not in ids]
    changed = pa.Table.from_pylist([row for row in rows.values() if row["reviews"]], items.schema)
    return pa.concat_tables([items.filter(pc.invert(is_affected)), changed])


def _rewrite(
    file: Location, folder: Location, change: Callable[[pa.Table], pa.Table]
) -> Location | None:
    """Write a changed copy of a table's file into the folder, or return None if nothing changes."""
    with must_exist(file), file.open() as stream:
        schema = pq.read_schema(stream)
    new, is_changed = Attempt().own(folder / f"{file.name[:10]}.parquet"), False
    with parquet_file(new, schema, TABLES[folder.name].repetitive) as writer:
        for rows in _row_groups(file):
            writer.write_table(changed := change(rows))
            is_changed = is_changed or not changed.equals(rows)
    if not is_changed:
        new.delete()
    return new if is_changed else None


def _erase_from(
    warehouse: Warehouse, batch: PublishedBatch, ids: list[int], forgotten: Forgotten
) -> bool:
    """Publish a batch again without the reviews, if it holds any, and tell whether it did."""
    versions = versions_in(batch.files["reviews"], ids)
    found = versions.filter(is_among(forgotten.versions, *versions.columns))["review_id"]
    if not (len(found) or _is_rejected_in(batch.files["rejects"], forgotten, batch.is_counted)):
        return False
    erased, hashes, schema = found.to_pylist(), _hashes(found), TABLES["ratings"].schema
    rows = _rows_of(batch.files["ratings"], hashes, schema.names)
    ratings = pa.concat_tables(rows) if rows else schema.empty_table()

    def change(table: str, rows: pa.Table) -> pa.Table:
        if table == "items":
            return _items_without(rows, erased, ratings)
        if table == "rejects":
            is_shown = forgotten.is_in_rejects(rows, batch.is_counted)
            return pa.concat_tables([rows.filter(~is_shown), blank_rejects(is_shown.sum())])
        return rows.filter(~is_among(hashes, rows["review_id"]))

    key = digest(batch.manifest["key"], ids)
    folder, files = warehouse.work / "erase" / key, dict(batch.files)
    for table in files.keys() & {"items", "rejects", *_PER_REVIEW}:
        files[table] = [
            _rewrite(file, folder / table, partial(change, table)) or file
            if table not in _PER_REVIEW or _rows_of([file], hashes, ["review_id"])
            else file
            for file in files[table]
        ]
    if erased:
        blank = Attempt().own(folder / "rejects/part-00000.parquet")
        with parquet_file(blank, REJECTS) as writer:
            writer.write_table(blank_rejects(len(erased)))
        files["rejects"].append(blank)
    tables = {f.parent.name for own in files.values() for f in own if f.parent.parent == folder}
    swap_in(
        warehouse,
        {folder / table: warehouse.table(table, batch.name) for table in tables},
        {warehouse.manifest_file(batch.name): _manifest(batch, files) | {"key": key}},
        kept={file for own in files.values() for file in own},
    )
    return True


def _manifest(batch: PublishedBatch, files: dict[str, list[Location]]) -> Manifest:
    """Describe a batch that now has these files."""
    stats, recorded = dict(batch.manifest["stats"]), batch.manifest.get("checksums", {})
    for table in files.keys() & stats.keys() - {"rejects"}:
        stats[table] = sum(len(rows) for file in files[table] for rows in _row_groups(file, []))
    groups = (rows for file in files["rejects"] for rows in _row_groups(file, ["reason"]))
    stats["rejects"] = Counter(reason for rows in groups for reason in rows["reason"].to_pylist())
    named = {f"{table}/{file.name}": file for table, own in files.items() for file in own}
    return batch.manifest | {
        "stats": stats,
        "files": {table: {f.name: f.info().size for f in own} for table, own in files.items()},
        "checksums": {name: recorded.get(name) or checksum(file) for name, file in named.items()},
    }
