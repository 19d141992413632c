"""The extract as tables of a database, with only the latest version of each review.

| Table      | One row per              | Has, beside the columns that folding.py gives it      |
|------------|--------------------------|-------------------------------------------------------|
| `items`    | item, the largest first  | `item` (its number, from 0), `item_id`, `reviews`     |
| `facts`    | review                   | `item`                                                |
| `subjects` | topic, and then aspect   | `subject` (its number), `id`, `is_topic`, `is_label`  |
| `opinions` | review, subject and side | `item`; `subject` is a number                         |
| `strongest`| as in `opinions`         | the best few of each subject and side, with a `rank`  |
| `texts`    | review that is quoted    | `key`, `text`                                         |
| `copies`   | copy of an earlier text  | `key`, `copy_of`, and whether it is its item's first  |

`key` names a version of a review in all of them. A date that is among `stray_dates` is null.
`facts` and `opinions` have a text once, and `item_facts` and `item_opinions` once for each item.
"""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import duckdb
import pyarrow as pa

from wmil.errors import SettingsError
from wmil.inference.dates import stray_days
from wmil.tables.copies import shared_hashes
from wmil.text.contacts import masked
from wmil_pipeline.findings.extract import folding
from wmil_pipeline.findings.extract.folding import KEPT, LONGEST_REVIEW, Subjects

Row = dict[str, Any]

STORED_TABLES = ("facts", "opinions", "tracked", "loose")
STRONGEST = 50
MIN_RATED = 30

_SUPERSEDED = """
    SELECT key FROM all_facts JOIN stamps USING (stamp)
    WHERE review_id IN (SELECT review_id FROM all_facts GROUP BY ALL HAVING count(*) > 1)
    QUALIFY row_number() OVER (
        PARTITION BY review_id ORDER BY coalesce(date, day) DESC NULLS LAST, age DESC) > 1"""


def _copies(latest: str) -> str:
    hashes = f"(SELECT key, unnest(sketch) AS hash, sketch[1] AS whole FROM all_facts {latest})"
    # Reviews and items go by numbers here, since there are several hashes for each copy.
    return f"""
        WITH shared AS MATERIALIZED (SELECT key, hash FROM ({shared_hashes(hashes)})),
        placed AS MATERIALIZED (
            SELECT key, review_id, item_id, hash(item_id) AS item,
                   row_number() OVER (ORDER BY date NULLS LAST, review_id) AS place
            FROM all_facts SEMI JOIN shared USING (key)),
        uses AS MATERIALIZED (SELECT hash, item, place FROM shared JOIN placed USING (key)),
        later AS (
            SELECT place, min(first) AS first, bool_and(place = first_of_item) AS is_new FROM uses
            JOIN (SELECT hash, min(place) AS first FROM uses GROUP BY ALL) USING (hash)
            JOIN (SELECT hash, item, min(place) AS first_of_item FROM uses GROUP BY ALL)
                USING (hash, item)
            WHERE first < place GROUP BY place)
        SELECT own.key, original.review_id AS copy_of,
               is_new AND own.item_id IS NOT NULL AS is_new_to_item
        FROM later JOIN placed own USING (place) JOIN placed original ON original.place = first"""


def strongest(opinions: str, lists: str, count: int, by: str = "strength") -> str:
    """Write a query for the `count` best opinions of each list, with their `rank` from 1.

    `lists` names the columns that the opinions of a list share. The weakest that can be among the
    best is found first, so that only a few are sorted.
    """
    return f"""
        SELECT o.*, row_number() OVER (
            PARTITION BY {lists} ORDER BY {by} DESC, key, subject) AS rank
        FROM {opinions} o JOIN (
            SELECT {lists}, list_min(max({by}, {count})) AS weakest FROM {opinions} GROUP BY ALL
        ) USING ({lists})
        WHERE {by} >= weakest AND strength > 0 QUALIFY rank <= {count}"""


@dataclass(frozen=True)
class Slice:
    """The reviews from one day to another, both included, that meet a condition on `reviews`."""

    since: dt.date | None = None
    until: dt.date | None = None
    where: str | None = None

    def __bool__(self) -> bool:
        return bool(self.since or self.until or self.where)

    def __str__(self) -> str:
        parts = {"from": self.since, "until": self.until, "where": self.where}
        return " ".join(f"{word} {value}" for word, value in parts.items() if value)


