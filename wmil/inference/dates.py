"""Tell stray dates, such as mistyped years and placeholders, from the time that reviews cover.

The days are cut into runs wherever a gap is far longer than the usual one beside it. A run is real
if it has many reviews, or has a day for which input was delivered.
"""

import datetime as dt

import numpy as np

NEIGHBOURS = 30  # the days on either side of a gap that show the usual one
GAP_RATIO = 20
# A run is real with so many reviews on so many days, or with this share of all reviews.
REAL_REVIEWS, REAL_DAYS, REAL_SHARE = 50, 3, 0.25


def _is_break(gaps: np.ndarray) -> np.ndarray:
    """Compare each gap with the mean gap on the side where that is shorter."""
    at, total = np.arange(len(gaps)), np.r_[0, np.cumsum(gaps)]
    first, end = np.maximum(at - NEIGHBOURS, 0), np.minimum(at + 1 + NEIGHBOURS, len(gaps))
    with np.errstate(invalid="ignore"):  # 0/0 at the ends, where a side has no gap
        before = (total[at] - total[first]) / (at - first)
        after = (total[end] - total[at + 1]) / (end - at - 1)
        return gaps > GAP_RATIO * np.fmin(before, after)


def stray_days(
    days: np.ndarray, reviews: np.ndarray, is_delivered: np.ndarray, today: dt.date
) -> np.ndarray:
    """Tell which days are strays: long before the first real run, after the last, or to come.

    Parameters
    ----------
    days
        Distinct dates, ascending.
    reviews
        The number of reviews of each.
    is_delivered
        Whether a batch is named after the day.
    today
        A later date is a stray, unless most reviews have one. A day's grace allows for time zones.
    """
    is_stray = (days > np.datetime64(today) + 1) & ~is_delivered
    if 2 * reviews[is_stray].sum() > reviews.sum():
        is_stray[:] = False
    if len(past := np.flatnonzero(~is_stray)) < 2:
        return is_stray
    run = np.r_[0, np.cumsum(_is_break(np.diff(days[past]).astype(int)))]
    lengths, sizes = np.bincount(run), np.bincount(run, reviews[past])
    is_real = (sizes >= REAL_REVIEWS) & (lengths >= REAL_DAYS) | (sizes >= REAL_SHARE * sizes.sum())
    is_real[[sizes.argmax(), *run[is_delivered[past]]]] = True
    real = np.flatnonzero(is_real)
    first, last = (days[past][run == real[at]][at] for at in (0, -1))
    # Reviews often start thinly, so an early date must also be further off than they last.
    is_stray[past] = (days[past] > last) | (days[past] < first - (last - first))
    return is_stray
