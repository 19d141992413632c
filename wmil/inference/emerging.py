"""Find what the newest complaints without a topic have in common, and the earlier ones have not.

If nothing is new, each use of a word falls among the newest complaints with a chance equal to their
share of all. So does each of a complaint's nearest neighbours in meaning.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import betainc

from wmil.inference.alerts import DAILY_RATE
from wmil.inference.contrasts import MIN_COMPLAINTS

WINDOWS = (1, 2, 4, 7, 14)  # in days
MIN_RATIO = 6  # of the rates; less than that is an old matter that has grown
MIN_EARLIER = 100
NEIGHBOURS = (12, 24, 48)


class Novelty(NamedTuple):
    """Complaints since a day that are unlike the earlier ones. The masks are over all."""

    since: int
    is_like: np.ndarray  # it has any of the features that stand out
    is_typical: np.ndarray  # it has the one that stands out most


def neighbourhoods(vectors: np.ndarray, seeds: np.ndarray, reviews: np.ndarray) -> sparse.csc_array:
    """Make a feature of the complaints that are nearest to each seed, in other reviews."""
    vectors = vectors - vectors.mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    similarity = np.where(reviews[seeds, None] == reviews, -2, vectors[seeds] @ vectors.T)
    nearest = np.argsort(-similarity, axis=1, kind="stable")
    parts = [nearest[:, :size] for size in NEIGHBOURS]
    ends = np.r_[0, np.cumsum([len(row) for part in parts for row in part])]
    rows = np.concatenate([part.ravel() for part in parts])
    return sparse.csc_array((np.ones(len(rows)), rows, ends), (len(vectors), len(ends) - 1))


def novelty(
    features: sparse.csc_array, days: np.ndarray, last_day: int, known_until: int
) -> Novelty | None:
    """Test each feature in each window that starts after `known_until`.

    Parameters
    ----------
    features
        A row for each complaint, with 1 in the column of each feature that it has.
    """
    starts = last_day + 1 - np.array(WINDOWS)
    starts = starts[
        (starts > known_until) & (np.sum(days < starts[:, None], axis=1) >= MIN_EARLIER)
    ]
    is_recent, totals = days >= starts[:, None], features.sum(axis=0)
    hits, chance = is_recent @ features, is_recent.mean(axis=1, keepdims=True)
    is_large = (hits >= MIN_COMPLAINTS) & (
        hits * (1 - chance) >= MIN_RATIO * (totals - hits) * chance
    )
    p_values = np.where(is_large, betainc(hits + 1e-9, totals - hits + 1, chance), 1)
    # Most features are too rare to pass at all, so this spends well under the budget.
    p_values *= len(WINDOWS) * np.sum(totals >= MIN_COMPLAINTS)
    if not (p_values.size and is_large.any() and p_values.min() <= DAILY_RATE):
        return None
    window, best = np.unravel_index(p_values.argmin(), p_values.shape)
    is_like, is_typical = (
        features @ chosen > 0
        for chosen in (p_values[window] <= DAILY_RATE, np.arange(len(totals)) == best)
    )
    since = days[is_recent[window] & is_like].min()
    return Novelty(int(since), is_like, is_typical & is_recent[window])
