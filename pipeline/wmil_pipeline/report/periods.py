"""Divide the dated reviews into periods, and find the trends of the periods' figures."""

import datetime as dt
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from wmil_pipeline.findings.extract.tables import Extract, Row
from wmil_pipeline.findings.trends import Trend, trends
from wmil_pipeline.report.breakdown import breakdown

DAYS = {"day": 1, "week": 7, "month": 30, "quarter": 91, "year": 365}
MAX_PERIODS = 44
USUAL_REVIEWS = 100  # a period is made long enough to have so many on average
EARLY_SHARE = 0.005  # a thin start of so many reviews would stretch every trend


@dataclass(frozen=True)
class Periods:
    """`days` has each date as `value`, with its period's `number`, `start` and `end`."""

    unit: str
    days: pa.Table

    @classmethod
    def of(cls, extract: Extract) -> "Periods":
        extract.db.execute(f"""
            CREATE OR REPLACE TEMP TABLE _days AS
            WITH counted AS (
                SELECT date, count(*) AS reviews, sum(count(*)) OVER (ORDER BY date) AS so_far,
                       sum(count(*)) OVER () AS total
                FROM facts WHERE isfinite(date) GROUP BY date)
            SELECT date, reviews FROM counted WHERE so_far > {EARLY_SHARE} * total""")
        sql = "SELECT coalesce(max(date) - min(date), 0), coalesce(sum(reviews), 0) FROM _days"
        ((span, reviews),) = extract.db.execute(sql).fetchall()
        most = min(MAX_PERIODS, max(4, reviews / USUAL_REVIEWS))
        unit = next((unit for unit, days in DAYS.items() if span / days <= most), "year")
        # The first period is whole, although its earliest days were left out above.
        days = extract.fetch(f"""
            SELECT value, (dense_rank() OVER (ORDER BY start) - 1)::INT AS number, start,
                   (start + INTERVAL 1 {unit})::DATE - 1 AS end
            FROM (
                SELECT date AS value, date_trunc('{unit}', date)::DATE AS start
                FROM (SELECT DISTINCT date FROM facts)
                WHERE start >= (SELECT date_trunc('{unit}', min(date)) FROM _days)
                QUALIFY dense_rank() OVER (ORDER BY start DESC) <= {MAX_PERIODS + 2})
            ORDER BY value""")
        return cls(unit, days)

    @property
    def groups(self) -> pa.Table:
        return self.days.select(["value", "number"])

    def figures(self, extract: Extract) -> Row:
        """Give each period its figures, and say whether the reviews end before it does."""
        starts, ends = (self.days[name].unique().to_pylist() for name in ("start", "end"))
        last = self.days["value"][-1].as_py() if starts else dt.date.max
        own = {"unit": self.unit, "starts": starts, "is_partial": [end > last for end in ends]}
        return own | breakdown(extract, "date", self.groups)


def _dense(columns: Row, row: str, value: str, shape: tuple[int, int]) -> np.ndarray:
    """Lay a table out with a column for each period, which its column `number` gives."""
    table = np.zeros(shape)
    table[columns[row], columns["number"]] = columns[value]
    return table


def rating_trends(aspect: Row, means: np.ndarray, reviews: np.ndarray) -> list[Trend | None]:
    """Test series of one aspect's predictions. A yes/no aspect's are shares."""
    spread = None if aspect["is_label"] else np.full(len(means), aspect["spread"] or 0)
    return trends(np.nan_to_num(means) * reviews, reviews, spread, np.ptp(aspect["bounds"]))


def add_trends(subjects: list[Row], figures: Row) -> None:
    """Give each subject its `trends`: of the rating, of the complaints and of the praise.

    Those of a topic's complaints are in `changes`. A period that is not over is left out.
    """
    count, whole = len(figures["starts"]), figures["is_partial"].count(False)
    sets = max(figures["batch_sets"]["batch_set"], default=0) + 1
    by_set = _dense(figures["batch_sets"], "batch_set", "reviews", (sets, count))
    reviews = np.zeros((len(subjects), count))
    for subject, own in zip(subjects, reviews, strict=True):
        subject["trends"] = {}
        if subject["is_topic"]:
            own[:] = by_set[np.isin(np.arange(sets), subject["batch_sets"])].sum(axis=0)
            continue
        scores = figures["scores"][subject["id"]]
        own[:] = scores["scored"]
        means, rated = (np.array([scores[key][:whole]], float) for key in ("mean", "predictions"))
        (subject["trends"]["rating"],) = rating_trends(subject, means, rated)
    for side in ("complaints", "praise"):
        tested = [at for at, s in enumerate(subjects) if side == "praise" or not s["is_topic"]]
        counts = _dense(figures["opinions"], "subject", side, reviews.shape)
        found = trends(counts[tested, :whole], reviews[tested, :whole])
        for at, trend in zip(tested, found, strict=True):
            subjects[at]["trends"][side] = trend
