"""The one test behind changes, alerts and comparisons: are there more complaints here than there?

If nothing differs, each complaint of a stratum falls inside an interval with a chance equal to the
interval's share of the stratum's exposure. Summed over strata this is the test of Mantel and
Haenszel. The sum is treated as the binomial that has its mean and variance, which is exact for one
stratum and keeps small counts honest.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import betainc, xlogy

FALSE_DISCOVERY_RATE = 0.05
MIN_COMPLAINTS = 5  # on the side that has the larger share
MIN_RATIO = 1.5  # of the larger share to the smaller; in a large corpus every drift is significant
MIN_TOPICS = 8  # that have enough complaints to show how all topics move together


class Contrast(NamedTuple):
    """Arrays of one shape, usually with a row for each series and a column for each interval."""

    inside: np.ndarray
    total: np.ndarray
    expected: np.ndarray
    variance: np.ndarray

    def at(self, cells: object) -> "Contrast":
        return Contrast(*(values[cells] for values in self))  # type: ignore[call-overload]

    def without(self, part: "Contrast") -> "Contrast":
        return Contrast(*((whole - own).clip(0) for whole, own in zip(self, part, strict=True)))

    def overdispersed(self, factor: float) -> "Contrast":
        """Allow for counts that vary `factor` times as much as chance would make them."""
        return Contrast(*(values / factor for values in self))

    @property
    def z(self) -> np.ndarray:
        return (self.inside - self.expected) / np.sqrt(self.variance.clip(1e-3))

    def _binomial(self, ratio: np.ndarray | float = 1) -> tuple[np.ndarray, ...]:
        """Return the hits, the misses and the chance of a hit, if the rates have this ratio."""
        chance = (self.expected / self.total.clip(1e-9)).astype(float).clip(1e-6, 1 - 1e-6)
        trials = np.minimum(self.variance / (chance * (1 - chance)), self.total)
        hits = (trials * chance + self.inside - self.expected).clip(0, trials)
        return hits, trials - hits, chance * ratio / (chance * ratio + 1 - chance)

    def ratio(self, prior: float = 0.01) -> np.ndarray:
        """The rate inside over that outside. `prior` complaints on the rarer side draw it to 1."""
        hits, misses, chance = self._binomial()
        added = prior / np.minimum(chance, 1 - chance)
        return (hits / chance + added) / (misses / (1 - chance) + added)

    def gain(self, ratio: np.ndarray | float = 1) -> np.ndarray:
        """The log of the likelihood ratio against `ratio`, with the sign of the difference."""
        hits, misses, chance = self._binomial(ratio)
        share = hits / (hits + misses).clip(1e-9)
        gain = xlogy(hits, share / chance) + xlogy(misses, (1 - share) / (1 - chance))
        return np.sign(share - chance) * gain

    def p_value(self, ratio: np.ndarray | float = 1) -> np.ndarray:
        """The two-sided p-value of the rates' having this ratio."""
        hits, misses, chance = self._binomial(ratio)
        above = betainc(hits + 1e-9, misses + 1, chance)
        return np.minimum(2 * np.minimum(above, betainc(misses + 1e-9, hits + 1, 1 - chance)), 1)


def contrast(
    counts: np.ndarray,
    exposure: np.ndarray,
    members: sparse.csr_array,
    starts: np.ndarray,
    ends: np.ndarray,
) -> Contrast:
    """Set each interval of periods against all the other periods.

    Parameters
    ----------
    counts, exposure
        By stratum and period.
    members
        Sums the strata into series.
    """
    strata = np.flatnonzero(counts.any(axis=1) & exposure.any(axis=1))
    periods = np.arange(counts.shape[1])[:, None]
    is_inside = ((starts <= periods) & (periods < ends)).astype(np.float32)
    counts, exposure, members = counts[strata], exposure[strata], members[:, strata]
    total = counts.sum(axis=1, keepdims=True)
    chance = (exposure / exposure.sum(axis=1, keepdims=True)) @ is_inside
    expected = members @ (total * chance)
    variance = expected - members @ (total * chance**2)
    totals = np.broadcast_to(members @ total, expected.shape)
    return Contrast((members @ counts) @ is_inside, totals, expected, variance.clip(0))


def common_ratio(of_topics: Contrast) -> np.ndarray:
    """Tell how all topics move together in each interval: the median of their ratios."""
    is_thick = of_topics.total[:, 0] >= 4 * MIN_COMPLAINTS
    if is_thick.sum() < MIN_TOPICS:
        return np.ones(of_topics.total.shape[1])
    return np.median(of_topics.at(is_thick).ratio(prior=0.5), axis=0)


class Strongest(NamedTuple):
    """For each series that stands out anywhere: where it does so most."""

    series: np.ndarray
    interval: np.ndarray
    ratio: np.ndarray
    p_value: np.ndarray  # allowing for the intervals that were tried


def strongest(
    own: Contrast,
    others: Contrast | np.ndarray,
    tries: np.ndarray,
    min_ratio: float = MIN_RATIO,
    min_complaints: float = MIN_COMPLAINTS,
) -> Strongest:
    """Find where each series differs most, both from its own rest and from how others move.

    Parameters
    ----------
    others
        For each interval: the ratio by which others move, or the contrast of all reviews, of which
        each series is a part.
    tries
        For each interval, the number of tests that it counts as one of.
    """
    series, interval = np.nonzero((own.inside - own.expected) ** 2 > 5 * own.variance + 1e-3)
    own, tries = own.at((series, interval)), tries[interval]
    if isinstance(others, Contrast):
        usual = others.at(interval).without(own).ratio(prior=2)
    else:
        usual = others[interval]
    ratio = own.ratio()
    has_risen = ratio > 1
    usual = np.where(has_risen, usual.clip(1), usual.clip(None, 1))
    is_large = np.where(has_risen, ratio / usual, usual / ratio) >= min_ratio
    is_large &= np.where(has_risen, own.inside, own.total - own.inside) >= min_complaints - 1e-3
    order = np.lexsort([np.log(tries) - np.abs(own.gain(usual)), series])
    order = order[is_large[order]]
    best = order[np.unique(series[order], return_index=True)[1]]
    p_value = tries[best] * own.at(best).p_value(usual[best])
    return Strongest(series[best], interval[best], ratio[best], p_value.clip(0, 1))


def q_values(p_values: np.ndarray, tests: int | np.integer = 0) -> np.ndarray:
    """Adjust the smallest p-values of so many tests, by the method of Benjamini and Hochberg."""
    order = np.argsort(p_values)
    stepped = p_values[order] * (tests or len(order)) / np.arange(1, len(order) + 1)
    return np.minimum.accumulate(stepped[::-1])[::-1].clip(max=1)[np.argsort(order)]
