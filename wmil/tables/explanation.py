"""Every aspect's rating and its split over the sentences, in the user's own scale."""

from dataclasses import dataclass

import numpy as np

from wmil.core.ragged import offsets_of, owners
from wmil.models.rating import Rated, Rater
from wmil.settings import ModelSpec, primary, rated


@dataclass(frozen=True)
class Explanation:
    """One column per aspect. NaN where an aspect that has only keywords is not discussed."""

    baseline: np.ndarray
    predicted: np.ndarray  # per review
    saliency: np.ndarray  # per sentence, like the two below
    sentiment: np.ndarray
    contribution: np.ndarray


def _sources(spec: ModelSpec) -> tuple[list[int], np.ndarray, np.ndarray]:
    """Each aspect's column and bounds. One with only keywords borrows the primary aspect's."""
    aspects = spec.aspects
    names = [name if aspect.column else primary(aspects) for name, aspect in aspects.items()]
    low, high = np.transpose([aspects[name].bounds for name in names])
    return [list(rated(aspects)).index(name) for name in names], low, high


def in_own_scale(rater: Rater, values: np.ndarray) -> np.ndarray:
    """From a value from 0 to 1 for each rated aspect, to a rating for every aspect."""
    columns, low, high = _sources(rater.spec)
    return low + (high - low) * values[columns]


def explain(rater: Rater, reviews: Rated, sentence_aspects: np.ndarray) -> Explanation:
    aspects, head, pooled = rater.spec.aspects, rater.scorer.head, reviews.pooled
    columns, low, high = _sources(rater.spec)
    predicted, saliency, contribution, sentiment = (
        values[:, columns]
        for values in (
            pooled.predicted,
            pooled.saliency,
            pooled.contribution,
            head.sentiment(reviews.scores),
        )
    )
    review_of = owners(reviews.text.offsets)
    for column, aspect in enumerate(aspects.values()):
        if aspect.column:
            continue
        # It is rated as if its sentences were the whole review.
        is_own, source = sentence_aspects == column, columns[column]
        discussing, sizes = np.unique(review_of[is_own], return_counts=True)
        scores = reviews.scores.of_aspect(source, is_own)
        own = head.of_aspect(source).pool(scores, offsets_of(sizes))
        predicted[:, column] = np.nan
        predicted[discussing, column] = own.predicted[:, 0]
        saliency[is_own, column] = own.saliency[:, 0]
        contribution[is_own, column] = own.contribution[:, 0]
        for values in (saliency, sentiment, contribution):
            values[~is_own, column] = np.nan
    return Explanation(
        baseline=in_own_scale(rater, head.baseline),
        predicted=low + (high - low) * predicted,
        saliency=saliency,
        sentiment=low + (high - low) * sentiment,
        contribution=(high - low) * contribution,
    )
