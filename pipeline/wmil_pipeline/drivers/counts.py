"""Count reviews and their opinions in DuckDB, for the statistics in `wmil.topics`.

A batch may have been scored by another model, or with other settings, than the newest. So a
topic's share is taken only of the reviews in batches that *track* it: whose `topics` list it.
"""

import datetime as dt
from dataclasses import dataclass
from functools import cached_property

import duckdb
import numpy as np
import pyarrow as pa
from scipy import sparse

from wmil.topics.changes import MIN_REVIEWS

REGRESSION_REVIEWS = 250_000  # more would narrow no interval that anyone reads
MIN_RATED = 30  # with fewer ratings than this, the predicted ones stand in
REST = 0  # the number of the group of reviews that have no value, or were not asked for


def _matrix(cells: pa.Table, shape: tuple[int, int]) -> sparse.csr_array:
    row, column, value = (values.to_numpy().astype(np.int64) for values in cells.columns)
    return sparse.csr_array((value, (row, column)), shape)


@dataclass(frozen=True)
class Cells:
    """Counts with a row for each group and period, the periods of a group side by side.

    Parameters
    ----------
    reviews
        The reviews, with a column for each set of batches that track the same topics.
    complaints
        The reviews that complain, with a column for each topic.
    """

    reviews: sparse.csr_array
    complaints: sparse.csc_array


@dataclass(frozen=True)
class RatedOpinions:
    """A sample of reviews. `opinions` has a column for each topic's complaint, then its praise."""

    opinions: sparse.csr_array
    ratings: np.ndarray
    items: np.ndarray


