"""The featuriser, trainer and scorer that a model's settings call for."""

from collections.abc import Callable

from wmil.averaging import Corpus
from wmil.bags import TextBags
from wmil.features import WordFeaturiser
from wmil.interfaces import Arrays, Featuriser, Scorer, Trainer
from wmil.mir.scorer import MirScorer
from wmil.mir.trainer import MirTrainer
from wmil.settings import ModelSpec
from wmil.text.vocabulary import Vocabulary
from wmil.vectors.featuriser import Embedder, VectorFeaturiser


def new_featuriser(
    spec: ModelSpec,
    vocabulary: Vocabulary,
    reviews: int,
    embedder: Embedder,
    sample: Callable[[], TextBags],
) -> Featuriser:
    if spec.features.space == "words":
        return WordFeaturiser(spec.features, vocabulary, reviews)
    return VectorFeaturiser.fit(spec.features, embedder, sample())


def new_trainer(spec: ModelSpec, width: int, corpus: Corpus) -> Trainer:
    return MirTrainer(spec.model, spec.train, width, corpus)


def load_featuriser(spec: ModelSpec, arrays: Arrays) -> Featuriser:
    kind = WordFeaturiser if spec.features.space == "words" else VectorFeaturiser
    return kind.from_arrays(spec.features, arrays)


def load_scorer(spec: ModelSpec, arrays: Arrays) -> Scorer:
    return MirScorer.from_arrays(spec.model, arrays)
