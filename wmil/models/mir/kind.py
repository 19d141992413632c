"""The kind `mir`: a linear model on words and word pairs, or on sentence vectors."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from wmil.core.arrays import Arrays
from wmil.core.pooling import Head
from wmil.features.vectors import VectorFeaturiser
from wmil.features.words import WordFeaturiser
from wmil.interfaces import Corpus, Featuriser, Pretrained, Scorer, Trainer
from wmil.models.by_passage import ByPassage, as_stored
from wmil.models.mir.scorer import MirScorer
from wmil.models.mir.trainer import MirTrainer
from wmil.models.rating import Rater
from wmil.settings import ModelSpec, which_are_labels
from wmil.text.bags import TextBags
from wmil.text.vocabulary import Vocabulary

SCORER_FILE = "scorer.npz"


def new_featuriser(
    spec: ModelSpec,
    vocabulary: Vocabulary,
    reviews: int,
    pretrained: Pretrained,
    sample: Callable[[], TextBags],
) -> Featuriser:
    if spec.features.space == "words":
        words = WordFeaturiser(spec.features, vocabulary, reviews)
        # An event is told across a sentence's clauses: "We had the oysters, and I was ill".
        return words if all(which_are_labels(spec.aspects)) else ByPassage(words)
    assert not isinstance(pretrained, Path)
    return VectorFeaturiser.fit(spec.features, pretrained, sample())


def new_trainer(
    spec: ModelSpec, featuriser: Featuriser, corpus: Corpus, pretrained: Pretrained = None
) -> Trainer:
    has_words = spec.features.space == "words"
    return MirTrainer(spec.model, spec.train, featuriser.width, corpus, has_words)


def load_featuriser(spec: ModelSpec, arrays: Arrays) -> Featuriser:
    featuriser = WordFeaturiser if spec.features.space == "words" else VectorFeaturiser
    return as_stored(featuriser.from_arrays(spec.features, arrays), arrays)


def load_scorer(spec: ModelSpec, arrays: Arrays, featuriser: Featuriser) -> Scorer:
    return MirScorer.from_arrays(spec.model, arrays)


def without_ratings(spec: ModelSpec, vocabulary: Vocabulary) -> Rater:
    """Make a rater whose stars say nothing, so that polarity rests on the passages' tone."""
    featuriser = ByPassage(WordFeaturiser(spec.features, vocabulary.single_words(1), reviews=1))
    head = Head(np.full(1, 0.5), np.zeros(1), spec.model.length_exponent)
    scorer = MirScorer(np.zeros((featuriser.width, 2), np.float32), head, spec.model.attention)
    return Rater.trained(spec, featuriser, scorer)
