"""Divide the dated reviews into periods: to chart them, and to compare them."""

import datetime as dt
from dataclasses import dataclass

import pyarrow as pa

from wmil_pipeline.findings.extract.tables import Extract, Row
from wmil_pipeline.report.breakdown import breakdown

DAYS = {"day": 1, "week": 7, "month": 30, "quarter": 91, "year": 365}
MAX_PERIODS, MAX_YEARS = 56, 20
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
        own = {
            "unit": self.unit,
            "starts": starts,
            "ends": ends,
            "is_partial": [end > last for end in ends],
        }
        return own | breakdown(extract, "date", self.groups)


def _spans(extract: Extract, first: str, last: str, days: str) -> Row:
    """Group the `days` by the SQL for their first and last day, and give each group's figures."""
    placed = extract.fetch(f"""
        SELECT date AS value, {first} AS first, {last} AS last,
               (dense_rank() OVER (ORDER BY first) - 1)::INT AS number
        FROM (SELECT DISTINCT date FROM facts WHERE {days}) ORDER BY value""")
    ends = {name: placed[name].unique().to_pylist() for name in ("first", "last")}
    return ends | breakdown(extract, "date", placed.select(["value", "number"]))


def months(extract: Extract) -> Row:
    first = "date_trunc('month', date)::DATE"
    recent = f"date > (SELECT max(date) FROM facts) - INTERVAL {MAX_YEARS} YEAR"
    return _spans(extract, first, "last_day(date)", recent)


def around(extract: Extract, change: Row) -> Row:
    """Give the figures of the reviews before a change, and of those at its new level."""
    (newest,) = extract.rows("SELECT max(date) FROM facts")[0].values()
    before = change["before_from"], change["since"] - dt.timedelta(1)
    after = change["after_from"], change["until"] or newest
    ends = (
        f"if(date <= '{before[1]}', '{one}', '{other}')::DATE"
        for one, other in zip(before, after, strict=True)
    )
    within = " OR ".join(f"date BETWEEN '{first}' AND '{last}'" for first, last in (before, after))
    return _spans(extract, next(ends), next(ends), within)
