"""Hash settings and inputs into the key that names a stage's folder."""

import hashlib
import json
from collections.abc import Container

from wmil.errors import InputMissingError
from wmil.settings import KEYED_IF_SET, Section, rated
from wmil_jobs.config import Config
from wmil_jobs.sources.hub import is_folder
from wmil_jobs.store.storage import Location

METHOD_VERSION = 1  # raised by a release that computes different results from the same settings


def hashed_settings(section: Section, without: Container[str] = ()) -> dict[str, object]:
    """Choose the settings of a section that go into a key."""
    fields = type(section).model_fields
    always = [name for name, field in fields.items() if KEYED_IF_SET not in field.metadata]
    changed = sorted(section.model_dump(exclude_defaults=True))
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
