"""What the stages between ingestion and a finished model share: the batches they learn from."""

import datetime as dt
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeVar

from wmil.errors import SettingsError
from wmil_jobs.config import Config
from wmil_jobs.sources import source_of
from wmil_jobs.stages.base import JobArguments, R, Result, Stage
from wmil_jobs.stages.ingest import HISTORY, UNDATED, Ingest
from wmil_jobs.stages.keys import digest, pretrained_files, rating_scales

_Earlier = TypeVar("_Earlier", bound="TrainingStage")


def in_window(config: Config, days: list[dt.date], through: dt.date) -> list[str]:
    """Name the history, and those of the days that a model of `through` learns from."""
    window = config.schedule.window_days or through.toordinal()
    names = [day.isoformat() for day in days if 0 <= (through - day).days < window]
    return [HISTORY] * bool(config.input.history) + names


def training_batches(config: Config, through: dt.date | None) -> tuple[Ingest, ...]:
    """List the batches that a model learns from, oldest first."""
    if not config.input.is_dated:
        return (Ingest.of(config, UNDATED),)
    assert through
    names = in_window(config, source_of(config).days(), through)
    return tuple(Ingest.of(config, name) for name in names)


@dataclass(frozen=True)
class TrainingStage(Stage[R]):
    """A stage on the way to a model. Subclasses give `name`, `result_type`, `key` and `uses`."""

    through: dt.date | None = None  # the last day of training data, in a dated run

    @classmethod
    def from_arguments(cls, config: Config, given: JobArguments) -> Self:
        if config.input.is_dated and not given.through:
            raise SettingsError("Dated input needs --through, the last day to train on.")
        return cls(config, given.through)

    @property
    def arguments(self) -> list[str]:
        return [f"--through={self.through}"] if self.through else []

    @cached_property
    def batches(self) -> tuple[Ingest, ...]:
        return training_batches(self.config, self.through)

    @property
    def uses(self) -> tuple[Stage, ...]:
        """The earlier training stages whose output the job reads."""
        return ()

    @property
    def inputs(self) -> tuple[Stage, ...]:
        reviews = (self.earlier(Gather),) if len(self.batches) > 1 else self.batches
        return (*reviews, *self.uses)

    def reading(self, batches: tuple[Ingest, ...]) -> Self:
        """Give this stage its batches, so that it need not list the input again."""
        self.__dict__["batches"] = batches
        return self

    def earlier(self, kind: type[_Earlier]) -> _Earlier:
        """Make another stage of the same training."""
        return kind(self.config, self.through).reading(self.batches)


class GatherResult(Result):
    parts: int  # the number of key ranges that the reviews are filed in
    reviews: int  # an edited review counts once


class Gather(TrainingStage[GatherResult]):
    """Files the latest version of each review of several batches by key, like a single batch.

    Without it, each task of each training job would open every day's file.
    """

    name = "gather"
    result_type = GatherResult

    @property
    def inputs(self) -> tuple[Stage, ...]:
        return self.batches

    @cached_property
    def key(self) -> str:
        contents = [batch.result.digest for batch in self.batches]
        vectors = self.config.features.vector_column, pretrained_files(self.config)
        return digest(contents, rating_scales(self.config), vectors)
