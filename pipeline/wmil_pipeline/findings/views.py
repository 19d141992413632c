"""Lay the statistics of `wmil.inference` out as `drivers`, `item_drivers` and `changes`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from wmil.inference import costs
from wmil.inference.changes import Change, ChangeFinder, rating_changes
from wmil.inference.comparisons import standing
from wmil.inference.contrasts import FALSE_DISCOVERY_RATE, MIN_RATIO, q_values
from wmil.inference.corrections import Labels, corrected
from wmil.inference.costs import Estimate, Regression
from wmil.inference.shifts import shifts
from wmil.tables import findings
from wmil_pipeline.findings.counts import Counts, RatedOpinions, date_of
from wmil_pipeline.findings.extract.tables import Row
from wmil_pipeline.findings.labels import LabelledSample


def dated(change: Change, figure: str) -> Row:
    """Give a change the fields of `findings.Dated`, and its three values of the `figure`."""
    before, after, now = change.before, change.after, change.now
    return {
        "since": date_of(change.since),
        f"{figure}_before": before.value,
        f"{figure}_after": after.value,
        f"{figure}_now": now.value,
        "all_reviews": after.reviews,
        "all_reviews_before": before.reviews,
        "q_value": change.q_value,
        "shape": change.kind,
        "since_low": date_of(change.earliest),
        "since_high": date_of(change.latest),
        "is_vague": change.is_vague,
        "before_from": date_of(before.first),
        "after_from": date_of(after.first),
        "until": None if after == now else date_of(after.last),
        "now_from": date_of(now.first),
    }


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
        if not self.counts.extract.subjects.has_ratings:
            in_stars = (name for name in columns if "stars" in name or name == "effect")
            columns |= dict.fromkeys(in_stars, pa.nulls(len(topics), pa.float64()))
        return pa.table(columns, schema=schema)

    @cached_property
    def _labelled(self) -> LabelledSample:
        return LabelledSample.of(self.counts)

    @cached_property
    def _sample(self) -> RatedOpinions:
        return self.counts.rated_opinions(self._labelled.keys)

    @cached_property
    def regression(self) -> Regression:
        return costs.regress(self._sample.opinions, self._sample.ratings, self._sample.items)

    @cached_property
    def labels(self) -> dict[int, Labels]:
        """The random labels of each topic that has them."""
        keys, fitted = self._sample.keys, self.regression
        is_labelled = np.isin(keys, self._labelled.keys)
        residuals = dict(
            zip(keys[is_labelled].tolist(), fitted.residuals[is_labelled], strict=True)
        )
        found = (
            self._labelled.of_topic(at, fitted.effects.value[at], residuals) for at in self._topics
        )
        return {topic: labels for topic, labels in enumerate(found) if labels}

    def _shares_and_costs(
        self, complaints: np.ndarray, reviews: np.ndarray
    ) -> dict[str, np.ndarray]:
        share, effect = (
            costs.shares(complaints, reviews),
            self.regression.effects.take(self._topics),
        )
        low, high = costs.share_interval(complaints, reviews)
        columns = {"share": share.value.copy(), "share_low": low, "share_high": high}
        columns |= costs.cost_in_stars(share, effect)
        residuals = self.regression.residuals
        noise = float(np.sqrt(residuals @ residuals / max(len(residuals), 1)))
        for topic, labels in self.labels.items():
            values = np.ravel(corrected(share.take(topic), effect.take(topic), labels, noise))
            for column, value in zip(columns.values(), values, strict=True):
                column[topic] = value
        return columns | {"is_corrected": np.isin(self._topics, list(self.labels))}

    @cached_property
    def drivers(self) -> pa.Table:
        if not len(topics := self._topics):
            return findings.DRIVERS.empty_table()
        counts, effects = self.counts, self.regression.effects
        (praise, complaints, reviews), gain = counts.totals, effects.take(len(topics) + topics)
        # What praise earns is what its opposite would cost.
        lost = costs.cost_in_stars(
            costs.shares(praise, reviews), Estimate(-gain.value, gain.variance)
        )
        return self._table(
            findings.DRIVERS,
            topics,
            reviews=complaints,
            **self._shares_and_costs(complaints, reviews),
            effect=pa.array(effects.value[topics], mask=complaints == 0),
            praise_reviews=praise,
            praise_stars=0 - lost["stars"],
            praise_stars_low=0 - lost["stars_high"],
            praise_stars_high=0 - lost["stars_low"],
            kind=counts.topics["kind"],
        ).sort_by([("stars", "ascending"), ("reviews", "descending")])

    def _of_groups(self, topic: int) -> np.ndarray:
        """Give a column for each group that complains, with the rows that `item_drivers` names."""
        complaints, reviews = (
            self.counts.complaints[:, [topic]].toarray()[:, 0],
            self.counts.tracked(topic),
        )
        groups = np.flatnonzero(complaints[1:]) + 1
        own = standing(complaints, self.counts.exposure(topic), groups)
        return np.array([0 * groups + topic, groups, complaints[groups], reviews[groups], *own])

    @cached_property
    def item_drivers(self) -> pa.Table:
        if not len(self._topics):
            return findings.ITEM_DRIVERS.empty_table()
        *counted, expected, p_value = np.hstack([self._of_groups(topic) for topic in self._topics])
        topics, groups, complaints, reviews = np.array(counted, int)
        share = costs.shrunk_shares(complaints, reviews)
        tests = len(self._topics) * np.sum(self.counts.sizes[1:] >= costs.MIN_ITEM_COMPLAINTS)
        is_distinct = (share.value > 0) & (complaints >= MIN_RATIO * expected)
        is_distinct &= (
            q_values(np.where(is_distinct, p_value / 2, 1), tests) <= FALSE_DISCOVERY_RATE
        )
        return self._table(
            findings.ITEM_DRIVERS,
            topics,
            item_id=self.counts.groups.take(groups),
            reviews=complaints,
            share=complaints / reviews,
            **costs.cost_in_stars(share, self.regression.effects.take(topics)),
            shrunk_share=share.value,
            all_reviews=reviews,
            expected_share=(expected / reviews).clip(0, 1),
            is_distinct=is_distinct,
        ).sort_by(
            [("stars", "ascending"), ("shrunk_share", "descending"), ("reviews", "descending")]
        )

    @property
    def copies(self) -> pa.Table:
        return self.counts.fetch("""
            SELECT review_id, item_id, date, copy_of FROM copies JOIN all_facts USING (key)
            ORDER BY copy_of, review_id""").cast(findings.COPIES)

    @cached_property
    def finder(self) -> ChangeFinder:
        return ChangeFinder(self.counts.tally)

    @cached_property
    def changes(self) -> pa.Table:
        topics = self.counts.topics.select(["topic", "name"]).to_pylist()
        rows = [
            topics[change.topic]
            | dated(change, "share")
            | {
                "item_id": self.counts.large_groups[change.group],
                "reviews": round(change.after.total),
                "reviews_before": round(change.before.total),
            }
            for change in (self.finder.changes() if topics else ())
        ]
        return pa.Table.from_pylist(rows, findings.CHANGES)

    @cached_property
    def rating_changes(self) -> list[Row]:
        """The changes of the mean rating, of all reviews first."""
        subjects = self.counts.extract.subjects
        if not (subjects.has_opinions and subjects.has_ratings):
            return []
        found = rating_changes(self.counts.ratings_by_day(subjects.primary), subjects.bounds)
        return [dated(c, "rating") | {"item_id": self.counts.large_groups[c.group]} for c in found]

    @cached_property
    def shifts(self) -> list[findings.Shift]:
        found = shifts(self.finder) if len(self._topics) else []
        return [findings.Shift(cause=s.cause, since=date_of(s.since), ratio=s.ratio) for s in found]
