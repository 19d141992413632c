"""Find the rises and falls of the figures that the report charts, by the test of `changes`."""

from typing import TypedDict

import numpy as np

from wmil.inference import changes


class Trend(TypedDict):
    """A clear rise or fall of a charted figure, from the period `since` on."""

    since: int
    before: float
    after: float


def trends(
    sums: np.ndarray, reviews: np.ndarray, spread: np.ndarray | None = None, scale: float = 1
) -> list[Trend | None]:
    """Give each series its rise or fall, or None if it has no clear one.

    Parameters
    ----------
    sums, reviews
        A row per series and a column per whole period, the oldest first. A figure is their ratio.
    spread, scale
        For ratings: each series' standard deviation, and the width of the scale. Without `spread`
        the figures are shares.
    """
    if not sums.size:
        return [None] * len(sums)
    series = sums[:, ::-1], reviews[:, ::-1]
    split = (
        changes.best_splits(*series)
        if spread is None
        else changes.best_splits_of_means(*series, spread, scale)
    )
    is_clear = changes.q_values(split.p_value, np.zeros(len(sums))) <= changes.FALSE_DISCOVERY_RATE
    return [
        Trend(
            since=int(sums.shape[1] - 1 - split.period[at]),
            before=round(float(split.sum_before[at] / split.reviews_before[at]), 4),
            after=round(float(split.sum_after[at] / split.reviews_after[at]), 4),
        )
        if is_clear[at]
        else None
        for at in range(len(sums))
    ]
