"""The report's figures, computed from the latest version of every review without sampling."""

from dataclasses import dataclass
from typing import Any

from wmil.render.picture import Row
from wmil_pipeline.database import Connection

PERIODS = {"day": 1, "week": 7, "month": 30, "quarter": 91, "year": 365}
MAX_PERIODS = 40
MIN_PERIOD_REVIEWS = 10
MIN_ITEM_REVIEWS = 3
# So many average reviews are added to each item's own, so that a few cannot put it on top.
PRIOR_REVIEWS = 10
BINS = 10


def rows(db: Connection, sql: str, **parameters: Any) -> list[Row]:
    result = db.execute(sql, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def by_aspect(found: list[Row]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in found:
        groups.setdefault(row["aspect"], []).append(row)
    return groups


@dataclass(frozen=True)
class Figures:
    """The queries for those figures. Most read a table of daily totals that is made once."""

    db: Connection

    def __post_init__(self) -> None:
        self.db.execute("""
            CREATE TEMP TABLE days AS
            SELECT aspect, date, count(*) AS reviews, count_if(mentions > 0) AS discussing,
                   count(predicted) AS predictions, sum(predicted) AS predicted,
                   count(observed) AS observations, sum(observed) AS observed
            FROM latest_ratings GROUP BY ALL""")

    def totals(self) -> dict[str, Row]:
        """Compute each aspect's counts and means over all time."""
        sql = """
            SELECT aspect, sum(reviews) AS reviews, sum(discussing) / sum(reviews) AS discussed,
                   sum(predicted) / sum(predictions) AS predicted,
                   sum(observed) / sum(observations) AS observed,
                   sum(observations) AS observations, min(date) AS first, max(date) AS last
            FROM days GROUP BY ALL"""
        return {row["aspect"]: row for row in rows(self.db, sql)}

    def period(self) -> str:
        """Choose the shortest period that gives few enough points, with enough reviews each."""
        sql = """
            SELECT coalesce(max(date) - min(date), 0) AS days, coalesce(sum(n), 0) AS reviews FROM (
                SELECT date, max(reviews) AS n, sum(n) OVER (ORDER BY date) / sum(n) OVER () AS upto
                FROM days WHERE isfinite(date) GROUP BY date
            ) WHERE upto > 0.005  -- stray early dates do not count"""
        (span,) = rows(self.db, sql)
        most = min(MAX_PERIODS, span["reviews"] / (5 * MIN_PERIOD_REVIEWS))
        return next((name for name, days in PERIODS.items() if span["days"] / days <= most), "year")

    def trends(self, period: str) -> dict[str, list[Row]]:
        """Compute each aspect's mean prediction for the latest periods."""
        sql = """
            SELECT aspect, date_trunc($period, date)::DATE AS start,
                   sum(predicted) / sum(predictions) AS mean
            FROM days WHERE date IS NOT NULL GROUP BY aspect, start
            HAVING sum(predictions) >= $least
            QUALIFY row_number() OVER (PARTITION BY aspect ORDER BY start DESC) <= $most
                -- or the noise of the thinnest periods would set the chart's scale
                AND sum(predictions) >= 0.02 * max(sum(predictions)) OVER (PARTITION BY aspect)
            ORDER BY start"""
        limits = {"least": MIN_PERIOD_REVIEWS, "most": MAX_PERIODS + 1}
        return by_aspect(rows(self.db, sql, period=period, **limits))

    def ranked_items(self, each_end: int) -> dict[str, list[Row]]:
        """Find each aspect's `each_end` highest and lowest items."""
        sql = """
            SELECT *, row_number() OVER ranking AS rank,
                   count(*) OVER (PARTITION BY aspect) AS ranked
            FROM (
                SELECT *, sum(predicted * predicted_count) OVER aspects
                          / sum(predicted_count) OVER aspects AS usual,
                       (predicted * predicted_count + $prior * usual)
                          / (predicted_count + $prior) AS score
                FROM all_items WHERE item_id IS NOT NULL WINDOW aspects AS (PARTITION BY aspect)
            ) WHERE predicted_count >= $least
            WINDOW ranking AS (PARTITION BY aspect ORDER BY score DESC, item_id)
            QUALIFY ranked > 1 AND (rank <= $each_end OR rank > ranked - $each_end) ORDER BY rank"""
        limits = {"prior": PRIOR_REVIEWS, "least": MIN_ITEM_REVIEWS, "each_end": each_end}
        return by_aspect(rows(self.db, sql, **limits))

    def agreement(self, aspect: str, bounds: tuple[float, float], is_label: bool) -> list[Row]:
        """Compare predicted with observed, on the reviews that the model did not train on.

        Reviews are grouped by their rating or, for a yes/no aspect, by their probability.
        """
        sql = """
            SELECT avg(observed) AS observed, avg(predicted) AS predicted,
                   approx_quantile(predicted, 0.1) AS low, approx_quantile(predicted, 0.9) AS high
            FROM latest_ratings
            WHERE aspect = $aspect AND observed IS NOT NULL AND NOT in_training
            GROUP BY round(if($is_label, predicted, observed) / $step)
            HAVING count(*) >= 5 ORDER BY if($is_label, avg(predicted), avg(observed))"""
        step = (bounds[1] - bounds[0]) / (BINS / 2 if is_label else BINS)
        return rows(self.db, sql, aspect=aspect, is_label=is_label, step=step)
