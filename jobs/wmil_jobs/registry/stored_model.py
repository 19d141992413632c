"""Open a model in the warehouse: its portable folder, and the list of reviews it trained on."""

from functools import lru_cache

import numpy as np
import pyarrow as pa

from wmil import model_folder
from wmil.core.arrays import unpack
from wmil.model import Model
from wmil.topics.topic import TopicSet
from wmil_jobs.config import Config
from wmil_jobs.registry.published_model import CARD, served_card
from wmil_jobs.stages.base import is_intact, numbered_files, read_result
from wmil_jobs.stages.segment import Segment, SegmentResult
from wmil_jobs.store.bags import KeyedFiles, KeyRange
from wmil_jobs.store.layout import MANIFEST, Warehouse, read_manifest
from wmil_jobs.store.storage import Location


def load_model(stored: Location) -> Model:
    """Load the folder `model` within `stored`."""
    return _load(stored / "model", (stored / "model" / CARD).read_bytes())


def load_as_served(config: Config, stored: Location) -> Model:
    """Load a model so that its `analyze` gives what a job with these settings would."""
    return _load(stored / "model", served_card(config, stored))


@lru_cache(maxsize=2)  # Python workers are reused from task to task
def _load(folder: Location, card: bytes) -> Model:
    """Load a model with this card, once per process."""
    return model_folder.from_files(
        lambda name: card if name == CARD else (folder / name).read_bytes(), str(folder)
    )


def inherited_topics(stage: Segment) -> TopicSet | None:
    """Read the topics of the model before this one, if there is a whole one that has any."""
    stored = Warehouse.of(stage.config).models / str(stage.predecessor)
    file = stored / "model" / model_folder.TOPICS_FILE
    if not (is_intact(stored) and file.exists()):
        return None
    return model_folder.read_topics(unpack(file.read_bytes()))


@lru_cache(maxsize=1)  # every day that a task scores has the same range
def _trained_on(stored: Location, keys: KeyRange) -> np.ndarray:
    """Read the sorted fingerprints of the model's training reviews in a range of keys."""
    found = [np.zeros(0, np.int64)]
    if read_manifest(stored / MANIFEST):  # a model folder that was copied in has none
        result = read_result(stored, SegmentResult)
        files = numbered_files(stored, "trained")
        tables = KeyedFiles(files, result.trained_slices, result.training_reviews)
        found += (table["fingerprint"].to_numpy() for table in tables.read(keys, ["fingerprint"]))
    return np.sort(np.concatenate(found))


def was_trained_on(stored: Location, keys: KeyRange, reviews: pa.Table) -> np.ndarray:
    """Tell which of the reviews, all in this range of keys, the model has trained on."""
    trained, sought = _trained_on(stored, keys), reviews["fingerprint"].to_numpy()
    return np.searchsorted(trained, sought, "right") > np.searchsorted(trained, sought)
