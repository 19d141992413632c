"""The rating model: a featuriser and a scorer, applied to text."""

from dataclasses import dataclass

import numpy as np

from wmil.core.bags import TextBags
from wmil.core.interfaces import Featuriser, Scorer
from wmil.core.pooling import Pooled, SentenceScores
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
        head, column = self.scorer.head, self.primary_column
        polarity = head.of_aspect(column).polarity(scores.of_aspect(column))[:, 0]
        return Rated(text, scores, head.pool(scores, text.offsets), polarity)
