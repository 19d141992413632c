"""Samples that hold about as many reviews of each number of stars, for what is slow to train."""

from dataclasses import dataclass

import numpy as np

from wmil.core.bags import is_rated

SAMPLE_REVIEWS = 20_000  # at most
STRATA = 6  # five levels of a review's mean rating, and a yes for any label
YES = STRATA - 1
_PRIME = 1_000_003


def strata_of(targets: np.ndarray, is_label: tuple[bool, ...]) -> np.ndarray:
    """Number each review's stratum. `targets` lie between 0 and 1, with NaN for not rated."""
    is_rating = ~np.isnan(targets) & np.logical_not(is_label)
    means = np.sum(targets, axis=1, where=is_rating) / is_rating.sum(axis=1).clip(1)
    is_yes = ((targets > 0.5) & is_label).any(axis=1)
    return np.where(is_yes, YES, np.rint(4 * means)).astype(np.int64)


def draw_balanced(
    strata: np.ndarray, costs: np.ndarray, budget: float, rng: np.random.Generator
) -> np.ndarray:
    """Draw reviews evenly from the strata, until their costs add up to the budget.

    Cheap reviews are preferred: the stars of a short review say more about each of its sentences.
    """
    weights = 1 / costs
    weights /= np.bincount(strata, weights)[strata]
    order = np.argsort(rng.exponential(size=len(strata)) / weights)
    return order[: np.searchsorted(np.cumsum(costs[order]), budget) + 1]


@dataclass(frozen=True)
class KeyedSample:
    """A sample that each task can draw from its own reviews, by their keys."""

    shares: tuple[float, ...]  # the chance of being drawn, by stratum
    is_label: tuple[bool, ...]

    @classmethod
    def balanced(cls, pilot: np.ndarray, is_label: tuple[bool, ...], reviews: int) -> "KeyedSample":
        """Plan it from the targets of a random pilot sample of a corpus of so many reviews."""
        counts = np.bincount(strata_of(pilot[is_rated(pilot)], is_label), minlength=STRATA)
        sizes = (counts + 1) * reviews / len(pilot)
        # Where only some strata occur, as with a yes/no label, those fill the sample.
        wanted = SAMPLE_REVIEWS / (int(np.count_nonzero(counts)) or 1)
        return cls(tuple(np.minimum(1, wanted / sizes).tolist()), is_label)

    @classmethod
    def uniform(cls, share: float, is_label: tuple[bool, ...]) -> "KeyedSample":
        return cls((share,) * STRATA, is_label)

    def holds(self, keys: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Tell which reviews are drawn. The prime is not the one that picks validation reviews."""
        return keys % _PRIME < np.array(self.shares)[strata_of(targets, self.is_label)] * _PRIME
