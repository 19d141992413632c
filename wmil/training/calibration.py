"""Correct a model's log-odds by a slope and an intercept (Platt scaling).

Yes/no aspects need it, since dropout and early stopping leave a model too cautious. So does every
aspect of a model that has trained on a star-balanced sample.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import xlog1py, xlogy

from wmil.core.arrays import Arrays
from wmil.core.bags import Bags, Block
from wmil.core.pooling import Head, SentenceScores
from wmil.interfaces import Scorer
from wmil.training.validation import Errors

ENOUGH_REVIEWS = 20_000
# Standard deviations of the prior on log(slope) and intercept; it holds when yeses are few.
PRIOR_SPREAD = np.array([0.5, 2.5])


@dataclass(frozen=True)
class Calibrated:
    """A scorer whose log-odds z are corrected to slope · z + intercept."""

    raw: Scorer
    slope: np.ndarray  # per aspect
    intercept: np.ndarray

    @property
    def head(self) -> Head:
        return replace(self.raw.head, bias=self.slope * self.raw.head.bias + self.intercept)

    def corrected(self, scores: SentenceScores) -> SentenceScores:
        return replace(scores, opinion=scores.opinion * self.slope.astype(np.float32))

    def score(self, bags: Bags) -> SentenceScores:
        return self.corrected(self.raw.score(bags))

    def to_arrays(self) -> Arrays:
        return self.raw.to_arrays() | {"slope": self.slope, "intercept": self.intercept}


def restore(raw: Scorer, arrays: Arrays) -> Scorer:
    return Calibrated(raw, arrays["slope"], arrays["intercept"]) if "slope" in arrays else raw


def cross_entropy(predicted: np.ndarray, targets: np.ndarray) -> float:
    """Sum the log loss over the rated cells."""
    p = predicted.clip(1e-9, 1 - 1e-9)
    return float(-np.nansum(xlogy(targets, p) + xlog1py(1 - targets, -p)))


def _fit(
    scorer: Scorer, scored: list[tuple[SentenceScores, Block]], chosen: Sequence[bool]
) -> Calibrated:
    from scipy.optimize import minimize  # slow to import, and scoring does not need it

    def loss(parameters: np.ndarray, column: int) -> float:
        slope, intercept = np.exp(parameters[0]), parameters[1]
        head = scorer.head.of_aspect(column)
        head = replace(head, bias=slope * head.bias + intercept)
        total = np.sum((parameters / PRIOR_SPREAD) ** 2) / 2
        for scores, block in scored:
            own = scores.of_aspect(column)
            pooled = head.pool(replace(own, opinion=slope * own.opinion), block.bags.offsets)
            total += cross_entropy(pooled.predicted, block.targets[:, [column]])
        return float(total)

    found = np.zeros((len(chosen), 2))
    for column in np.flatnonzero(chosen):
        found[column] = minimize(loss, found[column], (column,), method="L-BFGS-B").x
    return Calibrated(scorer, np.exp(found[:, 0]), found[:, 1])


def calibrate(scorer: Scorer, validation: Iterable[Block], chosen: Sequence[bool]) -> Scorer:
    """Fit a slope and an intercept to the held-out reviews, for each of the chosen aspects."""
    if not any(chosen):
        return scorer
    scored, reviews = [], 0
    for block in validation:
        scored.append((scorer.score(block.bags), block))
        if (reviews := reviews + len(block)) >= ENOUGH_REVIEWS:
            break
    return _fit(scorer, scored, chosen)


def measure_calibrated(scorer: Scorer, block: Block) -> Errors:
    """Measure a scorer as it would be after calibration, which is fitted to the same reviews."""
    scores = scorer.score(block.bags)
    with np.errstate(invalid="ignore", over="ignore"):  # `History` reports a diverged model
        fitted = _fit(scorer, [(scores, block)], [True] * block.targets.shape[1])
        pooled = fitted.head.pool(fitted.corrected(scores), block.bags.offsets)
    return Errors.between(pooled.predicted, scorer.head.mean, block.targets)
