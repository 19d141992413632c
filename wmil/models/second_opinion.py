"""For yes/no aspects, let the encoder read the sentence that speaks most for a yes.

Words learn only the few yeses that they have seen, and the encoder knows their paraphrases:

    log-odds = WORDS · the model's log-odds + ENCODER · a regression on the sentence's vector + c.

The change is put down to that sentence, so that the contributions still add up.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, logit

from wmil.core.arrays import Arrays
from wmil.core.pooling import Head, Pooled, SentenceScores
from wmil.core.ragged import owners
from wmil.core.softmax_regression import fit_softmax
from wmil.features.encoder import SentenceEncoder
from wmil.text.bags import TextBags

WORDS, ENCODER, PENALTY = 0.7, 0.4, 0.3  # chosen by cross-validation on reports of illness
MIN_YESES = 20
# The reviews that are read to learn from, and in scoring the corpus, or this share of it if more.
LEARNED_FROM, READ_REVIEWS, READ_SHARE = 5000, 10_000, 0.05


def _evidence(pooled: Pooled, offsets: np.ndarray, column: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each review's log-odds, and its sentence that adds most to them."""
    order = np.lexsort([-pooled.contribution[:, column], owners(offsets)])
    return logit(pooled.predicted[:, column].clip(1e-6, 1 - 1e-6)), order[offsets[:-1]]


@dataclass(frozen=True)
class SecondOpinion:
    """Each array has a row for every aspect that gets one.

    Parameters
    ----------
    columns
        The aspect's place among the rated ones.
    floors
        The log-odds from which a review is read. It follows from the corpus's size.
    """

    columns: np.ndarray
    weights: np.ndarray
    intercepts: np.ndarray
    floors: np.ndarray
    encoder: SentenceEncoder

    @classmethod
    def fit(
        cls,
        text: TextBags,
        pooled: Pooled,
        yeses: dict[int, np.ndarray],
        share: float,
        encoder: SentenceEncoder,
    ) -> Self | None:
        """Learn from a `share` of the corpus. `yeses` has 1, 0 or NaN by column and review."""
        from scipy.optimize import brentq  # slow to import, and scoring does without

        fitted = []
        for column, truth in yeses.items():
            if min(np.sum(truth == 0), np.sum(truth == 1)) < MIN_YESES:
                continue
            log_odds, best = _evidence(pooled, text.offsets, column)
            rated = np.flatnonzero(~np.isnan(truth))
            rows = rated[np.argsort(-log_odds[rated])][: LEARNED_FROM // len(yeses)]
            vectors = encoder.encode(text.sentences.take(best[rows]))
            regression = fit_softmax([vectors], np.eye(2)[truth[rows].astype(int)], PENALTY)
            weights = ENCODER * np.diff(regression.weights[0])[:, 0]
            mixed, expected = (
                WORDS * log_odds[rows] + vectors @ weights,
                expit(log_odds[rows]).sum(),
            )
            intercept = brentq(lambda c, m=mixed, e=expected: expit(m + c).sum() - e, -50, 50)
            read = min(1, max(READ_REVIEWS * share / len(text), READ_SHARE) / len(yeses))
            floor = np.quantile(log_odds, 1 - read) if read < 1 else -np.inf
            fitted.append((column, weights, intercept, floor))
        if not fitted:
            return None
        columns, all_weights, intercepts, floors = map(np.array, zip(*fitted, strict=True))
        return cls(columns, all_weights, intercepts, floors, encoder)

    def revised(self, scores: SentenceScores, text: TextBags, head: Head) -> SentenceScores:
        """Change the opinions of the sentences that the encoder reads."""
        pooled, opinion = head.pool(scores, text.offsets), scores.opinion.copy()
        for column, weights, intercept, floor in zip(
            self.columns, self.weights, self.intercepts, self.floors, strict=True
        ):
            log_odds, best = _evidence(pooled, text.offsets, column)
            if len(read := np.flatnonzero(log_odds >= floor)):
                rows = best[read]
                second = self.encoder.encode(text.sentences.take(rows)) @ weights + intercept
                reach = head.gain(np.diff(text.offsets)[read]) * pooled.saliency[rows, column]
                opinion[rows, column] += ((WORDS - 1) * log_odds[read] + second) / reach.clip(1e-3)
        return replace(scores, opinion=opinion)

    def to_arrays(self) -> Arrays:
        """Return all but the encoder, which has a file of its own."""
        return {
            name: getattr(self, name) for name in ("columns", "weights", "intercepts", "floors")
        }
