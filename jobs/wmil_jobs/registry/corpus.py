"""`_meta/corpus.json`: whose warehouse this is, so that another corpus does not replace its tables.

Paths are relative to the warehouse, so the folder that holds both may be moved.
"""

import os
from contextlib import suppress
from typing import Self

import numpy as np
from pydantic import BaseModel

from wmil.errors import SettingsError, WmilError
from wmil.settings import rated
from wmil_jobs.config import Config, load_config
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.sources import source_of
from wmil_jobs.store.layout import Warehouse, read_manifest
from wmil_jobs.store.storage import Location, locate

COMPARED_REVIEWS = 50_000


def _from_root(config: Config, address: str) -> str:
    is_local = address.startswith("/") and Location(config.output.path).is_local
    return os.path.relpath(address, config.output.path) if is_local else address


class Corpus(BaseModel):
    """The settings file that last wrote to the warehouse, and what it read."""

    settings: str
    input: tuple[str, str | None, tuple[str, ...]]  # the address, `where` and the text columns
    columns: list[str | None]

    @classmethod
    def of(cls, config: Config, settings_file: Location) -> Self:
        given, ratings = config.input, (a.column for a in rated(config.aspects).values())
        return cls(
            settings=_from_root(config, settings_file.uri),
            input=(_from_root(config, given.address), given.where, given.text),
            columns=[*given.text, given.id, given.item, given.date, next(ratings)],
        )


def _file(config: Config) -> Location:
    return Warehouse.of(config).meta / "corpus.json"


def _other_owner(config: Config, file: Location, recorded: Corpus | None) -> Location | None:
    """Find other settings that fill this warehouse from other input. They may have been renamed."""
    candidates = [other for other in file.parent.children() if other.name.endswith(".toml")]
    candidates += [locate(recorded.settings, config.output.path)] if recorded else []
    for other in candidates:
        with suppress(WmilError, OSError):  # it is gone, or is no settings file of wmil's
            theirs = load_config(other.uri)
            is_other_input = Corpus.of(theirs, other).input != Corpus.of(config, file).input
            if theirs.output.path == config.output.path and is_other_input:
                return other
    return None


def _holds_the_published_reviews(config: Config, snapshot: Snapshot) -> bool:
    """Tell whether the input repeats most of the published reviews, as a later export does."""
    # These are slow to import, and are seldom needed.
    from wmil_jobs.sources.records.cleaning import Cleaner
    from wmil_jobs.sources.records.columns import Columns
    from wmil_jobs.store.bags import key_of
    from wmil_jobs.store.parquet_files import read_in_pieces

    columns, read = Columns.of(config, needs_ratings=False), [np.zeros(0, np.int64)]
    parts = source_of(config).parts()
    for table in (t for part in parts for t in Cleaner(config, columns, part).candidates()):
        read.append(key_of(table["text"]).to_numpy())
        if sum(map(len, read)) >= COMPARED_REVIEWS:
            break
    texts, shared = np.concatenate(read), 0
    for file in (file for batch in snapshot.counted for file in batch.files["reviews"]):
        for reviews in read_in_pieces(file, ["text"]):
            shared += int(np.isin(key_of(reviews["text"]), texts).sum())
    published = sum(batch.result.reviews for batch in snapshot.counted)
    return 2 * shared >= min(published, COMPARED_REVIEWS)


def require_same_corpus(config: Config, settings_file: str) -> None:
    """Refuse settings that would put another corpus in place of the warehouse's own.

    The corpus is the same if its input is. Other input is a later export if it has the same columns
    and no other settings file still fills the warehouse, or else if it holds the same reviews.
    """
    file, stored = locate(settings_file), read_manifest(_file(config))
    own, recorded = Corpus.of(config, file), Corpus.model_validate(stored) if stored else None
    if recorded and recorded.input == own.input:
        return
    is_same_file = recorded and recorded.settings == own.settings
    owner = None if is_same_file else _other_owner(config, file, recorded)
    is_alike = not recorded or recorded.columns == own.columns or recorded.input[0] == own.input[0]
    if is_alike and not owner:
        return
    snapshot = Snapshot.of(Warehouse.of(config))
    if snapshot.counted and not _holds_the_published_reviews(config, snapshot):
        if_the_same = (
            f"change the input in {owner} instead, or remove that file"
            if owner
            else f"delete {_file(config)} and run again"
        )
        raise SettingsError(
            f"{config.output.path} holds another corpus than {config.input.address}, whose tables "
            f"would be replaced. Give {file.name} a warehouse of its own, with [output] path = "
            f'"another-folder". If it is the same corpus, {if_the_same}.'
        )


def claim(config: Config, settings_file: str) -> None:
    """Note that the warehouse is these settings', unless it is not. The caller holds the lock."""
    own = Corpus.of(config, locate(settings_file)).model_dump(mode="json")
    if read_manifest(_file(config)) != own:
        require_same_corpus(config, settings_file)
        _file(config).write_json(own)
