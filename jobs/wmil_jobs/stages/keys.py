"""Hash settings and inputs into the key that names a stage's folder."""

import hashlib
import json
from collections.abc import Container

from wmil.errors import InputMissingError
from wmil.settings import Section, rated
from wmil_jobs.config import Config
from wmil_jobs.sources.hub import is_folder
from wmil_jobs.store.storage import Location

METHOD_VERSION = 1  # raised by a release that computes different results from the same settings

# The settings that format 1 hashed, in its order. Never add to these: any other setting is hashed
# only where it differs from its default, so that a new setting does not retrain every warehouse.
_FORMAT_1_SETTINGS = {
    "InputSettings": "language unit path text id item date date_format keep language_column "
    "encoding not_rated max_reject_share history",
    "TextSettings": "language unit",
    "FeatureSettings": "ngrams weighting min_reviews max_terms space source",
    "ModelSettings": "kind attention length_exponent embeddings embedding_size hidden_size",
    "TrainSettings": "partitions seed optimizer learning_rate decay batch_size l2 dropout "
    "momentum max_rounds patience validation_share",
    "SegmentSettings": "method features l2",
    "SummarySettings": "every_aspect",
}


def hashed_settings(section: Section, without: Container[str] = ()) -> dict[str, object]:
    """Choose the settings of a section that go into a key."""
    always = _FORMAT_1_SETTINGS.get(type(section).__name__, "").split()
    changed = [
        name
        for name, field in sorted(type(section).model_fields.items())
        if getattr(section, name) != field.get_default(call_default_factory=True)
    ]
    return {name: getattr(section, name) for name in [*always, *changed] if name not in without}


def _as_json(value: object) -> object:
    if isinstance(value, Section):
        return hashed_settings(value)
    return getattr(value, "__dict__", str(value))


def digest(*parts: object) -> str:
    """Hash plain values, dataclasses and sections of the settings into 16 hexadecimal digits."""
    text = json.dumps([METHOD_VERSION, *parts], default=_as_json)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def size_and_age(file: Location, setting: str) -> tuple[int, int]:
    """Identify a file that is too large to hash. `setting` is the one that names it."""
    if not file.exists():
        raise InputMissingError(f"There is no file {file}. Check `{setting}`.")
    return file.info().size, file.info().mtime_ns


def model_files(source: str | None) -> list[tuple[int, int]]:
    """List the size and age of the files of a pretrained model, if it is a folder."""
    files = Location(source).files() if source and is_folder(source) else {}
    return [(info.size, info.mtime_ns) for info in files.values()]


def pretrained_files(config: Config) -> list[tuple[int, int]]:
    """List the size and age of the word vectors' file, or of the files in an encoder's folder."""
    space, source = config.features.space, str(config.features.source)
    if space == "word_vectors":
        return [size_and_age(Location(source), "features.source")]
    return model_files(source) if space == "encoder" else []


def rating_scales(config: Config) -> list[tuple[str, tuple[float, float], bool]]:
    """List each rated aspect with its bounds, and whether it is a yes/no label."""
    return [(name, a.bounds, bool(a.label)) for name, a in rated(config.aspects).items()]
