"""Lay the statistics of `wmil.inference` out as `drivers`, `item_drivers` and `changes`."""

import datetime as dt
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from wmil.inference import changes, costs
from wmil.inference.costs import Estimate
from wmil.tables import findings
from wmil_pipeline.findings.counts import REST, Cells, Counts

_EACH_DAY = np.arange(1, changes.WINDOWS[-1] + 1)


@dataclass(frozen=True)
class Views:
    """Each view is an attribute. `item_id` holds the values of the column that was grouped by."""

    counts: Counts

    @property
    def _topics(self) -> np.ndarray:
        return np.arange(len(self.counts.topics))

    def _table(self, schema: pa.Schema, topics: np.ndarray, **columns: object) -> pa.Table:
        described = self.counts.topics.select(["topic", "name", "aspect"]).take(topics)
        columns |= zip(described.column_names, described.columns, strict=True)
        return pa.table(columns, schema=schema)

    @cached_property
    def _effects(self) -> Estimate:
        sample = self.counts.rated_opinions()
        return costs.estimate_effects(sample.opinions, sample.ratings, sample.items)

    @cached_property
    def drivers(self) -> pa.Table:
        if not len(topics := self._topics):
            return findings.DRIVERS.empty_table()
        cells, praise = self.counts.by_group, self.counts.praise.sum(axis=0)
        complaints = cells.complaints.sum(axis=0)
        reviews = cells.reviews.sum(axis=0) @ (self.counts.reach > 0)
        share, effect = costs.shares(complaints, reviews), self._effects.take(topics)
        gain = self._effects.take(len(topics) + topics)
        # What praise earns is what its opposite would cost.
        lost = costs.cost_in_stars(
            costs.shares(praise, reviews), Estimate(-gain.value, gain.variance)
        )
        return self._table(
            findings.DRIVERS,
            topics,
            reviews=complaints,
            share=share.value,
            **costs.cost_in_stars(share, effect),
            effect=pa.array(effect.value, mask=complaints == 0),
            praise_reviews=praise,
            praise_stars=0 - lost["stars"],
            praise_stars_low=0 - lost["stars_high"],
            praise_stars_high=0 - lost["stars_low"],
            kind=self.counts.topics["kind"],
        ).sort_by("stars")

    def prior_reviews(self, topic: int) -> dict[str, float]:
        """Tell, for each side, how many reviews of an item its mean share is worth beside."""
        cells = self.counts.by_group
        reviews = cells.reviews @ (self.counts.reach[:, topic] > 0)
        return {
            side: costs.prior_reviews(counts[:, [topic]].toarray()[:, 0], reviews)
            for side, counts in {
                "complaints": cells.complaints,
                "praise": self.counts.praise,
            }.items()
        }

    def _drivers_of(self, topic: int) -> pa.Table:
        cells = self.counts.by_group
        complaints = cells.complaints[:, [topic]].toarray()[:, 0]
        reviews = cells.reviews @ (self.counts.reach[:, topic] > 0)
        groups = np.flatnonzero(complaints[1:]) + 1
        share = costs.shrunk_shares(complaints, reviews).take(groups)
        topics = np.full(len(groups), topic)
        return self._table(
            findings.ITEM_DRIVERS,
            topics,
            item_id=self.counts.groups.take(groups),
            reviews=complaints[groups],
            share=complaints[groups] / reviews[groups],
            **costs.cost_in_stars(share, self._effects.take(topics)),
            shrunk_share=share.value,
            all_reviews=reviews[groups],
        )

    @cached_property
    def item_drivers(self) -> pa.Table:
        parts = [findings.ITEM_DRIVERS.empty_table(), *map(self._drivers_of, self._topics)]
        return pa.concat_tables(parts).sort_by("stars")

    def _series(self, cells: Cells, groups: int, topic: int) -> tuple[np.ndarray, ...]:
        """Return a topic's complaints, its reviews, and those weighted by their model's reach.

        Each has a row for all reviews together and then one for each group, and a column a period.
        """
        reach = self.counts.reach[:, topic]
        flat = (
            cells.complaints[:, [topic]].toarray(),
            *(cells.reviews @ w for w in (reach > 0, reach)),
        )
        series = tuple(values.reshape(groups + 1, -1) for values in flat)
        for values in series:
            values[REST] = values.sum(axis=0)
        return series

    @cached_property
    def _tests(self) -> pa.Table:
        """The `group`, `topic` and `q_value` of every series that is thick enough to test."""
        sizes = self.counts.by_group.reviews.sum(axis=1)
        large = np.flatnonzero(sizes[1:] >= 2 * changes.MIN_REVIEWS) + 1
        # The only group would repeat every change of all reviews together.
        large = large[sizes[large] < sizes.sum()]
        cells, p_values = self.counts.by_period(large, changes.WINDOWS), []
        for topic in self._topics:
            complaints, _, weighted = self._series(cells, len(large), topic)
            is_thick = complaints.sum(axis=1) >= changes.MIN_COMPLAINTS
            p_values.append(np.full(len(complaints), np.nan))
            p_values[-1][is_thick] = changes.best_splits(
                complaints[is_thick], weighted[is_thick]
            ).p_value
        topic, place = np.nonzero(~np.isnan(p_values))
        q_value = changes.q_values(np.array(p_values)[topic, place], place == REST)
        return pa.table({"group": np.r_[REST, large][place], "topic": topic, "q_value": q_value})

    @property
    def tested_series(self) -> int:
        return len(self._tests) if len(self._topics) and self.counts.last_day else 0

    @cached_property
    def changes(self) -> pa.Table:
        parts, last_day = [findings.CHANGES.empty_table()], self.counts.last_day
        if not (self.tested_series and last_day):
            return parts[0]
        group, topic, q_value = (column.to_numpy() for column in self._tests.columns)
        passes = q_value <= changes.FALSE_DISCOVERY_RATE
        # Those that pass are split again, to the day.
        flagged = np.union1d(group[passes], REST)
        cells = self.counts.by_period(flagged[1:], _EACH_DAY)
        for number in np.unique(topic[passes]):
            own = np.flatnonzero(passes & (topic == number))
            rows = np.searchsorted(flagged, group[own])
            complaints, reviews, weighted = (
                values[rows] for values in self._series(cells, len(flagged) - 1, number)
            )
            split = changes.best_splits(complaints, weighted)
            reviews_after = reviews.cumsum(axis=1)[np.arange(len(own)), split.period]
            parts.append(
                self._table(
                    findings.CHANGES,
                    topic[own],
                    item_id=self.counts.groups.take(group[own]),
                    since=[last_day - dt.timedelta(days) for days in split.period.tolist()],
                    share_before=split.sum_before / split.reviews_before,
                    share_after=split.sum_after / split.reviews_after,
                    reviews=split.sum_after,
                    all_reviews=reviews_after,
                    reviews_before=split.sum_before,
                    all_reviews_before=reviews.sum(axis=1) - reviews_after,
                    q_value=q_value[own],
                )
            )
        return pa.concat_tables(parts).sort_by("q_value")