@dataclass(frozen=True)
class Extract:
    """A database with those tables.

    Parameters
    ----------
    reviews_of
        Opens the table `reviews` of the batches that it is given the names of.
    card
        That of the current model, which has the topics' settings and the labels.
    part
        The reviews that the tables are narrowed to.
    """

    db: duckdb.DuckDBPyConnection
    subjects: Subjects
    reviews_of: Callable[[list[str]], duckdb.DuckDBPyRelation]
    card: Row = field(default_factory=dict)
    part: Slice = field(default_factory=Slice)

    def __post_init__(self) -> None:
        """Make them from `stamps`, and a view such as `all_facts` for each stored table."""
        self.db.execute(f"CREATE TEMP TABLE _superseded AS {_SUPERSEDED}")
        latest = "ANTI JOIN _superseded USING (key)" if len(self.db.table("_superseded")) else ""
        date = self._find_stray_dates(latest)
        if self.part:
            latest = self._narrow(latest, date)
        self.db.execute(f"""
            CREATE TEMP TABLE tracked AS FROM all_tracked;
            CREATE TEMP TABLE topics AS
            FROM tracked WHERE stamp = (SELECT arg_max(stamp, age) FROM stamps);

            CREATE TEMP TABLE subjects AS
            SELECT is_topic, id, (row_number() OVER (ORDER BY place, id) - 1)::SMALLINT AS subject,
                   NOT is_topic AND id IN {list(self.subjects.labels)}::TEXT[] AS is_label
            FROM (
                SELECT true AS is_topic, topic AS id, 0 AS place FROM topics
                UNION ALL SELECT false, * FROM
                    unnest({list(self.subjects.aspects)}) WITH ORDINALITY);

            CREATE TEMP TABLE copies AS {_copies(latest)};
            CREATE TEMP TABLE _repeats AS SELECT key FROM copies WHERE NOT is_new_to_item;
            CREATE TEMP TABLE _latest AS
            SELECT * EXCLUDE sketch REPLACE ({date} AS date),
                   key IN (SELECT key FROM copies) AS is_copy
            FROM all_facts {latest} ANTI JOIN _repeats USING (key);
            CREATE TEMP TABLE items AS
            SELECT item_id, count(*) AS reviews,
                   (row_number() OVER (ORDER BY count(*) DESC, item_id) - 1)::INT AS item
            FROM _latest WHERE item_id IS NOT NULL GROUP BY item_id;
            CREATE VIEW item_facts AS
            SELECT f.*, item FROM _latest f LEFT JOIN items USING (item_id);
            CREATE VIEW facts AS FROM item_facts WHERE NOT is_copy;

            CREATE TEMP TABLE _opinions_with_copies AS
            SELECT key, item, {date} AS date, s.subject, is_complaint,
                   start_char, end_char, strength, key IN (SELECT key FROM copies) AS is_copy
            FROM all_opinions o JOIN subjects s ON s.is_topic = o.is_topic AND s.id = o.subject
            LEFT JOIN items USING (item_id) {latest} ANTI JOIN _repeats USING (key);
            CREATE VIEW item_opinions AS SELECT * EXCLUDE is_copy FROM _opinions_with_copies;
            CREATE VIEW opinions AS
            SELECT * EXCLUDE is_copy FROM _opinions_with_copies WHERE NOT is_copy;

            CREATE TEMP TABLE strongest AS
            {strongest("opinions", "subject, is_complaint", STRONGEST)};

            CREATE TEMP TABLE texts (key UBIGINT, text VARCHAR);
            CREATE TEMP TABLE _wanted (key UBIGINT)""")

    def _find_stray_dates(self, latest: str) -> str:
        """Make the table `stray_dates`, and return SQL for a `date` that is null if it is one."""
        days = self.fetch(f"""
            SELECT date, count(*) AS reviews, date IN (SELECT day FROM stamps WHERE day NOT NULL)
            FROM all_facts {latest} WHERE date IS NOT NULL GROUP BY date ORDER BY date""")
        dates, reviews, is_delivered = (column.to_numpy() for column in days.columns)
        strays = days.select(["date", "reviews"]).filter(
            stray_days(dates, reviews, is_delivered, dt.date.today())
        )
        self.db.from_arrow(strays).create("stray_dates")
        return "if(date IN (SELECT date FROM stray_dates), NULL, date)" if strays else "date"

    def select(self, name: str, condition: str) -> None:
        """Make a table of the `key` of each version that meets a user's condition on `reviews`."""
        reviews = self.reviews_of(self.fetch("SELECT batch FROM stamps")["batch"].to_pylist())
        try:
            reviews.filter(condition).create_view("_matching")
            self.db.execute(f"""
                CREATE OR REPLACE TEMP TABLE {name} AS
                SELECT hash(review_id, stamp) AS key FROM _matching JOIN stamps USING (batch)""")
        except (duckdb.ProgrammingError, duckdb.DataError) as error:
            if isinstance(error, duckdb.InvalidInputException):  # a damaged file
                raise
            raise SettingsError(
                f"The condition {condition!r} cannot be applied. {str(error).splitlines()[0]} It "
                f"is SQL on the columns {', '.join(reviews.columns)}, with text in single quotes. "
                "Other columns come from `input.keep`, as text."
            ) from None

    def _narrow(self, latest: str, date: str) -> str:
        """Make the table of the slice's reviews, and return the SQL that keeps to them."""
        if self.part.where:
            self.select("_meeting", self.part.where)
            latest += " SEMI JOIN _meeting USING (key)"
        self.db.execute(
            f"""CREATE TEMP TABLE _sliced AS SELECT key FROM all_facts {latest}
            WHERE ($1::DATE IS NULL OR {date} >= $1) AND ($2::DATE IS NULL OR {date} <= $2)""",
            [self.part.since, self.part.until],
        )
        if not len(self.db.table("_sliced")):
            raise SettingsError(
                f"There is no review {self.part}. Widen that; dates need `input.date`."
            )
        return "SEMI JOIN _sliced USING (key)"

    @classmethod
    def of_tables(
        cls, tables: dict[str, pa.Table], subjects: Subjects, card: Row | None = None
    ) -> "Extract":
        """Fold tables that are in memory. Their column `batch` sorts from old to new."""
        db = duckdb.connect()
        for name in folding.READ_TABLES:
            db.register(f"new_{name}", tables[name])
        db.execute("""
            CREATE TABLE stamps AS
            SELECT batch, batch AS stamp, NULL::DATE AS day,
                   row_number() OVER (ORDER BY batch) AS age
            FROM (SELECT DISTINCT batch FROM new_reviews)""")
        folding.fold(db, subjects)
        for name in STORED_TABLES:
            db.execute(f"CREATE VIEW all_{name} AS FROM new_{name}")
        return cls(db, subjects, lambda _: db.table("new_reviews"), card or {})

    def fetch(self, sql: str, *parameters: object) -> pa.Table:
        return self.db.sql(sql, params=parameters or None).to_arrow_table()

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        return self.fetch(sql, *parameters).to_pylist()

    @cached_property
    def meant(self) -> dict[str, str]:
        """Which rating of each aspect is meant: `observed` if enough are, and else `predicted`."""
        aspects = self.subjects.aspects
        counts = ", ".join(f"count(observed_{name}) AS n_{name}" for name in aspects)
        (rated,) = self.rows(f"SELECT {counts} FROM all_facts")
        return {
            name: "observed"
            if rated[f"n_{name}"] >= MIN_RATED and name not in self.subjects.labels
            else "predicted"
            for name in aspects
        }

    @property
    def kept_columns(self) -> list[str]:
        """The names of the `input.keep` columns of any batch."""
        columns = self.db.table("_latest").columns
        return sorted(name.removeprefix(KEPT) for name in columns if name.startswith(KEPT))

    def want_texts(self, table: str) -> None:
        """Note the reviews of a table's column `key`, so that one reading can fetch many lists."""
        self.db.execute(f"INSERT INTO _wanted SELECT DISTINCT key FROM {table}")

    def load_texts(self) -> None:
        """Add the wanted reviews to `texts`, with contacts masked.

        Only the batches of those that are not there yet are opened.
        """
        self.db.execute("""
            CREATE OR REPLACE TEMP TABLE _unread AS
            SELECT key, review_id, batch FROM _latest JOIN stamps USING (stamp)
            WHERE key IN (FROM _wanted EXCEPT SELECT key FROM texts)""")
        if batches := self.fetch("SELECT DISTINCT batch FROM _unread")["batch"].to_pylist():
            self.reviews_of(batches).create_view("_reviews")
            read = self.fetch(f"""
                SELECT u.key, if(strlen(text) > {LONGEST_REVIEW}, text[:{LONGEST_REVIEW}], text)
                FROM _reviews JOIN _unread u USING (review_id, batch)""")
            texts = {"key": read["key"], "text": masked(read.column(1).combine_chunks())}
            self.db.from_arrow(pa.table(texts)).insert_into("texts")
