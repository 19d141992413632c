"""Find the shares and the ratings that rose or fell, like for like, at any time.

A *series* is one figure over time, such as a topic's complaints at one item. Each is tested for a
step at every edge between periods, and for bursts of several lengths. A topic must move more than
all topics do together, and an item more than the others. Those that pass at the false-discovery
rate are then described by `shapes`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from wmil.inference.contrasts import (
    FALSE_DISCOVERY_RATE,
    MIN_COMPLAINTS,
    MIN_RATIO,
    Contrast,
    common_ratio,
    contrast,
    q_values,
    strongest,
)
from wmil.inference.shapes import MIN_REVIEWS, Kind, Series, shape_of
from wmil.inference.tally import ALL, UNDATED, Panel, Tally

VAGUE_DAYS = 45
MIN_DIFFERENCE = 0.04  # between two mean ratings, as a part of their scale


class Window(NamedTuple):
    """A stretch of days, both ends included, with its figure."""

    first: int
    last: int
    total: float  # of the complaints, or of the ratings
    reviews: int
    value: float  # their ratio, corrected for the reach of the models


class Change(NamedTuple):
    """A rise or fall. It began after `before`, on a day from `earliest` to `latest`."""

    group: int
    topic: int
    kind: Kind
    before: Window
    after: Window
    now: Window
    since: int
    earliest: int
    latest: int
    q_value: float

    def repeats(self, of_all: "Change | None") -> bool:
        """Tell whether this group is the bulk of all reviews, and so only tells their change."""
        return bool(
            of_all
            and self.before.reviews > of_all.before.reviews / 2
            and (self.after.value - self.before.value) * (of_all.after.value - of_all.before.value)
            > 0
        )

    @property
    def is_vague(self) -> bool:
        """Whether naming one day would claim too much."""
        span = self.now.last - self.before.first
        return self.latest - self.earliest > min(max(span / 5, 3), VAGUE_DAYS)


def intervals(periods: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """List the starts and the ends of the steps and bursts, and how many tries each counts as."""
    steps = [(start, periods) for start in range(1, periods)]
    bursts = [
        (start, start + size)
        for size in (1, 2, 4, 8, 16, 32)
        for start in range(1, periods - size, -(-size // 2))
    ]
    starts, ends = np.array([*steps, *bursts]).T
    # Neighbouring steps are nearly one test.
    return starts, ends, np.where(ends == periods, len(steps) / 2 + 1, 2 * len(bursts))


@dataclass(frozen=True)
class ChangeFinder:
    """Finds the changes in a tally whose `time` is the day."""

    tally: Tally
    min_ratio: float = MIN_RATIO

    @property
    def can_test(self) -> bool:
        """Whether some day has enough reviews on either side."""
        reviews = self.tally.days[1].cumsum()
        is_split = (reviews >= MIN_REVIEWS) & (reviews[-1:] - reviews >= MIN_REVIEWS)
        return bool(self.tally.topics and is_split.any())

    @cached_property
    def panel(self) -> Panel:
        return Panel(self.tally, self.tally.edges)

    @cached_property
    def _scan(self) -> tuple[Contrast, np.ndarray, int]:
        """Return each topic's contrasts in all reviews, the groups' best ones, and their tests.

        The second has the columns group, topic, interval and p-value.
        """
        *spans, tries = intervals(self.panel.periods)
        members, overall, found, tests = self.tally.members, [], [], 0
        for topic in range(self.tally.topics):
            counts, exposure = self.panel.of(topic)
            groups = np.flatnonzero((members @ counts.sum(axis=1))[1:] >= MIN_COMPLAINTS) + 1
            groups = groups if self.tally.has_groups else groups[:0]
            both = contrast(counts, exposure, members[np.r_[ALL, groups]], *spans)
            overall.append(both.at(ALL))
            best = strongest(both.at(slice(1, None)), overall[-1], tries, self.min_ratio)
            found.append(
                [groups[best.series], 0 * best.series + topic, best.interval, best.p_value]
            )
            tests += len(groups)
        return Contrast(*map(np.array, zip(*overall, strict=True))), np.hstack(found), tests

    @property
    def overall(self) -> Contrast:
        """A row for each topic, and a column for each of the `intervals`."""
        return self._scan[0]

    @cached_property
    def _by_day(self) -> sparse.csc_array:
        """The reviews, with a row for each day and a column for each stratum and kind."""
        tally, days, rows = self.tally, self.tally.days[0], self.tally.reviews.time != UNDATED
        cells = tally.reviews.take(rows)
        places = (
            cells.time - days[0],
            cells.stratum.astype(np.int64) * tally.kinds + tally.kind[rows],
        )
        shape = np.ptp(days) + 1, tally.strata * tally.kinds
        return sparse.csc_array((cells.number.astype(np.float32), places), shape)

    def _rates(self, topic: int, strata: slice, interval: int) -> np.ndarray:
        """Fit the strata's rates, given that all of them differ in this interval."""
        if strata.stop - strata.start == 1:
            return np.ones(1)
        start, end, _ = (values[interval] for values in intervals(self.panel.periods))
        sides = np.eye(2)[[int(start <= at < end) for at in range(self.panel.periods)]]
        counts, exposure = (values[strata] @ sides for values in self.panel.of(topic))
        levels = np.ones(2)
        for _ in range(30):
            rates = counts.sum(axis=1) / (exposure @ levels + 1e-12)
            levels = (counts.sum(axis=0) + 0.01) / (rates @ exposure + 0.01)
        return rates

    def _describe(self, group: int, topic: int, interval: int, q_value: float) -> Change | None:
        tally, first_day = self.tally, self.tally.days[0][0]
        first, end = (
            np.searchsorted(tally.group_of, [group, group + 1]) if group else (0, tally.strata)
        )
        by_day = self._by_day[:, first * tally.kinds : end * tally.kinds] if group else self._by_day
        reach = np.tile(tally.reach[:, topic], tally.lengths * (end - first))
        rates = self._rates(topic, slice(first, end), interval)
        exposure = by_day @ np.outer(rates, tally.exposures[:, topic]).ravel().astype(np.float32)
        reviews, reached = (by_day @ weights.astype(np.float32) for weights in (reach > 0, reach))
        own = tally.by_topic[topic]
        own = own.take((own.stratum >= first) & (own.stratum < end) & (own.time != UNDATED))
        counts, days = (
            np.bincount(own.time - first_day, own.number, len(reviews)),
            np.flatnonzero(reviews),
        )
        series = Series(
            days + first_day, *(v[days].astype(float) for v in (counts, exposure, reviews))
        )
        if not (shape := shape_of(series, self.panel.edges, self.min_ratio)):
            return None

        def window(part: slice) -> Window:
            total, (first, last) = series.counts[part].sum(), series.days[part][[0, -1]].tolist()
            value = total / reached[days[part]].sum(dtype=float)
            return Window(first, last, total, round(series.reviews[part].sum()), value)

        before, after, now = map(window, (shape.before, shape.after, shape.now))
        has_risen = series.level(shape.after) > series.level(shape.before)
        low, high = (before, after) if has_risen else (after, before)
        if high.value < self.min_ratio**0.5 * low.value:
            return None  # a change in the mix hides it, so its figures would contradict it
        dates = series.days[[shape.before.stop, shape.earliest, shape.latest]].tolist()
        return Change(
            group, topic, shape.kind, before, after, now, dates[0], dates[1], dates[2], q_value
        )

    def changes(self) -> list[Change]:
        """List at most one change for each series, the surest first."""
        if not self.can_test:
            return []
        overall, of_groups, tests = self._scan
        tries = intervals(self.panel.periods)[2]
        best = strongest(overall, common_ratio(overall), tries, self.min_ratio)
        of_all = np.array([0 * best.series, best.series, best.interval, best.p_value])
        # The two families share the rate, so that the few series of all reviews do not drown.
        for family, count in ((of_all, self.tally.topics), (of_groups, tests)):
            family[3] = q_values(family[3], count * (2 if tests else 1))
        passed = [row for row in np.hstack([of_all, of_groups]).T if row[3] <= FALSE_DISCOVERY_RATE]
        described = (self._describe(int(g), int(t), int(i), float(q)) for g, t, i, q in passed)
        found = sorted(filter(None, described), key=lambda change: change.q_value)
        told = {change.topic: change for change in found if change.group == ALL}
        return [c for c in found if c.group == ALL or not c.repeats(told.get(c.topic))]


