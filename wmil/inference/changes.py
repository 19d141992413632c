"""Find the shares and the ratings that rose or fell, with few false alarms.

A *series* is one figure over time, such as a topic's complaints at one item. It is split between
each two of its periods, and the figure after the split is compared with that before it: a share by
Fisher's exact test, and a mean by the z-test. Neither moves when a period is incomplete. The best
split's p-value is multiplied by the number of splits that were tried, and the series are then
corrected together by the method of Benjamini and Hochberg.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, log_ndtr

WINDOWS = np.unique(np.geomspace(1, 730, 24).round().astype(int))  # the view's splits, in days
FALSE_DISCOVERY_RATE = 0.05
MIN_REVIEWS = 20  # on either side of a split
MIN_COMPLAINTS = 5  # on the side that has the larger share
MIN_RATIO = 1.5  # of the larger share to the smaller; in a large corpus every drift is significant
MIN_DIFFERENCE = 0.04  # between two mean ratings, as a part of their scale


@dataclass(frozen=True)
class Splits:
    """The best split of each series. Its p-value is NaN where the series is too thin to test."""

    period: np.ndarray  # the oldest one after the split
    sum_before: np.ndarray  # of the complaints, or of the ratings
    reviews_before: np.ndarray
    sum_after: np.ndarray
    reviews_after: np.ndarray
    p_value: np.ndarray


def log_tail(
    hits: np.ndarray, drawn: np.ndarray, marked: np.ndarray, size: np.ndarray
) -> np.ndarray:
    """Bound the logarithm of P(at least `hits` of the `marked` among `drawn` of `size`).

    The terms of the hypergeometric tail fall faster than a geometric series, whose sum is taken.
    Where a test could pass, that is within a few percent. `hits` must be above its expectation.
    """

    def log_choices(n: np.ndarray, k: np.ndarray) -> np.ndarray:
        return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)

    first = log_choices(marked, hits) + log_choices(size - marked, drawn - hits)
    ratio = (marked - hits) * (drawn - hits) / ((hits + 1) * (size - marked - drawn + hits + 1))
    return first - log_choices(size, drawn) - np.log1p(-ratio)


def _either_side(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sum a series before and after each split."""
    after = values.cumsum(axis=1)
    return after[:, -1:] - after, after


def _best(logs: np.ndarray, is_tried: np.ndarray, *sums: np.ndarray) -> Splits:
    best, tries = (np.arange(len(logs)), logs.argmin(axis=1)), is_tried.sum(axis=1)
    p_value = np.where(tries > 0, np.minimum(2 * tries * np.exp(logs[best]), 1), np.nan)
    before, seen_before, after, seen_after = (values[best] for values in sums)
    return Splits(best[1], before, seen_before, after, seen_after, p_value)


def best_splits(complaints: np.ndarray, reviews: np.ndarray) -> Splits:
    """Test each series of shares at each boundary between its periods.

    Both arguments have a row per series and a column per period, the newest first.
    """
    reviews = np.maximum(reviews, complaints).astype(np.float64)
    (before, after), (seen_before, seen_after) = _either_side(complaints), _either_side(reviews)
    total, seen = before + after, seen_before + seen_after
    is_tried = (np.minimum(seen_before, seen_after) >= MIN_REVIEWS) & (reviews > 0)
    is_tried &= total >= MIN_COMPLAINTS

    share_after, share_before = after / seen_after.clip(1), before / seen_before.clip(1)
    rose = (share_after >= MIN_RATIO * share_before) & (after >= MIN_COMPLAINTS)
    fell = (share_before >= MIN_RATIO * share_after) & (before >= MIN_COMPLAINTS)
    cells = np.nonzero(is_tried & (rose | fell))
    larger, drawn = np.where(rose, after, before), np.where(rose, seen_after, seen_before)
    logs = np.zeros(after.shape)
    logs[cells] = log_tail(larger[cells], drawn[cells], total[cells], seen[cells])
    return _best(logs, is_tried, before, seen_before, after, seen_after)


def best_splits_of_means(
    sums: np.ndarray, reviews: np.ndarray, spread: np.ndarray, scale: float
) -> Splits:
    """Test each series of mean ratings, as `best_splits` does those of shares.

    Parameters
    ----------
    sums, reviews
        The sum and the number of the ratings in each series and period, the newest period first.
    spread
        The standard deviation of each series' ratings.
    scale
        The highest possible rating less the lowest.
    """
    (before, after), (seen_before, seen_after) = _either_side(sums), _either_side(reviews)
    is_tried = (np.minimum(seen_before, seen_after) >= MIN_REVIEWS) & (reviews > 0)
    gap = np.abs(after / seen_after.clip(1) - before / seen_before.clip(1))
    error = spread[:, None].clip(1e-9) * np.sqrt(1 / seen_before.clip(1) + 1 / seen_after.clip(1))
    logs = np.where(is_tried & (gap >= MIN_DIFFERENCE * scale), log_ndtr(-gap / error), 0)
    return _best(logs, is_tried, before, seen_before, after, seen_after)


def q_values(p_values: np.ndarray, families: np.ndarray) -> np.ndarray:
    """Adjust p-values for the false-discovery rate, leaving NaN as it is.

    Each family has the same part of the rate, so that the few series of all items together do not
    drown among the many of single items.
    """
    tested = np.flatnonzero(~np.isnan(p_values))
    _, family, sizes = np.unique(families[tested], return_inverse=True, return_counts=True)
    weighted = p_values[tested] * sizes[family] * len(sizes)
    order = np.argsort(weighted)
    stepped = weighted[order] / np.arange(1, len(order) + 1)
    adjusted = np.full(len(p_values), np.nan)
    adjusted[tested[order]] = np.minimum.accumulate(stepped[::-1])[::-1].clip(max=1)
    return adjusted
