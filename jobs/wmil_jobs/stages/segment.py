"""The stage `segment`: the segmenter, which gives sentences their aspects, and the whole model."""

import hashlib
from functools import cached_property

from wmil.errors import DataError, InputMissingError
from wmil.settings import has_ratings
from wmil.tables.labels import RandomLabels
from wmil_jobs.sources.files import find_files
from wmil_jobs.stages.base import Result, Stage
from wmil_jobs.stages.keys import digest, model_files
from wmil_jobs.stages.train import Train, TrainResult
from wmil_jobs.stages.training import TrainingStage
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.ledger import Ledger
from wmil_jobs.store.storage import Location


class AspectProfile(Result):
    share: float  # of the sampled sentences
    words: list[str]  # those most typical of the aspect


class LabelFit(Result):
    """What learning from sentence labels gave. Without labels, every field is None."""

    labelled_reviews: int | None = None
    l2: float | None = None
    accuracy: float | None = None  # in cross-validation


class SegmentationReport(LabelFit):
    method: str
    warnings: list[str]
    aspects: dict[str, AspectProfile] | None = None


class PolarityFit(Result):
    """The macro-F1 on the user's labelled sentences: without them, and in cross-validation."""

    sentences: int
    before: float
    after: float


class SegmentResult(TrainResult):
    """The segmenter's report, and a copy of the training's, whose folder `wmil clean` removes."""

    segmentation: SegmentationReport
    polarity: PolarityFit | None = None
    random_labels: RandomLabels | None = None
    trained_slices: int  # the number of key ranges that the folder `trained` is filed in


class Segment(TrainingStage[SegmentResult]):
    """Learns the segmenter and assembles the model, whose id is this stage's key."""

    name = "segment"
    result_type = SegmentResult

    @cached_property
    def training(self) -> Train:
        return self.earlier(Train)

    @property
    def uses(self) -> tuple[Stage, ...]:
        features = self.training.features
        if not has_ratings(self.config.aspects):
            return (features.vocabulary,)
        return self.training, features, features.vocabulary

    def _files(self, path: str | None, setting: str) -> list[Location]:
        files = find_files(path, self.config.output.path) if path else []
        if path and not files:
            raise InputMissingError(f"There is no file {path}. Check `{setting}`.")
        return [file.location for file in files]

    @cached_property
    def label_files(self) -> list[Location]:
        return self._files(self.config.segment.labels, "segment.labels")

    @cached_property
    def topic_label_files(self) -> list[Location]:
        return self._files(self.config.codebook.labels, "codebook.labels")

    @cached_property
    def recipe(self) -> str:
        """A hash of the reviews and the settings that the model is made from."""
        config, spec = self.config, self.config.spec
        labels, topic_labels = (
            [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]
            for files in (self.label_files, self.topic_label_files)
        )
        keywords = {name: aspect.keywords for name, aspect in spec.aspects.items()}
        optional: dict[str, object] = {
            "encoder": config.encoder and [config.encoder, model_files(config.encoder)],
            "aspects": {name: a.description for name, a in spec.aspects.items() if a.description},
            "described": {key: t.definition for key, t in config.topics.items() if t.definition},
            "labels": topic_labels
            and [topic_labels, [key for key, topic in config.topics.items() if topic.merge]],
        }
        used = [part for part in optional.items() if part[1]]
        return digest(self.training.key, keywords, spec.text, spec.segment, labels, *used)

    @cached_property
    def _lineage(self) -> tuple[str, str | None]:
        ledger = Ledger.read(Warehouse.of(self.config))
        for entry in ledger.entries:
            if self.recipe == (entry.recipe or entry.model_id):
                return entry.model_id, entry.predecessor
        return digest(
            self.recipe, ledger.current
        ) if ledger.current else self.recipe, ledger.current

    @property
    def predecessor(self) -> str | None:
        """The model whose topic ids this one takes over: the one that served when it was new."""
        return self._lineage[1]

    @property
    def key(self) -> str:
        """The model's id. A recipe that the ledger knows keeps the id that it has there."""
        return self._lineage[0]

    def check_early(self) -> None:
        # Imported late, since a run with nothing to do needs neither.
        from wmil_jobs.sources.labels import MIN_POLARITIES, read_labels, read_polarities
        from wmil_jobs.sources.pretrained import check_pretrained
        from wmil_jobs.sources.topic_labels import read_topic_labels

        config = self.config
        config.model.traits.require_installed()
        if self.label_files:
            has_polarities = read_polarities(self.label_files, required=False)
            if not (read_labels(self.label_files, list(config.aspects)) or has_polarities):
                raise DataError(
                    f"{self.label_files[0]} has no labelled sentence. Fill in `labels`, or "
                    f"`polarity` for at least {MIN_POLARITIES}, or remove `segment.labels`."
                )
        if self.topic_label_files:
            read_topic_labels(self.topic_label_files)
        check_pretrained(config)
        if not self.batches:
            raise InputMissingError(
                f"There is nothing to train on: {config.input.address} has nothing for the days "
                f"up to {self.through}. Check `[input]`, or name a back catalogue in "
                "`input.history`."
            )

    @property
    def folder(self) -> Location:
        return Warehouse.of(self.config).models / self.key
