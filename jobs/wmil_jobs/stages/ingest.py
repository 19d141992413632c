"""The stage `ingest`: one batch of raw input becomes bags and rejects."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from wmil.settings import rated
from wmil_jobs.config import Config
from wmil_jobs.sources import Source, source_of
from wmil_jobs.sources.files import path_on
from wmil_jobs.sources.source import HARMLESS, Part
from wmil_jobs.stages.base import JobArguments, Result, Stage
from wmil_jobs.stages.keys import digest, hashed_settings, pretrained_files
from wmil_jobs.store.layout import Manifest

UNDATED, HISTORY = "all", "history"  # the batches that are not named by a date


def day_of(batch: str) -> dt.date | None:
    """Return the date that a batch is named after, if it is."""
    try:
        day = dt.date.fromisoformat(batch)
    except ValueError:
        return None
    return day if day.isoformat() == batch else None


def is_scheduled(config: Config, batch: str) -> bool:
    """Tell whether `wmil run` writes this batch, as opposed to `wmil score`."""
    if not config.input.is_dated:
        return batch == UNDATED
    return bool(day_of(batch) or (batch == HISTORY and config.input.history))


def was_scheduled(batch: str, manifest: Manifest) -> bool:
    """Tell whether `wmil run` wrote a published batch. In format 1, only its name tells."""
    return bool(manifest.get("is_scheduled", day_of(batch) or batch in {HISTORY, UNDATED}))


class IngestResult(Result):
    parts: int  # the number of key ranges that the bags are filed in
    reviews: int
    sentences: int
    rated_reviews: int
    digest: str  # of all the content
    training_digest: str  # of the content that a model learns from
    ratings: dict[str, int]  # by aspect
    rejects: dict[str, int]  # by reason


@dataclass(frozen=True)
class Ingest(Stage[IngestResult]):
    """Reads, cleans and splits the reviews of one batch.

    Later stages depend on the result's digests, so touching a file repeats this stage alone.
    """

    name = "ingest"
    result_type = IngestResult

    batch: str
    path: str

    @classmethod
    def of(cls, config: Config, batch: str, path: str | None = None) -> Self:
        """Return a batch's stage. `path` defaults to the configured input for that batch."""
        if not path and batch == HISTORY:
            path = config.input.history
        elif not path and batch != UNDATED:
            path = path_on(config.input.address, dt.date.fromisoformat(batch))
        return cls(config, batch, path or config.input.address)

    @classmethod
    def from_arguments(cls, config: Config, given: JobArguments) -> Self:
        return cls.of(config, given.batch, given.input)

    @property
    def arguments(self) -> list[str]:
        return [f"--batch={self.batch}", f"--input={self.path}"]

    @property
    def batch_name(self) -> str:
        return self.batch

    @cached_property
    def key(self) -> str:
        elsewhere = {"path", "table", "where", "history", "max_reject_share"}
        reading = hashed_settings(self.config.input, elsewhere)
        columns = {
            name: (a.rating, a.label, a.bounds) for name, a in rated(self.config.aspects).items()
        }
        column = self.config.features.vector_column
        vectors = column and (column, pretrained_files(self.config))
        return digest(self.source.version(), reading, columns, self.is_for_training, vectors)

    @cached_property
    def source(self) -> Source:
        return source_of(self.config, self.path)

    @property
    def is_for_training(self) -> bool:
        """Whether the batch must hold rated reviews. A single day may be empty or unrated."""
        given = self.config.input
        return (self.batch, self.path) in {(UNDATED, given.address), (HISTORY, given.history)}

    @property
    def is_scheduled(self) -> bool:
        """Whether this is the configured input, as opposed to some that `wmil score` was given."""
        config, batch = self.config, self.batch
        return is_scheduled(config, batch) and self.path == Ingest.of(config, batch).path

    @property
    def id_prefix(self) -> str:
        """The start of every id, which makes the same id or words on two days two reviews."""
        given = self.config.input
        may_repeat = bool(given.id or given.date) if given.overlap is None else given.overlap
        return f"{self.batch}-" if given.is_dated and not may_repeat else ""

    def _all_input(self) -> Iterator[Part]:
        """Yield the parts of all the configured input, roughly the newest first."""
        for address in filter(None, (self.config.input.address, self.config.input.history)):
            yield from reversed(source_of(self.config, address).parts())

    def check_settings(self) -> None:
        if self.config.features.space == "encoder":
            # Imported late, here and below, since most runs need not wait for it.
            from wmil_jobs.sources.pretrained import fetch_encoder

            fetch_encoder(str(self.config.features.source), "features.source")
        self.config.model.traits.require_installed()

    def check_input(self) -> None:
        from wmil_jobs.sources.records.columns import Columns

        self.source.check()
        columns = Columns.of(self.config, self.is_for_training)
        columns.check(self.source.parts(), self._all_input())

    def fault(self) -> str | None:
        rejects, limit = self.result.rejects, self.config.input.max_reject_share
        records = self.result.reviews + sum(rejects.values())
        faulty = sum(count for reason, count in rejects.items() if reason not in HARMLESS)
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in rejects.items())
        if faulty > limit * records:
            return (
                f"Too many of the {records:,} records in {self.path} were rejected: {reasons}. "
                f"Nothing was published. They are in {self.folder / 'rejects'}. Correct the input "
                "or the settings (`scale`, `input.not_rated`, `input.rating_words`, "
                f"`input.date_format`, `input.id`), or "
                f"raise `input.max_reject_share` from {limit:g}."
            )
        if self.is_for_training and not self.result.reviews:
            return f"{self.path} holds no reviews ({reasons or 'no records'}). Check `input.text`."
        return None
