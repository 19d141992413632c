"""Count the extract's reviews and their opinions, for the statistics in `wmil.inference`.

A batch may have been scored by another model, or with other settings, than the newest. So a
topic's share is taken only of the reviews in batches that *track* it: whose `topics` list it.
"""

import datetime as dt
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy import sparse

from wmil.inference.changes import MIN_REVIEWS
from wmil_pipeline.findings.extract.folding import KEPT, identifier
from wmil_pipeline.findings.extract.tables import Extract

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
    """Counts for the topics of the newest batch.

    Parameters
    ----------
    column
        The column of `reviews` whose values form the groups.
    """

    def __init__(self, extract: Extract, column: str = "item_id") -> None:
        self.extract, self.db, self.fetch = extract, extract.db, extract.fetch
        self.aspect, self.column = extract.subjects.primary, column
        self.topics = self.fetch("FROM topics ORDER BY topic")
        self.reach = self._find_batch_sets()
        self._gather()

    def _find_batch_sets(self) -> np.ndarray:
        """Make the table `batch_sets`, and return each set's reach of each topic.

        It is 1 in the newest batch, and 0 where a topic is not tracked.
        """
        sql = """
            SELECT age, subject, t.reach / n.reach
            FROM tracked t JOIN topics n USING (topic) JOIN stamps s ON s.stamp = t.stamp
            JOIN subjects ON is_topic AND id = topic"""
        age, topic, ratio = (column.to_numpy() for column in self.fetch(sql).columns)
        ages, row = np.unique(age, return_inverse=True)
        reach = np.zeros((len(ages), len(self.topics)))
        reach[row, topic] = ratio
        sets, of_batch = np.unique(reach, axis=0, return_inverse=True)
        self.db.register("_sets", pa.table({"age": ages, "batch_set": of_batch.ravel()}))
        self.db.execute(
            "CREATE OR REPLACE TEMP TABLE batch_sets AS FROM _sets JOIN stamps USING (age)"
        )
        return sets

    def _gather(self) -> None:
        label = "item_id" if self.column == "item_id" else identifier(KEPT + self.column)
        self.db.execute(f"""
            CREATE OR REPLACE TEMP TABLE _groups AS
            SELECT label, (row_number() OVER (ORDER BY label))::INT AS number FROM (
                SELECT DISTINCT {label} AS label FROM facts SEMI JOIN batch_sets USING (stamp)
                WHERE {label} IS NOT NULL);

            CREATE OR REPLACE TEMP TABLE _counted AS
            SELECT key, hash(review_id) AS id, item, date, batch_set,
                   coalesce(number, {REST}) AS number,
                   observed_{self.aspect} AS observed, predicted_{self.aspect} AS predicted
            FROM facts JOIN batch_sets USING (stamp) LEFT JOIN _groups ON label = {label};

            CREATE OR REPLACE VIEW _opinions AS
            SELECT key, subject AS topic, is_complaint FROM opinions
            WHERE subject < {len(self.topics)};

            CREATE OR REPLACE TEMP TABLE _complaints AS
            SELECT topic, number, date FROM _opinions JOIN _counted USING (key)
            WHERE is_complaint""")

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
    def praise(self) -> sparse.csc_array:
        """The reviews that praise, with a row for each group and a column for each topic."""
        cells = self.fetch("""
            SELECT number, topic, count(*) FROM _opinions JOIN _counted USING (key)
            WHERE NOT is_complaint GROUP BY ALL""")
        return _matrix(cells, (len(self.groups), len(self.topics))).tocsc()

    def _cells(self, cell: str, placing: str, rows: int) -> Cells:
        """Count by the SQL expression `cell`, which may use the tables that `placing` joins."""
        reviews, complaints = (
            self.fetch(f"SELECT {cell}, {column}, count(*) FROM {table} {placing} GROUP BY ALL")
            for table, column in (("_counted", "batch_set"), ("_complaints", "topic"))
        )
        return Cells(
            _matrix(reviews, (rows, len(self.reach))),
            _matrix(complaints, (rows, len(self.topics))).tocsc(),
        )

    @cached_property
    def by_group(self) -> Cells:
        return self._cells("number", "", len(self.groups))

    def by_period(self, groups: np.ndarray, windows: np.ndarray) -> Cells:
        """Count the dated reviews of `REST` and then of each of `groups`.

        Period j has those of the last `windows[j]` days that are in no shorter window, and one
        more period has all older ones.
        """
        places, ages = np.arange(1, len(groups) + 1), np.arange(windows[-1] + 1)
        self.db.register("_places", pa.table({"number": groups, "place": places}))
        periods = {"age": ages, "period": np.searchsorted(windows, ages, side="right")}
        self.db.register("_periods", pa.table(periods))
        cell = f"coalesce(place, {REST}) * {len(windows) + 1} + period"
        placing = f"""
            LEFT JOIN _places USING (number)
            JOIN _periods ON age = least(greatest(DATE '{self.last_day}' - date, 0), {ages[-1]})
            WHERE date IS NOT NULL"""
        return self._cells(cell, placing, (len(groups) + 1) * (len(windows) + 1))

    @cached_property
    def rating_column(self) -> str:
        """The column of `ratings` that is explained: `observed`, unless there is too little."""
        rated = self.fetch("SELECT count(observed) FROM _counted").column(0)[0].as_py()
        return "observed" if rated >= MIN_RATED else "predicted"

    def rated_opinions(self) -> RatedOpinions:
        self.db.execute(f"""
            CREATE OR REPLACE TEMP TABLE _regressed AS
            SELECT *, row_number() OVER (ORDER BY id) - 1 AS place FROM (
                SELECT key, id, coalesce(item, -1) AS item, {self.rating_column}::DOUBLE AS rating
                FROM _counted
                WHERE rating IS NOT NULL ORDER BY id LIMIT {REGRESSION_REVIEWS})""")
        reviews, width = self.fetch("FROM _regressed ORDER BY place"), len(self.topics)
        opinions = self.fetch(f"""
            SELECT place, topic + if(is_complaint, 0, {width}), 1
            FROM _opinions JOIN _regressed USING (key)""")
        return RatedOpinions(
            _matrix(opinions, (len(reviews), 2 * width)),
            reviews["rating"].to_numpy(),
            np.unique(reviews["item"].to_numpy(), return_inverse=True)[1],
        )
