"""Tell whether the newest days differ from those before, by a test that may be repeated daily.

A year has a budget of one false alert. It is divided among its days, the series and the windows
that are tried, so looking every day spends no more than that. Once a level is known, the baseline
starts within it: it is not told again, and an outbreak on top of it is.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from wmil.inference.contrasts import MIN_COMPLAINTS, Contrast, common_ratio, contrast, strongest
from wmil.inference.shapes import MIN_REVIEWS, dispersion
from wmil.inference.tally import ALL, Panel, Tally

DAILY_RATE = 1 / 365
WATCHED_RATE, WATCHED_COMPLAINTS = 1 / 60, 2  # for each topic that is watched
# Days before the end at which a window may start, and last where the baseline does.
AGES = np.r_[1:28, 28:91:7, 91:456:28]
TRIES = 14  # that those windows count as, since neighbours are nearly one test


class Level(NamedTuple):
    """The days on which a series was last found to have a new level."""

    since: int
    until: int


class Signal(NamedTuple):
    """A series whose share since a day differs from its baseline's."""

    group: int
    topic: int
    has_risen: bool
    since: int
    reviews: int
    all_reviews: int
    reviews_before: int
    all_reviews_before: int


@dataclass(frozen=True)
class _Windows:
    """One topic's counts for the windows that end with the newest day."""

    panel: Panel
    topic: int
    levels: Mapping[int, Level]  # by group

    @cached_property
    def _strata(self) -> tuple[np.ndarray, np.ndarray]:
        return self.panel.of(self.topic)

    @cached_property
    def _open(self) -> tuple[np.ndarray, np.ndarray]:
        """For each series and period: whether it counts, and whether a window may start there."""
        starts, series = self.panel.edges[:-1], self.panel.tally.members.shape[0]
        first, last = np.full((2, series, 1), -np.inf)
        for group, level in self.levels.items():
            first[group], last[group] = (level.since + level.until) // 2, level.until
        return starts >= first, starts > last

    @cached_property
    def _series(self) -> tuple[np.ndarray, np.ndarray]:
        """The complaints and the reviews that count, by series and period."""
        tally = self.panel.tally
        reviews = self.panel.weighed(np.tile(tally.reach[:, self.topic] > 0, tally.lengths))
        return tally.members @ self._strata[0] * self._open[
            0
        ], tally.members @ reviews * self._open[0]

    @cached_property
    def noise(self) -> float:
        return dispersion(*(values.sum(axis=0) for values in self._strata))

    def groups(self, least: int) -> np.ndarray:
        """List the groups that have so many complaints."""
        found = np.flatnonzero(self._series[0][1:].sum(axis=1) >= least) + 1
        return found if self.panel.tally.has_groups else found[:0]

    def contrasts(
        self, series: np.ndarray, baseline_of: np.ndarray, is_pooled: bool = False
    ) -> Contrast:
        """Set each window against what is before it.

        Parameters
        ----------
        baseline_of
            For each stratum, the series whose baseline it keeps to.
        is_pooled
            Whether a series is taken as one stratum.
        """
        counts, exposure = (values * self._open[0][baseline_of] for values in self._strata)
        members, periods = self.panel.tally.members[series], self.panel.periods
        if is_pooled:
            counts, exposure, members = (
                members @ counts,
                members @ exposure,
                sparse.eye_array(len(series), format="csr"),
            )
        found = contrast(counts, exposure, members, np.arange(periods), np.full(periods, periods))
        return found.overdispersed(self.noise)

    def signals(
        self,
        series: np.ndarray,
        own: Contrast,
        others: Contrast | np.ndarray,
        least: int,
        rate: float,
    ) -> Iterator[Signal]:
        """Give those of the series whose best window has a p-value of at most `rate`."""
        counts, reviews = (values[series] for values in self._series)
        may_start = (
            self._open[1][series]
            & (reviews.cumsum(axis=1) - reviews >= MIN_REVIEWS)
            & (reviews > 0)
        )
        own = own._replace(inside=np.where(may_start, own.inside, own.expected))
        best = strongest(
            own, others, np.full(self.panel.periods, TRIES), min_complaints=least / self.noise
        )
        for at, start, ratio, p_value in zip(*best, strict=True):
            after, before = (
                [round(v[at, part].sum()) for v in (counts, reviews)]
                for part in (slice(start, None), slice(start))
            )
            has_risen = after[0] * before[1] > before[0] * after[1]
            if p_value <= rate and has_risen == (ratio > 1):
                yield Signal(
                    int(series[at]),
                    self.topic,
                    has_risen,
                    int(self.panel.edges[start]),
                    *after,
                    *before,
                )


def signals(
    tally: Tally, levels: Mapping[tuple[int, int], Level], watched: Collection[int]
) -> Iterator[Signal]:
    """Test the days up to the newest.

    Parameters
    ----------
    levels
        What is known already, by group and topic.
    watched
        Topics that have a larger budget of their own, and need fewer complaints. Their rise is news
        even if a new item has brought it, or if all topics rise.
    """
    panel, whole = Panel(tally, tally.days[0][-1] + 1 - np.r_[AGES[::-1], 0]), np.array([ALL])
    of_topics = [
        _Windows(panel, topic, {g: level for (g, own), level in levels.items() if own == topic})
        for topic in range(tally.topics)
    ]
    overall = [own.contrasts(whole, 0 * tally.group_of, own.topic in watched) for own in of_topics]
    common = common_ratio(Contrast(*map(np.vstack, zip(*overall, strict=True))))
    tests = sum(len(own.groups(MIN_COMPLAINTS)) for own in of_topics)
    for own, of_all in zip(of_topics, overall, strict=True):
        least, usual, rates = (
            MIN_COMPLAINTS,
            common,
            DAILY_RATE / 3 / np.array([tally.topics, max(tests, 1)]),
        )
        if own.topic in watched:
            least, usual = WATCHED_COMPLAINTS, np.ones(panel.periods)
            rates = WATCHED_RATE / np.array([1, max(len(own.groups(least)), 1)])
        yield from own.signals(whole, of_all, usual, least, rates[0])
        groups = own.groups(least)
        both = own.contrasts(np.r_[ALL, groups], tally.group_of)
        yield from own.signals(groups, both.at(slice(1, None)), both.at(ALL), least, rates[1])
