"""Counts of reviews and complaints, and how many complaints like reviews would be expected to have.

A review's expected complaints of a topic are

    its stratum's rate × the factor for its length × the reach of the model that scored it.

A *stratum* is an item, within a group of reviews. The last two factors are the review's *exposure*.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

ALL = 0  # the series of all reviews. As a group, it has those that belong to no other
UNDATED = -(2**30)
NEWEST_DAYS = 14
LENGTH_PRIOR = 2  # in complaints: how far a topic's factors keep to those of all topics


class Cells(NamedTuple):
    """A long table of counts. `time` is a day, or the side of a comparison."""

    stratum: np.ndarray
    length: np.ndarray  # the class of the review's length
    time: np.ndarray
    column: np.ndarray
    number: np.ndarray

    def take(self, rows: np.ndarray) -> "Cells":
        return Cells(*(values[rows] for values in self))


def _sums(rows: np.ndarray, columns: np.ndarray, values: np.ndarray, *shape: int) -> np.ndarray:
    flat = np.bincount(rows.astype(np.int64) * shape[1] + columns, values, shape[0] * shape[1])
    return flat.reshape(shape)


@dataclass(frozen=True)
class Tally:
    """The reviews and their complaints.

    Parameters
    ----------
    reviews
        Its `column` is the set of batches that the reviews are in.
    complaints
        Its `column` is the topic.
    reach
        For each set of batches and topic, how much of it the model finds; 0 if it lacks the topic.
    group_of
        The group of each stratum, ascending.
    """

    reviews: Cells
    complaints: Cells
    reach: np.ndarray
    group_of: np.ndarray

    @classmethod
    def plain(
        cls, group: np.ndarray, time: np.ndarray, reviews: np.ndarray, counts: np.ndarray
    ) -> Self:
        """Tally one figure with no regard to lengths. Each group is one stratum."""
        zeros = np.zeros(len(group), np.int64)
        of_reviews, counted = (Cells(group, zeros, time, zeros, own) for own in (reviews, counts))
        return cls(of_reviews, counted, np.ones((1, 1)), np.arange(group.max(initial=0) + 1))

    @property
    def topics(self) -> int:
        return int(self.reach.shape[1])

    @property
    def strata(self) -> int:
        return len(self.group_of)

    @property
    def has_groups(self) -> bool:
        """Whether there are several. The only one would repeat all that is found in all reviews."""
        return bool(self.strata and self.group_of[0] != self.group_of[-1])

    @cached_property
    def lengths(self) -> int:
        return int(self.reviews.length.max(initial=0)) + 1

    @property
    def kinds(self) -> int:
        """The number of pairs of a length and a set of batches."""
        return self.lengths * len(self.reach)

    @cached_property
    def kind(self) -> np.ndarray:
        """That pair, for each cell of `reviews`."""
        return self.reviews.length.astype(np.int64) * len(self.reach) + self.reviews.column

    @cached_property
    def days(self) -> tuple[np.ndarray, np.ndarray]:
        """The days that have reviews, and the number of each one's."""
        time, is_dated = self.reviews.time, self.reviews.time != UNDATED
        first = time[is_dated].min(initial=-UNDATED)
        reviews = np.bincount(time[is_dated] - first, self.reviews.number[is_dated])
        return np.flatnonzero(reviews) + first, reviews[reviews > 0]

    @cached_property
    def by_topic(self) -> list[Cells]:
        order = np.argsort(self.complaints.column.astype(np.int16), kind="stable")
        ends = np.searchsorted(self.complaints.column[order], np.arange(1, self.topics))
        return [self.complaints.take(rows) for rows in np.split(order, ends)]

    @cached_property
    def members(self) -> sparse.csr_array:
        """The matrix that sums strata into series: that of `ALL`, and then each group's."""
        strata, grouped = np.arange(self.strata), np.flatnonzero(self.group_of != ALL)
        cells = np.r_[0 * strata, self.group_of[grouped]], np.r_[strata, grouped]
        shape = self.group_of.max(initial=0) + 1, self.strata
        return sparse.csr_array((np.ones(len(cells[0]), np.float32), cells), shape)

    @cached_property
    def edges(self) -> np.ndarray:
        """Cut time so that no period has many reviews or many days, and the last are short."""
        days, reviews = self.days
        if not len(days):
            return days
        end = days[-1] + 1
        by_reviews = days[np.searchsorted(reviews.cumsum(), np.arange(56) / 56 * reviews.sum())]
        by_days, recent = np.linspace(days[0], end, 13), end - np.geomspace(1, 90, 12).round()
        # Each period starts on a day that has reviews.
        return np.append(days, end)[
            np.unique(np.searchsorted(days, np.r_[by_reviews, by_days, recent]))
        ]

    def _common_factors(self) -> tuple[np.ndarray, np.ndarray]:
        """Fit one factor for each length, and a rate for each stratum and topic."""
        own, cells = self.complaints, self.reviews
        reviews = _sums(cells.stratum, self.kind, cells.number, self.strata, self.kinds)
        of_strata = _sums(own.stratum, own.column, own.number, self.strata, self.topics)
        of_lengths, factors = (
            np.bincount(own.length, own.number, self.lengths),
            np.ones(self.lengths),
        )
        for _ in range(4):
            rates = of_strata / (reviews @ np.kron(factors[:, None], self.reach) + 1e-12)
            expected = (reviews.T @ rates).reshape(self.lengths, -1) @ self.reach.ravel()
            factors = (of_lengths + 0.1) / (expected + 0.1)
        return factors, rates

    @cached_property
    def exposures(self) -> np.ndarray:
        """The exposure of each kind of review to each topic.

        A topic's own factors are fitted as if it had never changed, so where time and length go
        together, length gets the credit. The newest days are left out of that, or it would explain
        away an outbreak whose reviews are of an unusual length.
        """
        (common, rates), days = self._common_factors(), self.days[0]
        last = days[-1] - min(NEWEST_DAYS, np.ptp(days) // 10) if len(days) else UNDATED
        is_fitted, own = (
            self.reviews.time <= last,
            self.complaints.take(self.complaints.time <= last),
        )
        cells, kinds = self.reviews.take(is_fitted), self.kind[is_fitted]
        reviews = _sums(cells.stratum, kinds, cells.number, self.strata, self.kinds)
        expected = (reviews.T @ rates).reshape(self.lengths, -1, self.topics)
        expected = (expected * self.reach).sum(axis=1) * common[:, None]
        of_lengths = _sums(own.length, own.column, own.number, self.lengths, self.topics)
        expected *= of_lengths.sum(axis=0) / expected.sum(axis=0).clip(1e-12)
        factors = (of_lengths + LENGTH_PRIOR) / (expected + LENGTH_PRIOR)
        return ((common[:, None] * factors)[:, None] * self.reach).reshape(self.kinds, self.topics)


@dataclass(frozen=True)
class Panel:
    """A tally in periods. Period j runs from `edges[j]` up to `edges[j + 1]`."""

    tally: Tally
    edges: np.ndarray

    @property
    def periods(self) -> int:
        return len(self.edges) - 1

    def _placed(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        """Return the cells that lie in a period, and their places among strata and periods."""
        rows = np.flatnonzero((cells.time >= self.edges[0]) & (cells.time < self.edges[-1]))
        period_of = np.repeat(np.arange(self.periods), np.diff(self.edges))
        period = period_of[cells.time[rows] - self.edges[0]]
        return rows, cells.stratum[rows].astype(np.int64) * self.periods + period

    @cached_property
    def _reviews(self) -> sparse.csr_array:
        tally, (rows, places) = self.tally, self._placed(self.tally.reviews)
        values = tally.reviews.number[rows].astype(np.float32), (places, tally.kind[rows])
        return sparse.csr_array(values, (tally.strata * self.periods, tally.kinds))

    def weighed(self, weights: np.ndarray) -> np.ndarray:
        """Sum a weight for each kind of review, by stratum and period."""
        return (self._reviews @ weights.astype(np.float32)).reshape(-1, self.periods)

    def of(self, topic: int) -> tuple[np.ndarray, np.ndarray]:
        """Return a topic's complaints and the exposure to it, by stratum and period."""
        cells = self.tally.by_topic[topic]
        rows, places = self._placed(cells)
        counts = np.bincount(places, cells.number[rows], self._reviews.shape[0]).astype(np.float32)
        return counts.reshape(-1, self.periods), self.weighed(self.tally.exposures[:, topic])
