"""Platt scaling for yes/no aspects: dropout and early stopping leave a model too cautious."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import xlog1py, xlogy

from wmil.core.arrays import Arrays
from wmil.core.bags import Bags, Block
from wmil.core.interfaces import Scorer
from wmil.core.pooling import Head, SentenceScores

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

    def score(self, bags: Bags) -> SentenceScores:
        scores = self.raw.score(bags)
        return replace(scores, opinion=scores.opinion * self.slope.astype(np.float32))

    def to_arrays(self) -> Arrays:
        return self.raw.to_arrays() | {"slope": self.slope, "intercept": self.intercept}


def restore(raw: Scorer, arrays: Arrays) -> Scorer:
    return Calibrated(raw, arrays["slope"], arrays["intercept"]) if "slope" in arrays else raw


def calibrate(scorer: Scorer, validation: Iterable[Block], is_label: tuple[bool, ...]) -> Scorer:
    if not any(is_label):
        return scorer
    from scipy.optimize import minimize  # slow to import, and scoring does not need it

    scored, reviews = [], 0
    for block in validation:
        scored.append((scorer.score(block.bags), block.bags.offsets, block.targets))
        if (reviews := reviews + len(block)) >= ENOUGH_REVIEWS:
            break

    def loss(parameters: np.ndarray, column: int) -> float:
        slope, intercept = np.exp(parameters[0]), parameters[1]
        head = scorer.head.of_aspect(column)
        head = replace(head, bias=slope * head.bias + intercept)
        total = np.sum((parameters / PRIOR_SPREAD) ** 2) / 2
        for scores, offsets, targets in scored:
            own, y = scores.of_aspect(column), targets[:, [column]]
            p = head.pool(replace(own, opinion=slope * own.opinion), offsets).predicted
            p = p.clip(1e-9, 1 - 1e-9)
            total -= np.nansum(xlogy(y, p) + xlog1py(1 - y, -p))
        return float(total)

    found = np.zeros((len(is_label), 2))
    for column in np.flatnonzero(is_label):
        found[column] = minimize(loss, found[column], (column,), method="L-BFGS-B").x
    return Calibrated(scorer, np.exp(found[:, 0]), found[:, 1])
