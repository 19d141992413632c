"""From what a model says of each sentence to a review's prediction, and back to each sentence."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy.special import expit

from wmil.core.rows import max_rows, repeat_rows, sum_rows

TYPICAL_SENTENCES = 8


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    """Compute `expit` in single precision, in which NumPy takes many exponentials at once."""
    return 1 / (1 + np.exp(np.minimum(-log_odds, 80, dtype=np.float32)))


def _softmax(attention: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return ψ = softmax(attention) over each group (Eq. 8), and log Σ exp(attention)."""
    peak = max_rows(attention, offsets)
    weights = np.exp(attention - repeat_rows(peak, offsets), dtype=np.float32)
    total = sum_rows(weights, offsets)
    return weights / repeat_rows(total, offsets), peak + np.log(total)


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
        return sigmoid(self.attention) * self.opinion

    def merged(self, offsets: np.ndarray) -> "SentenceScores":
        """Make one row of each group of rows, with their total weight and their mean opinion."""
        weights, attention = _softmax(self.attention, offsets)
        return SentenceScores(attention, sum_rows(weights * self.opinion, offsets))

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
        parts = (sum_rows(values, offsets) for values in (self.saliency, self.contribution))
        return Pooled(self.predicted, *parts)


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
        return np.power(sentences / TYPICAL_SENTENCES, self.length_exponent, dtype=np.float32)

    def sentiment(self, scores: SentenceScores, passages: np.ndarray | int = 1) -> np.ndarray:
        """Predict the rating that each sentence would get if it were a whole review."""
        return sigmoid(self.bias.astype(np.float32) + self.gain(passages) * scores.opinion)

    def polarity(self, scores: SentenceScores) -> np.ndarray:
        """Gate each opinion by its raw attention, so that the review's length plays no part."""
        return np.tanh(scores.evidence / 2)

    def pool(self, scores: SentenceScores, offsets: np.ndarray) -> Pooled:
        """Predict each review's rating and split it over the sentences. No review may be empty."""
        saliency, _ = _softmax(scores.attention, offsets)
        opinions, gain = saliency * scores.opinion, self.gain(np.diff(offsets))[:, None]
        shift = gain * sum_rows(opinions, offsets).astype(np.float64)
        predicted = expit(self.bias + shift)
        # The link's secant turns log-odds into parts of the rating; at no shift, its slope.
        slope = np.broadcast_to(self.baseline * (1 - self.baseline), shift.shape).copy()
        secant = np.divide(predicted - self.baseline, shift, out=slope, where=abs(shift) > 1e-7)
        factor = (gain * secant).astype(np.float32)
        return Pooled(predicted, saliency, opinions * repeat_rows(factor, offsets))


@dataclass(frozen=True)
class AveragingHead(Head):
    """HSAN's head: ŷ = Σ ψ_j · σ(bias + opinion_j), the mean of the sentences' own predictions."""

    length_exponent: float = 0.0

    neutral_polarity = (0.0, 0.12)

    def polarity(self, scores: SentenceScores) -> np.ndarray:
        """Place each sentence on the scale from −1 to 1, and gate it softly by its attention."""
        return np.cbrt(expit(scores.attention)) * (2 * self.sentiment(scores) - 1)

    def pool(self, scores: SentenceScores, offsets: np.ndarray) -> Pooled:
        saliency, _ = _softmax(scores.attention, offsets)
        contribution = saliency * (self.sentiment(scores) - self.baseline)
        return Pooled(self.baseline + sum_rows(contribution, offsets), saliency, contribution)
