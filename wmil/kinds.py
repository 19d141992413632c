"""The featuriser, trainer and scorer that a model's settings call for."""

from wmil.averaging import Corpus
from wmil.features import WordFeaturiser
from wmil.interfaces import Arrays, Featuriser, Scorer, Trainer
from wmil.mir.scorer import MirScorer
from wmil.mir.trainer import MirTrainer
from wmil.settings import ModelSpec
from wmil.text.vocabulary import Vocabulary


def new_featuriser(spec: ModelSpec, vocabulary: Vocabulary, reviews: int) -> Featuriser:
    return WordFeaturiser(spec.features, vocabulary, reviews)


def new_trainer(spec: ModelSpec, width: int, corpus: Corpus) -> Trainer:
    return MirTrainer(spec.model, spec.train, width, corpus)


def load_featuriser(spec: ModelSpec, arrays: Arrays) -> Featuriser:
    return WordFeaturiser.from_arrays(spec.features, arrays)


def load_scorer(spec: ModelSpec, arrays: Arrays) -> Scorer:
    return MirScorer.from_arrays(spec.model, arrays)
