"""From what a model says of each sentence to a review's prediction, and back to each sentence.

ψ = softmax(attention)                      saliency, Eq. 8
z = bias + (n / 8)^γ · Σ ψ_j · opinion_j    n sentences: more of them are more evidence
ŷ = σ(z)                                    from 0 to 1
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from wmil.ragged import group_sums, owners

TYPICAL_SENTENCES = 8


@dataclass(frozen=True)
class SentenceScores:
    """One row per sentence and one column per aspect. Neither depends on the review's length."""

    attention: np.ndarray  # the logarithm of the weight, before a review's weights sum to 1
    opinion: np.ndarray  # in log-odds, 0 for the average review


@dataclass(frozen=True)
class Pooled:
    predicted: np.ndarray  # per review
    saliency: np.ndarray  # per sentence
    contribution: np.ndarray  # per sentence; baseline + a review's sum = predicted


@dataclass(frozen=True)
class Head:
    bias: np.ndarray  # per aspect
    length_exponent: float  # γ

    @property
    def baseline(self) -> np.ndarray:
        return expit(self.bias)

    def gain(self, sentences: np.ndarray | int) -> np.ndarray:
        return np.power(sentences / TYPICAL_SENTENCES, self.length_exponent)

    def sentiment(self, scores: SentenceScores) -> np.ndarray:
        """What a review of that one sentence would be given."""
        return expit(self.bias + self.gain(1) * scores.opinion)

    def pool(self, scores: SentenceScores, offsets: np.ndarray) -> Pooled:
        """Every review must have a sentence."""
        review = owners(offsets)
        peak = np.maximum.reduceat(scores.attention, offsets[:-1], axis=0)
        weights = np.exp(scores.attention - peak[review], dtype=np.float64)
        saliency = weights / group_sums(weights, offsets)[review]
        evidence = saliency * scores.opinion * self.gain(np.diff(offsets))[review, None]
        shift = group_sums(evidence, offsets)
        predicted = expit(self.bias + shift)
        # The link's secant turns log-odds into parts of the rating; at no shift, its slope.
        slope = np.broadcast_to(self.baseline * (1 - self.baseline), shift.shape).copy()
        secant = np.divide(predicted - self.baseline, shift, out=slope, where=abs(shift) > 1e-7)
        return Pooled(predicted, saliency, evidence * secant[review])
