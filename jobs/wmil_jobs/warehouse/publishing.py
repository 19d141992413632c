"""Swap finished folders into place.

A journal is written before the first swap and removed after the last, and every step can be
repeated. So whatever stops a run, the next one completes the swap.
"""

import datetime as dt
import json
from typing import Any

from wmil.tables.schemas import TABLES
from wmil_jobs.config import Config
from wmil_jobs.stages import Score
from wmil_jobs.warehouse.layout import Warehouse, read_manifest
from wmil_jobs.warehouse.storage import Location


def _journal(warehouse: Warehouse) -> Location:
    return warehouse.meta / "publishing.json"


def _swap(new: Location, target: Location, names: list[str], trash: Location) -> None:
    if target.can_rename:
        if new.exists():
            if target.exists():
                target.rename(trash)
            new.rename(target)
        return
    # Old files go first: for a moment a reader may miss rows, but never sees two generations.
    for name in set(target.files()) - set(names):
        (target / name).delete()
    for name in new.files():
        (new / name).rename(target / name)


def finish_publishing(warehouse: Warehouse) -> None:
    journal, root, trash = (
        read_manifest(_journal(warehouse)),
        warehouse.root,
        warehouse.work / "trash",
    )
    if not journal:
        return
    trash.delete()
    for number, (new, target, names) in enumerate(journal["swaps"]):
        _swap(root / new, root / target, names, trash / str(number))
    for name, content in journal["manifests"].items():
        (root / name).write_json(content)
    _journal(warehouse).delete()
    trash.delete()


def swap_in(
    warehouse: Warehouse, swaps: dict[Location, Location], manifests: dict[Location, Any]
) -> None:
    """Move each new folder to its target, then write the manifests."""

    def relative(location: Location) -> str:  # a warehouse may be moved
        return location.uri.removeprefix(warehouse.root.uri).lstrip("/")

    _journal(warehouse).write_json(
        {
            "swaps": [
                (relative(new), relative(target), list(new.files()))
                for new, target in swaps.items()
            ],
            "manifests": {relative(file): content for file, content in manifests.items()},
        }
    )
    finish_publishing(warehouse)


def is_published(scored: Score) -> bool:
    warehouse, batch = Warehouse.of(scored.config), scored.ingest.batch
    manifest = warehouse.manifest(batch)
    is_current = manifest and scored.ingest.is_done() and manifest["key"] == scored.key
    return bool(is_current) and not damaged_tables(warehouse, batch)


def damaged_tables(warehouse: Warehouse, batch: str) -> list[str]:
    files = (warehouse.manifest(batch) or {}).get("files", {})
    return [
        name
        for name, sizes in files.items()
        if sizes
        != {n: s for n, s in warehouse.table(name, batch).sizes().items() if n.endswith(".parquet")}
    ]


def publish_batch(scored: Score) -> None:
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


def _card(config: Config, stored: Location) -> bytes:
    """The published model summarises as the tables do."""
    card = (stored / "model/model.json").read_json()
    card["settings"]["summaries"] = config.summaries.model_dump()
    return json.dumps(card, indent=2).encode()


def is_model_published(config: Config, stored: Location) -> bool:
    target, card = Warehouse.of(config).current_model, _card(config, stored)
    sizes = (stored / "model").sizes() | {"model.json": len(card)}
    return sizes.items() <= target.sizes().items() and (target / "model.json").read_bytes() == card


def publish_model(config: Config, stored: Location) -> None:
    warehouse = Warehouse.of(config)
    new = warehouse.work / "new/model"
    new.delete()
    for name in (stored / "model").files():
        data = (
            _card(config, stored)
            if name == "model.json"
            else (stored / f"model/{name}").read_bytes()
        )
        (new / name).write_bytes(data)
    swap_in(warehouse, {new: warehouse.current_model}, {})
