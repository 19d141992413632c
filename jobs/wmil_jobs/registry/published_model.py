"""The folder `model/` of a warehouse: a copy of the current model, for users to load."""

import json
from collections.abc import Container

from wmil.errors import SettingsError
from wmil_jobs.config import Config
from wmil_jobs.store.journal import swap_in
from wmil_jobs.store.layout import Warehouse, read_manifest
from wmil_jobs.store.ownership import own_files, remove
from wmil_jobs.store.storage import Location

CARD = "model.json"


def served_card(config: Config, stored: Location) -> bytes:
    """Give the card the settings that apply when scoring, so that `analyze` matches the job."""
    card = (stored / "model" / CARD).read_json()
    card["settings"]["summaries"] = config.summaries.model_dump()
    card["settings"]["text"] = config.spec.text.model_dump()
    if config.input.remove:
        card["remove"] = config.input.remove
    if config.topics:
        card["settings"]["topics"] = config.model_dump(mode="json")["topics"]
    return json.dumps(card, indent=2).encode()


def is_model_published(config: Config, stored: Location) -> bool:
    warehouse, card = Warehouse.of(config), served_card(config, stored)
    target, files = warehouse.current_model, own_files(warehouse, stored / "model")
    sizes = {file.name: size for file, size in files.items()} | {CARD: len(card)}
    return sizes.items() <= target.sizes().items() and (target / CARD).read_bytes() == card


def publish_model(config: Config, stored: Location, trained_here: Container[str]) -> None:
    """Copy a stored model to `model/`, in place of any whose id is among `trained_here`."""
    warehouse = Warehouse.of(config)
    source, new = stored / "model", warehouse.work / "new/model"
    present = (read_manifest(warehouse.current_model / CARD) or {}).get("model_id")
    if present and not (warehouse.models / str(present)).exists() and present not in trained_here:
        raise SettingsError(
            f"{warehouse.current_model} holds the model {present}, which was not trained here, and "
            "a new model would replace it. Move it elsewhere, or choose another `output.path`."
        )
    remove(warehouse, new)
    names = [file.name for file in own_files(warehouse, source)]
    for name in sorted(names, key=lambda name: name == CARD):  # the card comes last
        data = served_card(config, stored) if name == CARD else (source / name).read_bytes()
        (new / name).write_bytes(data)
    swap_in(warehouse, {new: warehouse.current_model}, {})
