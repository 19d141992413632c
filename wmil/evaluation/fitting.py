"""Train a rating model in this process, from text."""

from functools import partial

from wmil.core.bags import Block
from wmil.interfaces import Featuriser, Pretrained
from wmil.models.rating import Rater
from wmil.settings import ModelSpec, which_are_labels
from wmil.text.bags import TextBags
from wmil.text.vocabulary import Vocabulary, commonest, count_terms
from wmil.training import in_process


def vocabulary_of(spec: ModelSpec, text: TextBags, ngrams: int) -> Vocabulary:
    """Choose the terms of up to `ngrams` words that the settings would keep for these reviews."""
    counts, features = count_terms(text.tokens, text.offsets, ngrams), spec.features
    return Vocabulary(commonest(counts, features.min_reviews_among(len(text)), features.max_terms))


def fit_featuriser(spec: ModelSpec, text: TextBags, pretrained: Pretrained = None) -> Featuriser:
    """Make the configured kind's featuriser, with a vocabulary from these reviews."""
    terms = vocabulary_of(spec, text, spec.features.ngrams)
    return spec.model.traits.load().new_featuriser(spec, terms, len(text), pretrained, lambda: text)


def fit_rater(
    spec: ModelSpec, featuriser: Featuriser, data: Block, pretrained: Pretrained = None
) -> Rater:
    """Train the configured kind on featurised reviews, holding some out for validation."""
    new_trainer = partial(
        spec.model.traits.load().new_trainer, spec, featuriser, pretrained=pretrained
    )
    scorer, _ = in_process.split_and_fit(
        new_trainer,
        spec.train,
        data,
        which_are_labels(spec.aspects),
        spec.model.traits.is_fine_tuned,
    )
    return Rater.trained(spec, featuriser, scorer)
