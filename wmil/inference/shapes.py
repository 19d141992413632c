"""Tell what one figure has done over time: a step, a drift, or a burst, and since when.

The days are cut into stretches of one level each, by optimal partitioning of the Poisson
likelihood. What returns in the same weeks of other years is taken out first. The stretches at the
end then say where the figure stands now, and how it got there.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import xlogy

MIN_REVIEWS = 20  # in a stretch
PENALTY = 7.0  # in log-likelihood, for each cut
DATING_LOSS = (
    3.7  # in log-likelihood, within which a cut's day lies in 95% of cases (Siegmund 1988)
)
MAX_BLOCKS = 120
YEAR, LONGEST_SEASON = 365.25, 270

Kind = Literal["step", "drift", "burst", "peak"]


class Shape(NamedTuple):
    """What a series has done. The slices and numbers are positions among its days.

    A `burst` has gone back to where it began, and a `peak` only part of the way.
    """

    kind: Kind
    before: slice
    after: slice
    now: slice
    earliest: int  # the interval for the day on which `before` ends
    latest: int


def _fit(counts: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    return xlogy(counts, counts.clip(1e-9) / exposure.clip(1e-9))


def dispersion(counts: np.ndarray, exposure: np.ndarray) -> float:
    """Tell how many times more than by chance neighbouring periods differ, but for a few jumps."""
    total, chance = counts[1:] + counts[:-1], exposure[1:] / (exposure[1:] + exposure[:-1] + 1e-12)
    variance = total * chance * (1 - chance)
    squares = ((counts[1:] - total * chance) ** 2 / variance.clip(1e-9))[variance > 0.2]
    squares = np.r_[squares, np.ones(10)]
    return float(max(squares.clip(0, 8 * max(np.median(squares), 1)).mean(), 1))


@dataclass(frozen=True)
class Series:
    """A value for each day that has reviews."""

    days: np.ndarray
    counts: np.ndarray
    exposure: np.ndarray
    reviews: np.ndarray

    def level(self, part: slice | np.ndarray) -> float:
        return float((self.counts[part].sum() + 0.01) / (self.exposure[part].sum() + 1e-9))

    def gains(self, first: int, end: int) -> np.ndarray:
        """Give the gain of a cut before each day from `first` on, or −∞ if a side is too thin."""
        values = np.array([self.counts, self.exposure, self.reviews])[:, first:end]
        after = values[:, ::-1].cumsum(axis=1)[:, ::-1]
        before = after[:, :1] - after
        gains = _fit(*before[:2]) + _fit(*after[:2]) - _fit(*after[:2, 0])
        return np.where(np.minimum(before[2], after[2]) >= MIN_REVIEWS, gains, -np.inf)

    def is_gradual(self, cuts: list[int]) -> bool:
        """Tell whether a line, in the level or in its logarithm, fits about as well as the cuts."""
        first, end = cuts[0], cuts[-1]
        counts, exposure = self.counts[first:end], self.exposure[first:end]
        time = (self.days[first:end] - self.days[first]) / max(np.ptp(self.days[first:end]), 1)
        slopes = np.linspace(-5, 5, 41)[:, None]
        levels = np.vstack([np.exp(slopes * time), 1 + np.expm1(slopes) * time])
        means = levels @ exposure / exposure.sum()
        of_line = (np.log(levels) @ counts - counts.sum() * np.log(means)).max()
        stretches = (
            np.add.reduceat(own, np.array(cuts[:-1]) - first) for own in (counts, exposure)
        )
        of_cuts = _fit(*stretches).sum() - _fit(counts.sum(), exposure.sum())
        # Each cut was placed where chance favours it.
        return bool(of_line > of_cuts - 4 * (len(cuts) - 2) + 2)


def _partition(series: Series, blocks: np.ndarray) -> list[int]:
    """Choose the best cuts among the `blocks`' edges, and then move each to its best day."""
    counts, exposure, reviews = (
        np.r_[0, values.cumsum()][blocks]
        for values in (series.counts, series.exposure, series.reviews)
    )
    fits = _fit(counts[:, None] - counts, exposure[:, None] - exposure) - PENALTY
    fits[reviews[:, None] - reviews < MIN_REVIEWS] = -np.inf
    best, previous = np.zeros(len(blocks)), np.zeros(len(blocks), int)
    for end in range(1, len(blocks)):
        previous[end] = np.argmax(options := best[:end] + fits[end, :end])
        best[end] = options[previous[end]]
    chosen = [len(blocks) - 1]
    while chosen[0]:
        chosen.insert(0, previous[chosen[0]])
    return _dated(series, blocks[chosen].tolist())


