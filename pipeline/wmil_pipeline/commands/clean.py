"""`wmil clean`: remove what no published table and no model of the ledger needs."""

from collections.abc import Iterator

from wmil_jobs.config import Config, load_config
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.stages import Ingest
from wmil_jobs.stages.ingest import is_scheduled
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.ledger import Ledger
from wmil_jobs.store.lock import locked
from wmil_jobs.store.ownership import own_files, remove
from wmil_jobs.store.storage import Location
from wmil_jobs.writer import prepare_to_write
from wmil_pipeline.findings.extract import store as extract
from wmil_pipeline.runners.context import read_only

RUNS_KEPT = 1000


def _bags_in_use(config: Config, batch: str) -> set[str]:
    """Return the keys of the ingestions to keep: the published batch's and the present input's."""
    manifest = Warehouse.of(config).manifest(batch)
    keys = {manifest["ingest_key"]} if manifest else set()
    if is_scheduled(config, batch) and (ingest := Ingest.of(config, batch)).is_done():
        keys.add(ingest.key)
    return keys


def superseded(config: Config) -> Iterator[Location]:
    """Yield the files and folders in which wmil needs nothing any more."""
    warehouse = Warehouse.of(config)
    for stage in warehouse.work.children():
        if stage == extract.folder_of(warehouse):  # without it, a report reads every batch anew
            yield from extract.needless_files(Snapshot.of(warehouse))
            continue
        if stage.name != Ingest.name:  # the rest only leads to a model or to published tables
            yield stage
            continue
        for batch in stage.children():
            in_use = _bags_in_use(config, batch.name)
            yield from (folder for folder in batch.children() if folder.name not in in_use)
    needed = {entry.model_id for entry in Ledger.read(warehouse).entries}
    needed |= {
        (warehouse.manifest(batch) or {}).get("model_id", "") for batch in warehouse.batches()
    }
    yield from (model for model in warehouse.models.children() if model.name not in needed)
    for kind in ("runs", "logs"):
        yield from list(own_files(warehouse, warehouse.meta / kind))[:-RUNS_KEPT]


def clean_warehouse(path: str, dry_run: bool) -> None:
    config = load_config(path)
    warehouse, freed = Warehouse.of(config), 0
    if warehouse.exists():  # or else nothing in the folder is wmil's
        with locked(warehouse), read_only():
            if not dry_run:
                prepare_to_write(config, path)
            for location in list(superseded(config)):
                freed += sum((files := own_files(warehouse, location)).values())
                if files and dry_run:
                    print(location)
                elif files:
                    remove(warehouse, location)
    print(f"{'Would free' if dry_run else 'Freed'} {freed / 1e6:,.1f} MB in {warehouse.root}.")
