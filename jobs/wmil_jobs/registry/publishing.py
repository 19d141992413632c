"""Publish scored batches, and tell whether they are published."""

import datetime as dt
from collections.abc import Container
from functools import partial

from wmil.tables.schemas import TABLES
from wmil_jobs.stages import Score
from wmil_jobs.store.cache import caching
from wmil_jobs.store.journal import swap_in
from wmil_jobs.store.layout import MANIFEST, Manifest, Warehouse
from wmil_jobs.store.ownership import own_files, remove
from wmil_jobs.store.storage import Location, in_parallel


def is_published(scored: Score) -> bool:
    """Tell whether the published batch is the output of this very stage, and is whole."""
    warehouse, batch = Warehouse.of(scored.config), scored.ingest.batch
    manifest = warehouse.manifest(batch)
    return bool(
        manifest
        and scored.ingest.is_done()
        and (manifest["key"], manifest.get("in_findings", False))
        == (scored.key, scored.in_findings)
        and not damaged_tables(warehouse, batch)
    )


def damaged_tables(
    warehouse: Warehouse, batch: str, corrupt: Container[Location] = ()
) -> list[str]:
    """Name the tables whose files for this batch are `corrupt`, or not as its manifest says."""
    files = (warehouse.manifest(batch) or {}).get("files", {})
    return [
        name
        for name, sizes in files.items()
        if sizes
        != {
            file.name: size
            for file, size in own_files(warehouse, warehouse.table(name, batch)).items()
            if file.name.endswith(".parquet") and file not in corrupt
        }
    ]


@caching()
def _manifest(scored: Score) -> Manifest:
    scored.folder.files()  # one listing answers for every table
    return {
        "key": scored.key,
        "model_id": scored.model_id,
        "published": dt.datetime.now(dt.UTC).isoformat(timespec="microseconds"),
        "input": scored.ingest.path,
        "is_scheduled": scored.ingest.is_scheduled,
        "in_findings": scored.in_findings,
        "ingest_key": scored.ingest.key,
        "stats": scored.result.model_dump(),
        "files": {name: (scored.folder / name).sizes() for name in TABLES},
        "checksums": (scored.folder / MANIFEST).read_json().get("checksums", {}),
    }


def publish_batch(*scored: Score) -> None:
    """Move scored batches into the tables under one journal, each in place of any of its name."""
    if not scored:
        return
    warehouse = Warehouse.of(scored[0].config)
    files = [warehouse.manifest_file(stage.ingest.batch) for stage in scored]
    swaps = {
        stage.folder / name: warehouse.table(name, stage.ingest.batch)
        for stage in scored
        for name in TABLES
    }
    swap_in(warehouse, swaps, dict(zip(files, in_parallel(_manifest, scored), strict=True)))
    in_parallel(partial(remove, warehouse), [stage.folder.parent for stage in scored])
