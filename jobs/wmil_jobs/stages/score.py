"""The stage `score`: a model applied to one batch, as tables that are ready to be published."""

import json
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Self

from wmil.errors import FormatError, SettingsError
from wmil_jobs.config import Config
from wmil_jobs.stages.base import JobArguments, Result, Stage
from wmil_jobs.stages.ingest import Ingest
from wmil_jobs.stages.keys import digest
from wmil_jobs.stages.segment import Segment
from wmil_jobs.stages.train import RatingError
from wmil_jobs.store.layout import Manifest, read_manifest
from wmil_jobs.store.storage import Location


class ScoreResult(Result):
    reviews: int
    sentences: int
    rejects: dict[str, int]  # by reason
    summaries: int
    items: int
    # Errors on rated reviews that the model did not train on. Languages have the primary aspect's.
    errors_by_aspect: dict[str, RatingError]
    errors_by_language: dict[str, RatingError]
    mentions: int = 0
    complaints: int = 0  # passages, if the model has topics
    complaints_without_topic: int = 0
    topic_warnings: tuple[str, ...] = ()
    scoring_id: str | None = None

    @classmethod
    def published_in(cls, manifest: dict[str, object]) -> Self:
        """Take the result from the manifest of a published batch."""
        return cls.model_validate(manifest["stats"])


@dataclass(frozen=True)
class Score(Stage[ScoreResult]):
    """Applies one model to one ingested batch."""

    name = "score"
    result_type = ScoreResult

    ingest: Ingest
    model: Location  # a folder in `_meta/models`, which has the subfolder `model`
    in_findings: bool = False  # for a batch of `wmil score`; only publishing looks at it

    @classmethod
    def from_arguments(cls, config: Config, given: JobArguments) -> Self:
        if config.input.is_dated and not given.model:
            raise SettingsError("Dated input needs --model, a folder in <output>/_meta/models.")
        ingest = Ingest.from_arguments(config, given)
        ingest.require_done()
        if given.model:
            return cls(config, ingest, given.model)
        trained = Segment(config)
        trained.require_done()
        return cls(config, ingest, trained.folder)

    @property
    def arguments(self) -> list[str]:
        return [*self.ingest.arguments, f"--model={self.model}"]

    @property
    def batch_name(self) -> str:
        return self.ingest.batch

    @property
    def batches(self) -> tuple[Ingest, ...]:
        return (self.ingest,)

    @cached_property
    def _card(self) -> Manifest:
        card = read_manifest(self.model / "model/model.json")
        if not card:
            raise FormatError(f"The model in {self.model} is damaged. `wmil run` rebuilds it.")
        return card

    @cached_property
    def model_id(self) -> str:
        return str(self._card["model_id"])

    @property
    def provenance(self) -> dict[str, str]:
        """The row of the table `provenance`: all that decides a review's results beside itself."""
        config = self.config
        settings = config.model_dump(mode="json", include={"summaries", "topics"})
        settings["input"] = config.input.model_dump(include={"language", "unit", "remove"})
        return {
            "scoring_id": digest(self.model_id, self._card.get("topics"), settings),
            "settings": json.dumps(settings, ensure_ascii=False),
            "wmil_version": version("wmil"),
            "model_id": self.model_id,
        }

    @cached_property
    def key(self) -> str:
        config = self.config
        parts = self.ingest.result.digest, self.model_id, config.summaries, config.input.kept
        # A model that is made again has its old id, but may have other topics.
        return digest(*parts, *filter(None, [self._card.get("topics"), config.topics]))
