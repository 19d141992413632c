"""Find what moves every topic's share at once, and is therefore told once and for none of them."""

from typing import Literal, NamedTuple

import numpy as np

from wmil.inference.changes import ChangeFinder, intervals
from wmil.inference.contrasts import MIN_TOPICS, common_ratio

MIN_SHIFT = 1.25  # the least factor on the shares that is worth telling
MIN_SIDE, MIN_SIDE_REVIEWS = 0.05, 200  # the least share and number of the reviews on either side
MIN_AGREEMENT = 5  # standard errors of the topics' summed evidence


class Shift(NamedTuple):
    """From the day `since` on, a typical topic's share is `ratio` times what it was.

    The cause is the reviews' `length`, the mix of `items`, or that like reviews have more or fewer
    `complaints` of everything.
    """

    cause: Literal["length", "items", "complaints"]
    since: int
    ratio: float


def _of_mix(finder: ChangeFinder) -> list[Shift]:
    """Follow the complaints that a review would be expected to have if nothing else changed."""
    tally, panel = finder.tally, finder.panel
    is_tracked = (
        tally.reach.min(axis=0) > 0
    )  # a topic that a later model added is no change of the mix
    if not is_tracked.any():
        return []
    by_length = (tally.exposures / np.tile(tally.reach, (tally.lengths, 1)).clip(1e-9))[
        :, is_tracked
    ]
    totals = np.bincount(tally.complaints.column, tally.complaints.number, tally.topics)[is_tracked]
    reviews, exposure = panel.weighed(np.ones(tally.kinds)), panel.weighed(by_length @ totals)
    own = tally.complaints.take(is_tracked[tally.complaints.column])
    counts, usual = np.bincount(own.stratum, own.number, tally.strata), exposure.sum(axis=1)
    usual *= counts.sum() / max(usual.sum(), 1e-9)
    rates = (counts + 10) / (usual + 10)

    series = np.array([reviews.sum(axis=0), exposure.sum(axis=0), rates @ exposure], float)
    before = series.cumsum(axis=1)[:, :-1]
    after = series.sum(axis=1, keepdims=True) - before
    smaller = np.minimum(before[0], after[0])
    is_thick = smaller >= max(MIN_SIDE_REVIEWS, MIN_SIDE * series[0].sum())
    found = []
    for cause, logs in zip(
        ("length", "items"), np.diff(np.log((after + 1e-9) / (before + 1e-9)), axis=0), strict=True
    ):
        at = np.argmax(np.abs(logs) * np.sqrt(before[0] * after[0]) * is_thick)
        if is_thick[at] and abs(logs[at]) >= np.log(MIN_SHIFT):
            found.append(Shift(cause, int(panel.edges[at + 1]), float(np.exp(logs[at]))))  # type: ignore[arg-type]
    return found


def _of_all_topics(finder: ChangeFinder) -> list[Shift]:
    starts, ends, _ = intervals(finder.panel.periods)
    steps = finder.overall.at((slice(None), ends == finder.panel.periods))
    is_thick, ratios = steps.variance >= 2, common_ratio(steps)
    # No single topic counts for much, however far it has moved.
    agreement = (steps.z.clip(-2, 2) * is_thick).sum(axis=0) / np.sqrt(
        is_thick.sum(axis=0).clip(MIN_TOPICS)
    )
    is_clear = (agreement * np.sign(ratios - 1) >= MIN_AGREEMENT) & (
        np.abs(np.log(ratios)) >= np.log(MIN_SHIFT)
    )
    at = np.argmax(np.abs(np.median(steps.z, axis=0)) * is_clear)
    return [Shift("complaints", int(finder.panel.edges[starts[at]]), float(ratios[at]))] * bool(
        is_clear[at]
    )


def shifts(finder: ChangeFinder) -> list[Shift]:
    return [*_of_mix(finder), *_of_all_topics(finder)] if finder.can_test else []
