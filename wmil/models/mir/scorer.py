"""A trained linear model: opinion Φ·x and attention O·x for each sentence x."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit

from wmil.core.arrays import Arrays
from wmil.core.bags import Bags
from wmil.core.pooling import Head, SentenceScores
from wmil.settings import Attention, ModelSettings


@dataclass(frozen=True)
class MirScorer:
    weights: np.ndarray  # per feature: Φ of each aspect, then O of each aspect
    head: Head
    attention: Attention

    def score(self, bags: Bags) -> SentenceScores:
        opinion, relevance = np.hsplit(bags.matrix(len(self.weights)) @ self.weights, 2)
        # With mean attention O is never trained and stays 0.
        attention = log_expit(relevance) + np.log(2) if self.attention == "sigmoid" else relevance
        return SentenceScores(attention, opinion)

    def to_arrays(self) -> Arrays:
        return {"weights": self.weights, "mean": self.head.mean, "bias": self.head.bias}

    @classmethod
    def from_arrays(cls, settings: ModelSettings, arrays: Arrays) -> "MirScorer":
        head = Head(arrays["mean"], arrays["bias"], settings.length_exponent)
        return cls(arrays["weights"], head, settings.attention)