class DailyRatings(NamedTuple):
    """A long table of the ratings' numbers, sums, and sums of squares."""

    group: np.ndarray
    day: np.ndarray
    reviews: np.ndarray
    sums: np.ndarray
    squares: np.ndarray


def rating_changes(
    ratings: DailyRatings,
    bounds: tuple[float, float],
) -> list[Change]:
    """Find the changes of a mean rating, in all reviews and in each group.

    The stars that reviews fall short of the top are tested as if they were complaints, in units
    that make their variance that of a count. So a `burst` is a dip.
    """
    group, day, reviews, sums, squares = ratings
    lost = bounds[1] * reviews - sums
    variance = (squares.sum() - sums.sum() ** 2 / max(reviews.sum(), 1)) / max(reviews.sum(), 1)
    if not (variance > 1e-9 and lost.sum() > 0):
        return []
    usual = lost.sum() / reviews.sum()
    unit, min_ratio = variance / usual, 1 + MIN_DIFFERENCE * (bounds[1] - bounds[0]) / usual
    # Over all reviews it is the plain mean, whatever the mix of groups, as a chart shows it.
    overall, by_group = (
        ChangeFinder(Tally.plain(groups, day, reviews, lost.clip(0) / unit), min_ratio)
        for groups in (0 * group, group)
    )
    found = overall.changes()
    found += [change for change in by_group.changes() if change.group != ALL] if group.any() else []

    def in_stars(window: Window) -> Window:
        mean = bounds[1] - unit * window.value
        return window._replace(total=mean * window.reviews, value=mean)

    return [
        change._replace(
            before=in_stars(change.before), after=in_stars(change.after), now=in_stars(change.now)
        )
        for change in found
    ]
