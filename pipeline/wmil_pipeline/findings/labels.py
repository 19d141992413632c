"""Match the randomly drawn labels, which the model's card lists, with the extract's reviews."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from wmil.inference.corrections import Labels
from wmil.settings import TopicSettings
from wmil.tables.labels import ID_DIGITS, RandomLabels
from wmil_pipeline.findings.counts import Counts
from wmil_pipeline.findings.extract.tables import Extract, Row

MIN_LABELS = 30


def topic_settings(extract: Extract) -> dict[str, TopicSettings]:
    given = extract.card.get("settings", {}).get("topics", {})
    return {key: TopicSettings.model_validate(own) for key, own in given.items()}


@dataclass(frozen=True)
class LabelledSample:
    """`reviews` has each label with its review's `key`, `batch_set` and `found` topics."""

    counts: Counts
    named: set[str]
    reviews: list[Row]

    @classmethod
    def of(cls, counts: Counts) -> Self:
        stored = counts.extract.card.get("training", {}).get("random_labels")
        if not stored:
            return cls(counts, set(), [])
        labels = RandomLabels.model_validate(stored)
        by_id = {label.id: label for label in labels.reviews}
        counts.db.register("_labelled", pa.table({"hashed": list(by_id)}))
        found = counts.extract.rows(f"""
            SELECT hashed, key, batch_set, list(id) FILTER (id IS NOT NULL) AS found
            FROM facts JOIN _labelled ON hashed = md5(review_id)[:{ID_DIGITS}]
            JOIN batch_sets USING (stamp) LEFT JOIN _complaints USING (key)
            LEFT JOIN subjects ON is_topic AND subject = topic GROUP BY ALL ORDER BY hashed""")
        rows = [row | dict(by_id[row["hashed"]]) for row in found]
        return cls(counts, set(labels.named), rows)

    @property
    def keys(self) -> np.ndarray:
        return np.array([row["key"] for row in self.reviews], np.uint64)

    def of_topic(self, topic: int, effect: float, residuals: dict[int, float]) -> Labels | None:
        """Return None if the labels cannot tell: they are too few, or did not look for it.

        `residuals` are those of the regression, by key, and `effect` is the topic's in it.
        """
        (described,) = self.counts.topics[topic : topic + 1].to_pylist()
        key, own = described["topic"], topic_settings(self.counts.extract).get(described["topic"])
        parts = {key, *(own.merge if own else ())}
        rows = [row for row in self.reviews if self.counts.reach[row["batch_set"], topic]]
        if len(rows) < MIN_LABELS or not parts & self.named or described["kind"] == "praise":
            return None
        in_tables = np.array([key in (row["found"] or ()) for row in rows])
        truth, gained, lost = (
            np.array([bool(parts & {*row[name]}) for row in rows])
            for name in ("topics", "gained", "lost")
        )
        return Labels(
            truth,
            (in_tables | gained) & ~lost,
            np.array([1 / row["chance"] for row in rows]),
            np.array([residuals.get(row["key"], np.nan) for row in rows]) + effect * in_tables,
        )
