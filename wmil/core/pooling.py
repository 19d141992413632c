"""From what a model says of each sentence to a review's prediction, and back to each sentence."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy.special import expit

from wmil.core.ragged import group_sums, owners

TYPICAL_SENTENCES = 8


@dataclass(frozen=True)
class SentenceScores:
    """What a model says of each sentence (a row) for each aspect (a column)."""

    attention: np.ndarray  # the logarithm of the weight, before a review's weights sum to 1
    opinion: np.ndarray  # in log-odds, 0 for the baseline
    # One number a row, P(positive) − P(negative), from a network that a labeller has taught.
    tone: np.ndarray | None = None

    @property
    def evidence(self) -> np.ndarray:
        """The opinion, gated by the attention before that is normalised over a review."""
        return expit(self.attention) * self.opinion

    def merged(self, offsets: np.ndarray) -> "SentenceScores":
        """Make one row of each group of rows, with their total weight and their mean opinion."""
        peak = np.maximum.reduceat(self.attention, offsets[:-1], axis=0)
        weights = np.exp(self.attention - peak[owners(offsets)])
        total, opinions = (
            np.add.reduceat(terms, offsets[:-1], axis=0)
            for terms in (weights, weights * self.opinion)
        )
        return SentenceScores(peak + np.log(total), opinions / total)

    def take(self, rows: np.ndarray) -> "SentenceScores":
        return SentenceScores(self.attention[rows], self.opinion[rows])

    def of_aspect(self, column: int, rows: np.ndarray | slice = slice(None)) -> "SentenceScores":
        return SentenceScores(self.attention[rows, column, None], self.opinion[rows, column, None])


@dataclass(frozen=True)
class Pooled:
    predicted: np.ndarray  # per review
    saliency: np.ndarray  # per sentence
    contribution: np.ndarray  # per sentence; baseline + a review's sum = predicted

    def summed(self, offsets: np.ndarray) -> "Pooled":
        """Make one row of each group of rows, such as the passages of a sentence."""
        parts = (group_sums(values, offsets) for values in (self.saliency, self.contribution))
        return Pooled(self.predicted, *parts)


def _saliency(attention: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Normalise the attention over each review: ψ = softmax(attention), Eq. 8."""
    review = owners(offsets)
    peak = np.maximum.reduceat(attention, offsets[:-1], axis=0)
    weights = np.exp(attention - peak[review], dtype=np.float64)
    return weights / group_sums(weights, offsets)[review]


@dataclass(frozen=True)
class Head:
    """Pools a review's sentences into its predicted rating, from 0 to 1.

    ŷ = σ(bias + (n / 8)^γ · Σ ψ_j · opinion_j), so that more sentences are more evidence.
    """

    mean: np.ndarray  # per aspect: of the training targets
    bias: np.ndarray
    length_exponent: float  # γ

    # Not symmetric: 0 is the average review, and that is a favourable one.
    neutral_polarity: ClassVar[tuple[float, float]] = (-0.25, 0.1)

    @property
    def baseline(self) -> np.ndarray:
        return expit(self.bias)

    def of_aspect(self, column: int) -> Self:
        return replace(self, mean=self.mean[[column]], bias=self.bias[[column]])

    def gain(self, sentences: np.ndarray | int) -> np.ndarray:
        return np.power(sentences / TYPICAL_SENTENCES, self.length_exponent)

    def sentiment(self, scores: SentenceScores, passages: np.ndarray | int = 1) -> np.ndarray:
        """Predict the rating that each sentence would get if it were a whole review."""
        return expit(self.bias + self.gain(passages) * scores.opinion)

    def polarity(self, scores: SentenceScores) -> np.ndarray:
        """Gate each opinion by its raw attention, so that the review's length plays no part."""
        return np.tanh(scores.evidence / 2)

    def pool(self, scores: SentenceScores, offsets: np.ndarray) -> Pooled:
        """Predict each review's rating and split it over the sentences. No review may be empty."""
        review, saliency = owners(offsets), _saliency(scores.attention, offsets)
        evidence = saliency * scores.opinion * self.gain(np.diff(offsets))[review, None]
        shift = group_sums(evidence, offsets)
        predicted = expit(self.bias + shift)
        # The link's secant turns log-odds into parts of the rating; at no shift, its slope.
        slope = np.broadcast_to(self.baseline * (1 - self.baseline), shift.shape).copy()
        secant = np.divide(predicted - self.baseline, shift, out=slope, where=abs(shift) > 1e-7)
        return Pooled(predicted, saliency, evidence * secant[review])


@dataclass(frozen=True)
class AveragingHead(Head):
    """HSAN's head: ŷ = Σ ψ_j · σ(bias + opinion_j), the mean of the sentences' own predictions."""

    length_exponent: float = 0.0

    neutral_polarity = (0.0, 0.12)

    def polarity(self, scores: SentenceScores) -> np.ndarray:
        """Place each sentence on the scale from −1 to 1, and gate it softly by its attention."""
        return np.cbrt(expit(scores.attention)) * (2 * self.sentiment(scores) - 1)

    def pool(self, scores: SentenceScores, offsets: np.ndarray) -> Pooled:
        saliency = _saliency(scores.attention, offsets)
        contribution = saliency * (self.sentiment(scores) - self.baseline)
        return Pooled(self.baseline + group_sums(contribution, offsets), saliency, contribution)
