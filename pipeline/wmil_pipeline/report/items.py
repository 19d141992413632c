"""The report's items: their names, figures, costs and trends."""

import difflib
import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from wmil.errors import SettingsError
from wmil.inference.comparisons import mean_standing
from wmil_pipeline.findings.extract.folding import KEPT, identifier
from wmil_pipeline.findings.extract.tables import Extract, Row
from wmil_pipeline.findings.views import Views
from wmil_pipeline.report.breakdown import breakdown, numbered
from wmil_pipeline.report.periods import Periods

LONGEST_NAME = 200
TREND_REVIEWS, TREND_ITEMS = 60, 2000  # the least reviews for a trend, and the most items with one

# A bare `name` or `title` is as often the reviewer's, or the review's.
_NAME_COLUMN = re.compile(
    "(item|product|hotel|business|restaurant|place|listing|store|shop|app|game|movie|book)"
    "[ ._-]?(name|title)",
    re.IGNORECASE,
)


def name_column(extract: Extract, configured: str | None) -> str | None:
    """Find the kept column with the items' names: `input.item_name`, or else an obvious one."""
    kept = extract.kept_columns
    given = [name for name in kept if configured and name.lower() == configured.lower()]
    return next(iter([*given, *filter(_NAME_COLUMN.fullmatch, kept)]), None)


@dataclass(frozen=True)
class Items:
    """Makes the table `named_items`: the extract's `items`, each with its latest `name`."""

    extract: Extract
    views: Views
    periods: Periods
    column: str | None

    def __post_init__(self) -> None:
        name = (
            f"nullif(trim({identifier(KEPT + self.column)}), '')" if self.column else "NULL::TEXT"
        )
        self.extract.db.execute(f"""
            CREATE OR REPLACE TEMP TABLE named_items AS
            SELECT i.*, left(coalesce(name, item_id), {LONGEST_NAME}) AS name
            FROM items i LEFT JOIN (
                SELECT item, max((coalesce(date, '-infinity'), {name}))[2] AS name FROM item_facts
                WHERE {name} IS NOT NULL GROUP BY item
            ) USING (item)""")

    def find(self, wanted: str) -> int:
        """Return the number of the item that has this id, or else this name."""
        for condition in ("item_id = $1", "lower(name) = lower($1)"):
            found = self.extract.rows(f"FROM named_items WHERE {condition} ORDER BY item", wanted)
            if len(found) == 1:
                return int(found[0]["item"])
            if found:
                ids = ", ".join(row["item_id"] for row in found[:10])
                raise SettingsError(f"Several items are called '{wanted}'. Give an id: {ids}.")
        alike = self.extract.fetch(
            "SELECT name FROM named_items ORDER BY jaro_winkler_similarity(name, ?) DESC LIMIT 20",
            wanted,
        )["name"].to_pylist()
        hint = "Check its `item_id`." if alike else "The reviews have no items; set `input.item`."
        if nearest := difflib.get_close_matches(wanted, alike, n=1):
            hint = f"Did you mean '{nearest[0]}'?"
        raise SettingsError(f"No review has the item '{wanted}'. {hint}")

    def likely_to_fit(self, room: int) -> int:
        """Estimate how many of the largest items take at most `room` bytes."""
        ratings = 20 + 26 * len(self.extract.subjects.aspects)
        opinions = "25 * least(2 * reviews, (SELECT count(*) FROM subjects))"
        sql = f"""
            SELECT count(*) AS items FROM (
                SELECT sum(strlen(item_id || name) + {ratings} + {opinions}) OVER (ORDER BY item)
                FROM named_items
            ) running(size) WHERE size <= {room}"""
        return int(self.extract.rows(sql)[0]["items"])

    def figures(self, shown: range, usual: Row) -> Row:
        """Describe the items of these numbers. On the page they are numbered from 0.

        `usual` has the figures of all reviews.
        """
        extract, primary = self.extract, self.extract.subjects.primary
        groups = numbered(pa.array(shown, pa.int32()))
        extract.db.register("_shown", groups)
        extract.db.register("_item_drivers", self.views.item_drivers)
        extract.db.register("_dates", self.periods.groups.rename_columns(["date", "period"]))
        items = "named_items JOIN _shown ON value = item"
        names = f"SELECT item_id AS ids, nullif(name, item_id) AS names FROM {items} ORDER BY item"
        costs = f"""
            SELECT number, subject, round(stars, 4) AS stars, round(stars_low, 4) AS stars_low,
                   round(stars_high, 4) AS stars_high, round(shrunk_share, 5) AS vouched,
                   if(is_distinct, round(expected_share, 5), NULL) AS elsewhere
            FROM {items} JOIN _item_drivers USING (item_id) JOIN subjects ON is_topic AND id = topic
            WHERE shrunk_share > 0 ORDER BY number, subject"""
        rating = f"{extract.meant[primary]}_{primary}"
        trends = f"""
            SELECT number, period, count(*) AS count, round(avg({rating}), 3) AS mean
            FROM {items} JOIN item_facts USING (item) JOIN _dates USING (date)
            WHERE reviews >= {TREND_REVIEWS} AND number < {TREND_ITEMS} AND {rating} IS NOT NULL
            GROUP BY ALL ORDER BY ALL"""
        return {
            **extract.fetch(names).to_pydict(),
            **breakdown(extract, "item", groups),
            "standing": self._standing(usual)[shown].tolist(),
            "costs": extract.fetch(costs).to_pydict(),
            "trends": extract.fetch(trends).to_pydict(),
        }

    def _standing(self, usual: Row) -> np.ndarray:
        primary = self.extract.subjects.primary
        meant, scores = self.extract.meant[primary], usual["scores"][primary]
        reviews, means = self.views.counts.arrays(f"""
            SELECT count({meant}_{primary}), avg({meant}_{primary}) FROM item_facts
            WHERE item IS NOT NULL GROUP BY item ORDER BY item""")
        (mean,), (spread,) = scores["observed" if meant == "observed" else "mean"], scores["spread"]
        return mean_standing(reviews, means, mean or 0, spread or 0)
