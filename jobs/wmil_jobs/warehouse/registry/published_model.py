"""The folder `model/` of a warehouse: a copy of the current model, for users to load."""

import json

from wmil_jobs.config import Config
from wmil_jobs.warehouse.layout import Warehouse
from wmil_jobs.warehouse.publishing import swap_in
from wmil_jobs.warehouse.storage import Location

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
    target, card = Warehouse.of(config).current_model, served_card(config, stored)
    sizes = (stored / "model").sizes() | {CARD: len(card)}
    return sizes.items() <= target.sizes().items() and (target / CARD).read_bytes() == card


def publish_model(config: Config, stored: Location) -> None:
    warehouse = Warehouse.of(config)
    source, new = stored / "model", warehouse.work / "new/model"
    new.delete()
    for name in source.files():
        data = served_card(config, stored) if name == CARD else (source / name).read_bytes()
        (new / name).write_bytes(data)
    swap_in(warehouse, {new: warehouse.current_model}, {})
