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

from wmil.inference.changes import DailyRatings
from wmil.inference.tally import ALL, UNDATED, Cells, Tally
from wmil_pipeline.findings.extract.folding import KEPT, identifier
from wmil_pipeline.findings.extract.tables import Extract

REGRESSION_REVIEWS = 250_000  # more would narrow no interval that anyone reads
# A group or an item is followed over time if it has so many reviews, and is among so many largest.
LARGE_REVIEWS, MAX_LARGE = 10, 2000
_EPOCH = dt.date(1970, 1, 1)
DAY = f"coalesce(date - DATE '{_EPOCH}', {UNDATED})"


def _matrix(cells: pa.Table, shape: tuple[int, int]) -> sparse.csr_array:
    row, column, value = (values.to_numpy().astype(np.int64) for values in cells.columns)
    return sparse.csr_array((value, (row, column)), shape)


@dataclass(frozen=True)
class RatedOpinions:
    """A sample of reviews. `opinions` has a column for each topic's complaint, then its praise."""

    opinions: sparse.csr_array
    ratings: np.ndarray
    items: np.ndarray  # from 1; 0 is none
    keys: np.ndarray


def day_number(date: dt.date) -> int:
    return (date - _EPOCH).days


def date_of(day: int) -> dt.date:
    return _EPOCH + dt.timedelta(int(day))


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
        facts = "item_facts" if self.column == "item_id" else "facts"
        self.db.execute(f"""
            CREATE OR REPLACE TEMP TABLE _groups AS
            SELECT label, (row_number() OVER (ORDER BY label))::INT AS number FROM (
                SELECT DISTINCT {label} AS label FROM {facts} SEMI JOIN batch_sets USING (stamp)
                WHERE {label} IS NOT NULL);

            CREATE OR REPLACE TEMP TABLE _in_groups AS
            SELECT key, hash(review_id) AS id, coalesce(item + 1, 0) AS item, date, length, is_copy,
                   batch_set, coalesce(number, {ALL}) AS number,
                   {self.extract.meant[self.aspect]}_{self.aspect}::DOUBLE AS rating
            FROM {facts} JOIN batch_sets USING (stamp) LEFT JOIN _groups ON label = {label};
            CREATE OR REPLACE VIEW _numbered AS FROM _in_groups WHERE NOT is_copy;

            CREATE OR REPLACE TEMP TABLE _strata AS
            WITH sizes AS (
                SELECT number, item, count(*) AS reviews,
                       sum(count(*)) OVER (PARTITION BY number) AS of_group
                FROM _numbered GROUP BY number, item
            ), pooled AS (
                SELECT number, item,
                       of_group >= {LARGE_REVIEWS} AND dense_rank() OVER (
                           ORDER BY of_group DESC, number) <= {MAX_LARGE} AS is_large,
                       if(is_large, number, {ALL}) AS large,
                       if(is_large AND reviews >= {LARGE_REVIEWS} AND row_number() OVER (
                           ORDER BY reviews DESC, number, item) <= {MAX_LARGE}, item, 0) AS own
                FROM sizes)
            SELECT number, item, large,
                   (dense_rank() OVER (ORDER BY large, own) - 1)::INT AS stratum FROM pooled;

            CREATE OR REPLACE VIEW _counted AS FROM _numbered JOIN _strata USING (number, item);

            CREATE OR REPLACE VIEW _opinions AS
            SELECT key, subject AS topic, is_complaint FROM opinions
            WHERE subject < {len(self.topics)};

            -- How many topics a review of each length complains of and praises, on average.
            CREATE OR REPLACE VIEW length_rates AS
            SELECT length, coalesce(complaints, 0) / reviews AS complaints_rate,
                   coalesce(praise, 0) / reviews AS praise_rate
            FROM (SELECT length, count(*) AS reviews FROM _numbered GROUP BY ALL) LEFT JOIN (
                SELECT length, sum(is_complaint::INT) AS complaints, count(*) - complaints AS praise
                FROM _opinions JOIN _numbered USING (key) GROUP BY ALL
            ) USING (length);

            CREATE OR REPLACE TEMP TABLE _complaints AS
            SELECT key, topic, number, stratum, length, date
            FROM _opinions JOIN _counted USING (key) WHERE is_complaint""")

    def arrays(self, sql: str) -> list[np.ndarray]:
        return [column.to_numpy() for column in self.fetch(sql).columns]

    @cached_property
    def groups(self) -> pa.Array:
        """The value of each group, starting with null for the reviews that have none."""
        labels = self.fetch("SELECT label::VARCHAR FROM _groups ORDER BY number").column(0)
        return pa.concat_arrays([pa.nulls(1, pa.string()), *labels.chunks])

    @cached_property
    def _large(self) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of `ALL` and of the large groups, and each stratum's place among them."""
        (large,) = self.arrays(
            "SELECT any_value(large) FROM _strata GROUP BY stratum ORDER BY stratum"
        )
        numbers = np.union1d(large, [ALL])
        return numbers, np.searchsorted(numbers, large)

    @cached_property
    def large_groups(self) -> list[str | None]:
        """The value of each group of a tally."""
        return list(self.groups.take(self._large[0]).to_pylist())

    def tally_by(self, time: str, join: str = "") -> Tally:
        """Count by the SQL expression `time`, which may use a table that is joined by `key`."""
        reviews, complaints = (
            Cells(
                *self.arrays(
                    f"SELECT stratum, length, {time}, {column}, count(*)::INT FROM {table} {join} "
                    "GROUP BY ALL"
                )
            )
            for table, column in (("_counted", "batch_set"), ("_complaints", "topic"))
        )
        return Tally(reviews, complaints, self.reach, self._large[1])

    @cached_property
    def tally(self) -> Tally:
        """The counts by day."""
        return self.tally_by(DAY)

    @cached_property
    def _reviews_by_group(self) -> sparse.csr_array:
        kind = f"length::INT * {len(self.reach)} + batch_set"
        cells = self.fetch(f"SELECT number, {kind}, count(*) FROM _in_groups GROUP BY ALL")
        return _matrix(cells, (len(self.groups), self.tally.kinds))

    @property
    def sizes(self) -> np.ndarray:
        """The number of each group's reviews."""
        return np.asarray(self._reviews_by_group.sum(axis=1))

    def tracked(self, topic: int) -> np.ndarray:
        """Count each group's reviews that were scored for a topic."""
        return self._reviews_by_group @ np.tile(self.reach[:, topic] > 0, self.tally.lengths)

    def exposure(self, topic: int) -> np.ndarray:
        return self._reviews_by_group @ self.tally.exposures[:, topic]

    @cached_property
    def complaints(self) -> sparse.csc_array:
        """The reviews that complain, with a row for each group and a column for each topic."""
        cells = self.fetch(f"""
            SELECT number, subject, count(*) FROM item_opinions JOIN _in_groups USING (key)
            WHERE is_complaint AND subject < {len(self.topics)} GROUP BY ALL""")
        return _matrix(cells, (len(self.groups), len(self.topics))).tocsc()

    @cached_property
    def totals(self) -> np.ndarray:
        """For each topic: the reviews that praise it, that complain of it, and that were scored."""
        found = self.fetch("SELECT is_complaint, topic, count(*) FROM _opinions GROUP BY ALL")
        batch_set, reviews = self.arrays("SELECT batch_set, count(*) FROM _numbered GROUP BY ALL")
        opinions = _matrix(found, (2, len(self.topics))).toarray()
        return np.vstack([opinions, reviews @ (self.reach[batch_set] > 0)])

    def ratings_by_day(self, aspect: str) -> DailyRatings:
        """Sum up the ratings that are meant, for the groups of the tally."""
        rating = f"{self.extract.meant[aspect]}_{aspect}::DOUBLE"
        large, *rest = self.arrays(f"""
            SELECT large, {DAY}, count(*), sum({rating}), sum({rating} ^ 2)
            FROM _latest JOIN (SELECT key, large FROM _counted) USING (key)
            WHERE {rating} IS NOT NULL AND date IS NOT NULL GROUP BY ALL ORDER BY ALL""")
        return DailyRatings(np.searchsorted(self._large[0], large), *rest)

    def rated_opinions(self, first: np.ndarray) -> RatedOpinions:
        """Draw rated reviews at random, after those of the keys `first`."""
        self.db.register("_first", pa.table({"key": pa.array(first, pa.uint64())}))
        self.db.execute(f"""
            CREATE OR REPLACE TEMP TABLE _regressed AS
            SELECT *, row_number() OVER (ORDER BY id) - 1 AS place FROM (
                SELECT key, id, item, rating FROM _numbered
                WHERE rating IS NOT NULL
                ORDER BY key NOT IN (FROM _first), id LIMIT {REGRESSION_REVIEWS})""")
        columns, width = (
            self.arrays("SELECT rating, item, key FROM _regressed ORDER BY place"),
            len(self.topics),
        )
        opinions = self.fetch(f"""
            SELECT place, topic + if(is_complaint, 0, {width}), 1
            FROM _opinions JOIN _regressed USING (key)""")
        return RatedOpinions(_matrix(opinions, (len(columns[0]), 2 * width)), *columns)
