"""Open a model in the warehouse: its portable folder, and the list of reviews it trained on."""

from functools import lru_cache

import numpy as np

from wmil import model_folder
from wmil.core.arrays import unpack
from wmil.model import Model
from wmil.topics.topic_set import TopicSet
from wmil_jobs.config import Config
from wmil_jobs.stages.base import MANIFEST, is_intact, numbered_files, read_result
from wmil_jobs.stages.segment import SegmentResult
from wmil_jobs.warehouse.bags import KeyedFiles, KeyRange
from wmil_jobs.warehouse.layout import Warehouse, read_manifest
from wmil_jobs.warehouse.registry.ledger import Ledger
from wmil_jobs.warehouse.storage import Location


def load_model(stored: Location) -> Model:
    """Load the folder `model` within `stored`."""
    return _load(stored / "model", (stored / "model/model.json").read_bytes())


@lru_cache(maxsize=2)  # Python workers are reused from task to task
def _load(folder: Location, _card: bytes) -> Model:
    """Load a model once per process. `_card` is in the cache's key, in case the folder changes."""
    return model_folder.from_files(lambda name: (folder / name).read_bytes(), str(folder))


def serving_topics(config: Config) -> TopicSet | None:
    """Read the topics of the warehouse's current model, if there is a whole one that has any."""
    warehouse = Warehouse.of(config)
    stored = warehouse.models / str(Ledger.read(warehouse).current)
    file = stored / "model" / model_folder.TOPICS_FILE
    if not (is_intact(stored) and file.exists()):
        return None
    return TopicSet.from_arrays(unpack(file.read_bytes()))


def trained_on(stored: Location, keys: KeyRange) -> np.ndarray:
    """Read the fingerprints of the model's training reviews in a range of keys."""
    if not read_manifest(stored / MANIFEST):  # a model folder that was copied in
        return np.zeros(0, np.int64)
    slices = read_result(stored, SegmentResult).trained_slices
    tables = KeyedFiles(numbered_files(stored, "trained"), slices).read(keys, ["fingerprint"])
    return np.concatenate([np.zeros(0, np.int64), *(t["fingerprint"].to_numpy() for t in tables)])