class Counts:
    """Counts in a database that has the warehouse's tables.

    Parameters
    ----------
    newest_batch
        Its topics are those that are counted.
    aspect
        The aspect whose rating is explained.
    column
        The column of `reviews` whose values form the groups.
    """

    def __init__(
        self, db: duckdb.DuckDBPyConnection, newest_batch: str, aspect: str, column: str = "item_id"
    ) -> None:
        self.db, self.aspect = db, aspect
        self.column = '"' + column.replace('"', '""') + '"'
        self.topics = self.fetch("FROM topics WHERE batch = ? ORDER BY topic", newest_batch)
        self.reach = self._number_topics()
        self._gather()

    def fetch(self, sql: str, *parameters: object) -> pa.Table:
        return self.db.sql(sql, params=parameters or None).to_arrow_table()

    def _number_topics(self) -> np.ndarray:
        """Make the tables `_topics` and `_batch_sets`, and return each set's reach of each topic.

        It is 1 in the newest batch, and 0 where a topic is not tracked.
        """
        ids = self.topics["topic"].to_pylist()
        self.db.register("_topics", self.topics.append_column("number", [np.arange(len(ids))]))
        sql = "SELECT t.batch, number, t.reach / n.reach FROM topics t JOIN _topics n USING (topic)"
        batch, topic, ratio = (column.to_numpy() for column in self.fetch(sql).columns)
        batches, row = np.unique(batch, return_inverse=True)
        reach = np.zeros((len(batches), len(ids)))
        reach[row, topic] = ratio
        sets, of_batch = np.unique(reach, axis=0, return_inverse=True)
        numbered = {"batch": pa.array(batches, pa.string()), "batch_set": of_batch.ravel()}
        self.db.register("_batch_sets", pa.table(numbered))
        return sets

    def _gather(self) -> None:
        self.db.execute(f"""
            CREATE OR REPLACE TEMP TABLE _counted AS
            SELECT hash(review_id) AS id, hash(item_id) AS item, date, s.batch_set,
                   r.{self.column} AS label
            FROM latest_reviews r JOIN _batch_sets s USING (batch);

            CREATE OR REPLACE TEMP TABLE _groups AS
            SELECT label, row_number() OVER (ORDER BY label) AS number
            FROM (SELECT DISTINCT label FROM _counted WHERE label IS NOT NULL);

            CREATE OR REPLACE TEMP TABLE _opinions AS
            SELECT DISTINCT hash(review_id) AS id, number::SMALLINT AS topic,
                   polarity_label = 'negative' AS is_complaint
            FROM latest_mentions JOIN _topics USING (topic) WHERE polarity_label <> 'neutral'""")

    @cached_property
    def groups(self) -> pa.Array:
        """The value of each group, starting with null for `REST`."""
        labels = self.fetch("SELECT label::VARCHAR FROM _groups ORDER BY number").column(0)
        return pa.concat_arrays([pa.nulls(1, pa.string()), *labels.chunks])

    @cached_property
    def last_day(self) -> dt.date | None:
        """Where the windows end. The very newest dates do not count, as one may be mistyped."""
        sql = f"SELECT list_min(max(date, {MIN_REVIEWS})) FROM _counted"
        return self.fetch(sql).column(0)[0].as_py()

    @cached_property
    def praise(self) -> np.ndarray:
        """For each topic, the reviews that praise it."""
        sql = "SELECT 0, topic, count(*) FROM _opinions WHERE NOT is_complaint GROUP BY topic"
        return _matrix(self.fetch(sql), (1, len(self.topics))).toarray()[0]

    def _cells(self, placed: str, rows: int) -> Cells:
        """`placed` is a query that gives each review its `cell`."""
        reviews = self.fetch(f"SELECT cell, batch_set, count(*) FROM ({placed}) GROUP BY ALL")
        complaints = self.fetch(f"""
            SELECT cell, topic, count(*) FROM _opinions JOIN ({placed}) USING (id)
            WHERE is_complaint GROUP BY ALL""")
        return Cells(
            _matrix(reviews, (rows, len(self.reach))),
            _matrix(complaints, (rows, len(self.topics))).tocsc(),
        )

    @cached_property
    def by_group(self) -> Cells:
        placed = f"""
            SELECT id, batch_set, coalesce(number, {REST}) AS cell
            FROM _counted LEFT JOIN _groups USING (label)"""
        return self._cells(placed, len(self.groups))

    def by_period(self, groups: np.ndarray, windows: np.ndarray) -> Cells:
        """Count the dated reviews of `REST` and then of each of `groups`.

        Period j has those of the last `windows[j]` days that are in no shorter window, and one
        more period has all older ones.
        """
        places, ages = np.arange(1, len(groups) + 1), np.arange(windows[-1] + 1)
        self.db.register("_places", pa.table({"number": groups, "place": places}))
        periods = {"age": ages, "period": np.searchsorted(windows, ages, side="right")}
        self.db.register("_periods", pa.table(periods))
        placed = f"""
            SELECT id, batch_set, coalesce(place, {REST}) * {len(windows) + 1} + period AS cell
            FROM _counted LEFT JOIN (FROM _groups JOIN _places USING (number)) USING (label)
            JOIN _periods ON age = least(greatest(DATE '{self.last_day}' - date, 0), {ages[-1]})
            WHERE date IS NOT NULL"""
        return self._cells(placed, (len(groups) + 1) * (len(windows) + 1))

    @cached_property
    def rating_column(self) -> str:
        """The column of `ratings` that is explained: `observed`, unless there is too little."""
        self.db.execute(
            """CREATE OR REPLACE TEMP TABLE _ratings AS
            SELECT id, item, observed, predicted FROM latest_ratings
            JOIN _counted ON id = hash(review_id) WHERE aspect = ?""",
            [self.aspect],
        )
        rated = self.fetch("SELECT count(observed) FROM _ratings").column(0)[0].as_py()
        return "observed" if rated >= MIN_RATED else "predicted"

    def rated_opinions(self) -> RatedOpinions:
        self.db.execute(f"""
            CREATE OR REPLACE TEMP TABLE _regressed AS
            SELECT *, row_number() OVER (ORDER BY id) - 1 AS place FROM (
                SELECT id, item, {self.rating_column} AS rating FROM _ratings
                WHERE rating IS NOT NULL ORDER BY id LIMIT {REGRESSION_REVIEWS})""")
        reviews, width = self.fetch("FROM _regressed ORDER BY place"), len(self.topics)
        opinions = self.fetch(f"""
            SELECT place, topic + if(is_complaint, 0, {width}), 1
            FROM _opinions JOIN _regressed USING (id)""")
        return RatedOpinions(
            _matrix(opinions, (len(reviews), 2 * width)),
            reviews["rating"].to_numpy(),
            np.unique(reviews["item"].to_numpy(), return_inverse=True)[1],
        )