def _dated(series: Series, cuts: list[int]) -> list[int]:
    for at in [*range(1, len(cuts) - 1)] * 2:
        cuts[at] = cuts[at - 1] + int(series.gains(cuts[at - 1], cuts[at + 1]).argmax())
    return cuts


def _levels(series: Series, cuts: list[int]) -> np.ndarray:
    return np.log([series.level(slice(*ends)) for ends in pairwise(cuts)])


def _large_cuts(series: Series, blocks: np.ndarray, min_ratio: float) -> list[int]:
    """Cut the series, and join the stretches whose levels are alike."""
    cuts = _partition(series, blocks)
    while len(cuts) > 2 and (gaps := np.abs(np.diff(_levels(series, cuts)))).min() < np.log(
        min_ratio
    ):
        del cuts[gaps.argmin() + 1]
    return _dated(series, cuts)


def _season(series: Series, first: int, end: int) -> tuple[float, np.ndarray]:
    """Tell how surely a stretch recurs in the other years, and give the factor for each day."""
    length = series.days[end - 1] - series.days[first] + 1
    margin = (YEAR - length) / 2
    year, place = np.divmod(series.days - series.days[first] + margin, YEAR)
    is_inside, is_own = (place >= margin) & (place < margin + length), year == 0
    cells = 2 * (year - year.min()).astype(int) + is_inside
    counts, exposure = (
        np.bincount(cells, values * ~is_own, 2 * int(np.ptp(year) + 1)).reshape(-1, 2)
        for values in (series.counts, series.exposure)
    )
    chance = exposure / exposure.sum(axis=1, keepdims=True).clip(1e-9)
    more, less = np.sum(counts * chance[:, ::-1], axis=0)[::-1]
    z = (more - less) / np.sqrt(counts.sum(axis=1) @ chance.prod(axis=1) + 0.5)
    ratio = (more + 0.1) / (less + 0.1)
    own = series.level(is_own & is_inside) / series.level(is_own & ~is_inside)
    is_alike = np.log(ratio) * np.sign(np.log(own)) > 0.4 * abs(np.log(own))
    return (abs(z) if length <= LONGEST_SEASON and is_alike else 0), np.where(is_inside, ratio, 1)


def _without_seasons(
    series: Series, blocks: np.ndarray, min_ratio: float
) -> tuple[Series, list[int]]:
    cuts = _large_cuts(series, blocks, min_ratio)
    for _ in range(5 * (np.ptp(series.days) > YEAR)):
        seasons = [_season(series, *ends) for ends in pairwise(cuts)]
        sureness, factors = max(seasons, key=lambda season: season[0])
        if sureness < 3:
            break
        series = replace(series, exposure=series.exposure * factors)
        cuts = _large_cuts(series, blocks, min_ratio)
    return series, cuts


def _run_start(levels: np.ndarray, last: int) -> int:
    """Go back from a stretch for as long as the levels move in one direction."""
    signs = np.sign(np.diff(levels[: last + 1]))
    return int(np.flatnonzero(np.r_[True, signs != signs[-1]])[-1])


def shape_of(series: Series, edges: np.ndarray, min_ratio: float) -> Shape | None:
    """Describe how a series came to its present level, or return None if it has not moved.

    Parameters
    ----------
    edges
        Days at which to look for cuts first.
    min_ratio
        Levels that differ by less are one.
    """
    count = len(series.days)
    starts = np.arange(count) if count <= MAX_BLOCKS else np.searchsorted(series.days, edges)
    blocks = np.union1d(starts, [0, count])
    by_block = (np.add.reduceat(values, blocks[:-1]) for values in (series.counts, series.exposure))
    series = replace(series, counts=series.counts / dispersion(*by_block))
    series, cuts = _without_seasons(series, blocks, min_ratio)
    if len(cuts) < 3:
        return None
    levels, stretches = _levels(series, cuts), [slice(*ends) for ends in pairwise(cuts)]
    after = now = len(stretches) - 1
    before, kind = _run_start(levels, now), "drift"
    if not series.is_gradual(cuts[before:]):
        before, kind = now - 1, "step"
    if (top := _run_start(levels, now)) and levels[now] < levels[top]:
        base = _run_start(levels, top)
        left = (levels[now] - levels[base]) / np.log(min_ratio)
        if left > -1 and series.days[cuts[now]] - series.days[cuts[base + 1]] <= YEAR:
            before, after, kind = base, top, "burst" if left < 1 else "peak"
    gains = series.gains(cuts[before], cuts[before + 2])
    likely = cuts[before] + np.flatnonzero(gains >= gains.max() - DATING_LOSS)
    return Shape(kind, stretches[before], stretches[after], stretches[now], *likely[[0, -1]])  # type: ignore[arg-type]
