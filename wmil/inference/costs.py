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
MIN_ITEM_COMPLAINTS = 3  # fewer say nothing about an item
ITEM_DOUBT = 10  # reviews without the complaint, that an item is taken to have beside its own


@dataclass(frozen=True)
class Estimate:
    """Values with their variances."""

    value: np.ndarray
    variance: np.ndarray

    def take(self, rows: np.ndarray | int) -> "Estimate":
        return Estimate(self.value[rows], self.variance[rows])


@dataclass(frozen=True)
class Regression:
    """The effects of the opinions and of the items, and what they leave of each rating."""

    effects: Estimate
    of_items: np.ndarray
    residuals: np.ndarray


def regress(opinions: sparse.csr_array, ratings: np.ndarray, items: np.ndarray) -> Regression:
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
        return Regression(Estimate(np.zeros(width), np.zeros(width)), np.zeros(0), np.zeros(0))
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
    of_items = pooling @ (by_item @ residuals)
    residuals -= of_items[items]

    # The ratings of reviews that complain vary more than others, so each column has its own noise.
    usual = np.sum(residuals**2) / max(reviews - width, 1)
    noise = (residuals**2 @ design + 10 * usual) / (design.sum(axis=0) + 10)
    estimate = Estimate(effects[:width], (noise * np.diag(inverse))[:width])
    return Regression(estimate, of_items, residuals)


def shares(counts: np.ndarray, reviews: np.ndarray) -> Estimate:
    """Estimate shares. The variance is the one that gives the width of Wilson's interval."""
    share = counts / reviews.clip(1)
    return Estimate(share, (counts * (1 - share) + Z**2 / 4) / (reviews + Z**2) ** 2)


def share_interval(counts: np.ndarray, reviews: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the ends of Wilson's interval."""
    centre = (counts + Z**2 / 2) / (reviews + Z**2)
    margin = Z * np.sqrt(shares(counts, reviews).variance)
    return np.where(counts > 0, centre - margin, 0), centre + margin


def shrunk_shares(counts: np.ndarray, reviews: np.ndarray) -> Estimate:
    """Give the shares that items' own reviews vouch for: the fewer they are, the nearer to 0."""
    vouched = np.where(counts >= MIN_ITEM_COMPLAINTS, counts, 0)
    return shares(vouched, reviews + ITEM_DOUBT)


def cost_in_stars(share: Estimate, effect: Estimate) -> dict[str, np.ndarray]:
    """Multiply the two, and return the columns `stars`, `stars_low` and `stars_high`.

    A complaint is taken to add no stars, so an estimate above 0 counts as 0.
    """
    value = np.minimum(effect.value, 0)
    stars = share.value * value
    margin = Z * np.sqrt(share.value**2 * effect.variance + value**2 * share.variance)
    return {"stars": stars, "stars_low": stars - margin, "stars_high": stars + margin}
