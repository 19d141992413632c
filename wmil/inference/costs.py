"""Estimate what a topic's complaints cost in stars, over all reviews and for each item.

A review's rating is regressed on which topics it complains of and praises, with a random effect
for its item:

    rating = mean + item's effect + Σ complaint's effect + Σ praise's effect + noise

A topic then adds `share of the reviews that complain of it × effect` to the mean rating. This is
an association: the regression controls for the other topics, and for nothing that is not one.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

Z = 1.96  # the intervals are of 95%
# An item's effect is trusted as far as n / (n + this), for n reviews. It is the ratio of the
# variance of ratings within an item to that between items, which is about this on review sites.
ITEM_PRIOR_REVIEWS = 5
RIDGE = 1.0  # in reviews; it only steadies topics that have very few
MIN_PRIOR_REVIEWS = 5  # the least that an item's share is shrunk by


@dataclass(frozen=True)
class Estimate:
    """Values with their variances."""

    value: np.ndarray
    variance: np.ndarray

    def take(self, rows: np.ndarray) -> "Estimate":
        return Estimate(self.value[rows], self.variance[rows])


def estimate_effects(
    opinions: sparse.csr_array, ratings: np.ndarray, items: np.ndarray
) -> Estimate:
    """Estimate how each opinion moves the rating of a review that voices it.

    Parameters
    ----------
    opinions
        A row per review, with 1 in the column of each complaint or praise that it holds.
    items
        The number of each review's item.
    """
    reviews, width = opinions.shape
    if not reviews:
        return Estimate(np.zeros(width), np.zeros(width))
    design = sparse.hstack([opinions, np.ones((reviews, 1))], format="csr", dtype=np.float64)
    centred = ratings - ratings.mean()
    by_item = sparse.csr_array((np.ones(reviews), (items, np.arange(reviews))))
    pooling = sparse.diags_array(1 / (by_item.sum(axis=1) + ITEM_PRIOR_REVIEWS))

    # The normal equations, after the items' effects have been solved for and put in.
    sums = by_item @ design
    gram = (design.T @ design - sums.T @ pooling @ sums).toarray() + RIDGE * np.eye(width + 1)
    inverse = np.linalg.inv(gram)
    effects = inverse @ (design.T @ centred - sums.T @ (pooling @ (by_item @ centred)))
    residuals = centred - design @ effects
    residuals -= (pooling @ (by_item @ residuals))[items]

    # The ratings of reviews that complain vary more than others, so each column has its own noise.
    usual = np.sum(residuals**2) / max(reviews - width, 1)
    noise = (residuals**2 @ design + 10 * usual) / (design.sum(axis=0) + 10)
    return Estimate(effects[:width], (noise * np.diag(inverse))[:width])


def shares(counts: np.ndarray, reviews: np.ndarray) -> Estimate:
    """Estimate shares. The variance is the one that gives the width of Wilson's interval."""
    share = counts / reviews.clip(1)
    return Estimate(share, (counts * (1 - share) + Z**2 / 4) / (reviews + Z**2) ** 2)


def prior_reviews(counts: np.ndarray, reviews: np.ndarray) -> float:
    """Tell how many reviews the mean share is worth beside an item's own.

    It is α + β of a beta distribution of the items' shares, by the method of moments. It is large
    where the items differ no more than chance would make them.
    """
    total, freedom = reviews.sum(), np.count_nonzero(reviews) - 1
    mean = counts.sum() / max(total, 1)
    squares = np.sum((counts - mean * reviews) ** 2 / reviews.clip(1))
    chi_squared = squares / max(mean * (1 - mean), 1e-12)
    correlation = (chi_squared - freedom) / max(
        total - np.sum(reviews**2) / max(total, 1) - freedom, 1e-9
    )
    return float(max(1 / max(correlation, 1e-3) - 1, MIN_PRIOR_REVIEWS))


def shrunk_shares(counts: np.ndarray, reviews: np.ndarray) -> Estimate:
    """Move each item's share of complaints towards the mean, the more the fewer reviews it has."""
    if not counts.any():
        return shares(counts, reviews)
    prior, mean = prior_reviews(counts, reviews), counts.sum() / reviews.sum()
    share = (counts + prior * mean) / (reviews + prior)
    # The prior cannot be surer than all the reviews that its mean is from.
    certainty = np.minimum(reviews + prior + 1, reviews.sum())
    return Estimate(share, share * (1 - share) / certainty)


def cost_in_stars(share: Estimate, effect: Estimate) -> dict[str, np.ndarray]:
    """Multiply the two, and return the columns `stars`, `stars_low` and `stars_high`.

    A complaint is taken to add no stars, so an estimate above 0 counts as 0.
    """
    value = np.minimum(effect.value, 0)
    stars = share.value * value
    margin = Z * np.sqrt(share.value**2 * effect.variance + value**2 * share.variance)
    return {"stars": stars, "stars_low": stars - margin, "stars_high": stars + margin}
