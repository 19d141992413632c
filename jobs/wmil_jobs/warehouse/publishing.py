"""Swap finished folders into place.

A journal is written before the first swap and removed after the last, and every step can be
repeated. So whatever stops a run, the next one completes the swap. Until then, readers
find the files through snapshot.py.
"""

import datetime as dt
from pathlib import PurePosixPath
from typing import NamedTuple

from pydantic import BaseModel

from wmil.tables.schemas import TABLES
from wmil_jobs.stages import Score
from wmil_jobs.warehouse.layout import Manifest, Warehouse, read_manifest
from wmil_jobs.warehouse.storage import Location


class Swap(NamedTuple):
    """A finished folder, the folder that it replaces, and the names of its files."""

    new: str
    target: str
    names: list[str]


class Journal(BaseModel):
    """The publication in progress. Its paths are relative, since a warehouse may be moved."""

    swaps: list[Swap] = []
    manifests: dict[str, Manifest] = {}

    @classmethod
    def read(cls, warehouse: Warehouse) -> "Journal":
        """Return an empty journal if nothing is being published."""
        return cls.model_validate(read_manifest(_journal_file(warehouse)) or {})

    @property
    def batches(self) -> dict[str, Manifest]:
        """The manifests of the batches that are being published, by batch."""
        paths = {PurePosixPath(name): content for name, content in self.manifests.items()}
        return {path.stem: content for path, content in paths.items() if path.match("batches/*")}

    def swap_to(self, warehouse: Warehouse, folder: Location) -> Swap | None:
        return next((swap for swap in self.swaps if warehouse.root / swap.target == folder), None)


def _journal_file(warehouse: Warehouse) -> Location:
    return warehouse.meta / "publishing.json"


def _swap(new: Location, target: Location, names: list[str], trash: Location) -> None:
    if target.can_rename:
        if new.exists():
            if target.exists():
                target.rename(trash)
            new.rename(target)
        return
    # Every old file goes first, even one that a new file of its name would replace. A reader of
    # the folder may then find files missing, but never old ones beside new ones.
    waiting = list(new.files())
    already_moved = set(names) - set(waiting)
    for name in sorted(set(target.files()) - already_moved):
        (target / name).delete()
    for name in waiting:
        (new / name).rename(target / name)


def finish_publishing(warehouse: Warehouse) -> None:
    """Carry out what the journal holds, if there is one."""
    journal, root, trash = Journal.read(warehouse), warehouse.root, warehouse.work / "trash"
    if not (journal.swaps or journal.manifests):
        return
    trash.delete()
    for number, swap in enumerate(journal.swaps):
        _swap(root / swap.new, root / swap.target, swap.names, trash / str(number))
    for name, content in journal.manifests.items():
        (root / name).write_json(content)
    _journal_file(warehouse).delete()
    trash.delete()


def swap_in(
    warehouse: Warehouse, swaps: dict[Location, Location], manifests: dict[Location, Manifest]
) -> None:
    """Move each new folder to its target, then write the manifests."""

    def relative(location: Location) -> str:
        return location.uri.removeprefix(warehouse.root.uri).lstrip("/")

    journal = Journal(
        swaps=[Swap(relative(new), relative(to), list(new.files())) for new, to in swaps.items()],
        manifests={relative(file): content for file, content in manifests.items()},
    )
    _journal_file(warehouse).write_json(journal.model_dump())
    finish_publishing(warehouse)


def is_published(scored: Score) -> bool:
    """Tell whether the published batch is the output of this very stage, and is whole."""
    warehouse, batch = Warehouse.of(scored.config), scored.ingest.batch
    manifest = warehouse.manifest(batch)
    is_current = manifest and scored.ingest.is_done() and manifest["key"] == scored.key
    return bool(is_current) and not damaged_tables(warehouse, batch)


def damaged_tables(warehouse: Warehouse, batch: str) -> list[str]:
    """Name the tables whose files for this batch differ from its manifest, by name or size."""
    files = (warehouse.manifest(batch) or {}).get("files", {})
    return [
        name
        for name, sizes in files.items()
        if sizes
        != {n: s for n, s in warehouse.table(name, batch).sizes().items() if n.endswith(".parquet")}
    ]


def publish_batch(scored: Score) -> None:
    """Move a scored batch into the tables, in place of any earlier one of its name."""
    warehouse, ingest = Warehouse.of(scored.config), scored.ingest
    manifest = {
        "key": scored.key,
        "model_id": scored.model_id,
        "published": dt.datetime.now(dt.UTC).isoformat(timespec="microseconds"),
        "input": ingest.path,
        "ingest_key": ingest.key,
        "stats": scored.result.model_dump(),
        "files": {name: (scored.folder / name).sizes() for name in TABLES},
    }
    swaps = {scored.folder / name: warehouse.table(name, ingest.batch) for name in TABLES}
    swap_in(warehouse, swaps, {warehouse.manifest_file(ingest.batch): manifest})
    scored.folder.parent.delete()
