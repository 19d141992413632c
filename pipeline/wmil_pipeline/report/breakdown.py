"""The report's figures for groups of reviews: all, a period, an item, or a kept column's value.

Every kind of group has the same figures, so that the page can set any two side by side. They go to
the page as columns, which take less room in JSON than rows.
"""

import numpy as np
import pyarrow as pa

from wmil_pipeline.findings.extract.folding import KEPT, identifier
from wmil_pipeline.findings.extract.tables import Extract, Row

MAX_COLUMNS, MAX_VALUES = 12, 50
MIN_VALUE_REVIEWS = 10

# For each aspect. `scored` is below the group's reviews where an older model lacked the aspect.
_SCORES = {
    "scored": "count(has_{0})",
    "predictions": "count(predicted_{0})",
    "mean": "round(avg(predicted_{0}), 4)",
    "spread": "round(stddev_samp({1}_{0}), 3)",  # of the rating that is meant
    "observations": "count(observed_{0})",
    "observed": "round(avg(observed_{0}), 4)",
}


def prepare(extract: Extract, effects: np.ndarray) -> None:
    """Give the figures what goes with each length, and each item's effect, counted from 1."""
    extract.db.execute("CREATE OR REPLACE TEMP TABLE _length_rates AS FROM length_rates")
    extract.db.register(
        "_item_effects", pa.table({"item": np.arange(len(effects)) - 1, "effect": effects})
    )


def _figures(extract: Extract, facts: str, opinions: str, number: str = "number") -> Row:
    """Compute each group's figures from two tables, in which the SQL `number` gives the group."""
    aspects = extract.subjects.aspects
    figures = ", ".join(
        sql.format(name, extract.meant[name]) for name in aspects for sql in _SCORES.values()
    )
    totals = extract.fetch(
        f"""SELECT {number} AS number, count(*), round(avg(complaints_rate), 3),
                   round(avg(praise_rate), 3),
                   round(avg(coalesce(effect, 0)), 4), {figures}
            FROM {facts} LEFT JOIN _item_effects USING (item)
            LEFT JOIN _length_rates USING (length) GROUP BY ALL ORDER BY 1"""
    )
    columns = (values.to_pylist() for values in totals.columns[1:])
    return {
        "reviews": next(columns),
        # The opinions that reviews of the group's lengths usually have.
        "usual_complaints": next(columns),
        "usual_praise": next(columns),
        "item_effect": next(columns),
        "scores": {name: {figure: next(columns) for figure in _SCORES} for name in aspects},
        "opinions": extract.fetch(f"""
            SELECT {number} AS number, subject, sum(is_complaint::INT)::INT AS complaints,
                   count(*) - complaints AS praise
            FROM {opinions} GROUP BY ALL ORDER BY ALL""").to_pydict(),
        # A topic's share is of the reviews in the sets of batches that track it.
        "batch_sets": extract.fetch(f"""
            SELECT {number} AS number, batch_set, count(*) AS reviews
            FROM (FROM {facts}) JOIN batch_sets USING (stamp)
            GROUP BY ALL ORDER BY ALL""").to_pydict(),
    }


def breakdown(extract: Extract, column: str, groups: pa.Table) -> Row:
    """Compute the figures of each group.

    Parameters
    ----------
    column
        The column of `facts` that places a review.
    groups
        Each `value` of that column with the `number` of its group. The numbers start at 0 and have
        no gaps, and every group has a review.
    """
    extract.db.register("_grouping", groups)
    join = f"JOIN _grouping ON value = {identifier(column)}"
    if column == "item":
        return _figures(extract, f"item_facts {join}", f"item_opinions {join}")
    if column.startswith(KEPT):  # `opinions` has only the item and the date
        placed = f"JOIN (SELECT key, number FROM facts {join}) USING (key)"
        return _figures(extract, f"facts {join}", f"opinions {placed}")
    return _figures(extract, f"facts {join}", f"opinions {join}")


def numbered(values: pa.Array | pa.ChunkedArray) -> pa.Table:
    """Make each value a group of its own."""
    return pa.table({"value": values, "number": pa.array(range(len(values)), pa.int32())})


def of_all(extract: Extract) -> Row:
    return _figures(extract, "facts", "opinions", number="0")


def _common_values(extract: Extract, column: str) -> pa.Table:
    """List the values that are worth comparing. A column of free text or of ids has none."""
    return extract.fetch(f"""
        WITH counted AS (
            SELECT {column} AS value, count(*) AS reviews FROM facts
            WHERE {column} <> '' GROUP BY ALL
        ), common AS (
            FROM counted WHERE reviews >= {MIN_VALUE_REVIEWS}
            ORDER BY reviews DESC, value LIMIT {MAX_VALUES})
        SELECT value, left(value, 100) AS label, (SELECT count(*) FROM counted) AS all_values
        FROM common
        WHERE (SELECT sum(reviews) FROM counted WHERE reviews >= {MIN_VALUE_REVIEWS})
            > (SELECT sum(reviews) FROM counted) / 2
        ORDER BY reviews DESC, value""")


def of_kept_columns(extract: Extract, without: str | None) -> list[Row]:
    """Break the reviews down by each `input.keep` column that has some common values."""
    found: list[Row] = []
    for name in extract.kept_columns:
        if name != without and len(found) < MAX_COLUMNS:
            values = _common_values(extract, identifier(KEPT + name))
            if len(values) > 1:
                own = {"name": name, "labels": values["label"].to_pylist()}
                own["all_values"] = values["all_values"][0].as_py()
                found.append(own | breakdown(extract, KEPT + name, numbered(values["value"])))
    return found
