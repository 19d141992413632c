"""The rating model: a featuriser and a scorer, applied to text."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from wmil.bags import TextBags
from wmil.interfaces import Featuriser, Scorer
from wmil.pooling import Pooled, SentenceScores
from wmil.settings import ModelSpec, primary, rated


@dataclass(frozen=True)
class Rated:
    """Reviews with what the rating model says of them; one column per rated aspect."""

    text: TextBags
    scores: SentenceScores
    pooled: Pooled
    polarity: np.ndarray


@dataclass(frozen=True)
class Rater:
    spec: ModelSpec
    featuriser: Featuriser
    scorer: Scorer

    @property
    def primary_column(self) -> int:
        return list(rated(self.spec.aspects)).index(primary(self.spec.aspects))

    def rate(self, text: TextBags) -> Rated:
        scores = self.scorer.score(self.featuriser.transform(text))
        # The gate is the attention before normalising, so the other sentences play no part.
        gate = expit(scores.attention[:, self.primary_column])
        polarity = np.tanh(gate * scores.opinion[:, self.primary_column] / 2)
        return Rated(text, scores, self.scorer.head.pool(scores, text.offsets), polarity)
