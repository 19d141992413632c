"""The stage `features`: the rated reviews as blocks of features and targets."""

from functools import cached_property
from typing import Literal

from wmil_jobs.stages.base import Result, Stage
from wmil_jobs.stages.keys import digest, model_files, pretrained_files, rating_scales
from wmil_jobs.stages.training import TrainingStage
from wmil_jobs.stages.vocabulary import CountTerms
from wmil_jobs.store.storage import Location

Use = Literal["training", "validation"]


class FeaturesResult(Result):
    width: int  # the number of features
    shards: int
    validation_share: float
    means: list[float]  # of the training targets, per rated aspect
    variance: float  # of the training targets, averaged over the aspects
    training: list[int]  # the number of reviews in each slice's block
    validation: list[int]


class Featurise(TrainingStage[FeaturesResult]):
    """Turns the rated reviews into features, and sets some of them aside for validation."""

    name = "features"
    result_type = FeaturesResult

    @cached_property
    def vocabulary(self) -> CountTerms:
        return self.earlier(CountTerms)

    @property
    def uses(self) -> tuple[Stage, ...]:
        return (self.vocabulary,)

    @cached_property
    def key(self) -> str:
        config = self.config
        split = config.train.partitions, config.train.validation_share
        form = config.features, config.model.traits.reads_sequences, pretrained_files(config)
        encoder = config.model.pretrained
        extra = [encoder, model_files(encoder)] if encoder else []
        return digest(self.vocabulary.key, form, rating_scales(config), split, *extra)

    @property
    def featuriser_file(self) -> Location:
        return self.folder / "featuriser.npz"
