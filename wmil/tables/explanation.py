"""Every aspect's rating and its split over the sentences, in the user's own scale."""

from dataclasses import dataclass

import numpy as np

from wmil.core.ragged import group_sums, offsets_of, owners
from wmil.models.rating import Rated, RatedPassages, Rater
from wmil.segment.segmenters import Segmentation
from wmil.settings import ModelSpec, has_ratings, primary, rated

LEAST_WEIGHT = 0.05  # of a passage without any opinion, in the rating of an aspect it mentions


@dataclass(frozen=True)
class Explanation:
    """One column per aspect. NaN where an aspect that has only keywords is not discussed.

    A model with no ratings has NaN throughout.
    """

    baseline: np.ndarray
    predicted: np.ndarray  # per review
    saliency: np.ndarray  # per sentence, like the two below
    sentiment: np.ndarray
    contribution: np.ndarray


def sources(spec: ModelSpec) -> tuple[list[int], np.ndarray, np.ndarray]:
    """Return each aspect's column and bounds. One with only keywords has the primary aspect's."""
    aspects = spec.aspects
    names = [name if aspect.column else primary(aspects) for name, aspect in aspects.items()]
    low, high = np.transpose([aspects[name].bounds for name in names])
    return [list(rated(aspects)).index(name) for name in names], low, high


def in_own_scale(rater: Rater, values: np.ndarray) -> np.ndarray:
    """Turn a value from 0 to 1 for each rated aspect into a rating for every aspect."""
    columns, low, high = sources(rater.spec)
    return low + (high - low) * values[columns]


def judge(
    rater: Rater, reviews: Rated, segmentation: Segmentation
) -> tuple[np.ndarray, np.ndarray]:
    """Return the polarity of the sentences and of the passages, each by its own aspect's rating."""
    passages, primary_column = reviews.passages, rater.primary_column
    if not passages:
        return reviews.polarity, reviews.polarity
    has_rating = [bool(aspect.rating) for aspect in rater.spec.aspects.values()]
    columns = np.append(
        np.where(has_rating, sources(rater.spec)[0], primary_column), primary_column
    )
    aspects = segmentation.passage_aspects(passages.offsets)
    polarity = passages.opinions.polarity
    return polarity(columns[aspects], passages.offsets), polarity(columns[aspects])


def _by_polarity(passages: RatedPassages, is_mention: np.ndarray) -> Explanation:
    """Rate an aspect from 0 to 1 by the polarity of the passages that mention it.

    Strong opinions weigh most. The result has rows only for the reviews and sentences concerned.
    """
    rows = np.flatnonzero(is_mention)
    by_review, by_sentence = (
        offsets_of(np.unique(owners(offsets)[rows], return_counts=True)[1])
        for offsets in (passages.text.offsets, passages.offsets)
    )
    polarity = passages.polarity[rows].astype(np.float64)
    weights = np.abs(polarity) + LEAST_WEIGHT
    weights /= group_sums(weights, by_review)[owners(by_review)]
    saliency, contribution = (group_sums(v, by_sentence) for v in (weights, weights * polarity / 2))
    predicted = 0.5 + group_sums(weights * polarity / 2, by_review)
    return Explanation(
        np.array(0.5), predicted, saliency, 0.5 + contribution / saliency, contribution
    )


def _as_whole_reviews(rater: Rater, reviews: Rated, is_own: np.ndarray) -> Explanation:
    """Rate an aspect as if its sentences were the whole review, for a rater without a rule."""
    column = rater.primary_column
    head, scores = rater.head.of_aspect(column), reviews.scores.of_aspect(column, is_own)
    _, sizes = np.unique(owners(reviews.text.offsets)[is_own], return_counts=True)
    own = head.pool(scores, offsets_of(sizes))
    parts = own.predicted, own.saliency, head.sentiment(scores), own.contribution
    return Explanation(head.baseline[0], *(values[:, 0] for values in parts))


def explain(rater: Rater, reviews: Rated, segmentation: Segmentation) -> Explanation:
    columns, low, high = sources(rater.spec)
    pooled, baseline = reviews.pooled, rater.head.baseline[columns]
    predicted, saliency, sentiment, contribution = (
        values[:, columns]
        for values in (pooled.predicted, pooled.saliency, reviews.sentiment, pooled.contribution)
    )
    if not has_ratings(rater.spec.aspects):
        parts = baseline, predicted, saliency, sentiment, contribution
        return Explanation(*(np.full_like(values, np.nan) for values in parts))
    for column, aspect in enumerate(rater.spec.aspects.values()):
        if aspect.column:
            continue
        if reviews.passages and segmentation.passages:
            is_mention = segmentation.passages.mentions[:, column]
            is_own = np.maximum.reduceat(is_mention, reviews.passages.offsets[:-1])
            own = _by_polarity(reviews.passages, is_mention)
        else:
            is_own = segmentation.aspects == column
            own = _as_whole_reviews(rater, reviews, is_own)
        baseline[column] = own.baseline
        is_discussed = np.maximum.reduceat(is_own, reviews.text.offsets[:-1])
        for values, rows, found in (
            (predicted, is_discussed, own.predicted),
            (saliency, is_own, own.saliency),
            (sentiment, is_own, own.sentiment),
            (contribution, is_own, own.contribution),
        ):
            values[:, column] = np.nan
            values[rows, column] = found
    return Explanation(
        baseline=low + (high - low) * baseline,
        predicted=low + (high - low) * predicted,
        saliency=saliency,
        sentiment=low + (high - low) * sentiment,
        contribution=(high - low) * contribution,
    )
