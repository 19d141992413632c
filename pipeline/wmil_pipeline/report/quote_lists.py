"""Choose the report's quotes, and gather the reviews that they are from.

The candidates are chosen so that more reviews can only push old ones out, and never bring one in.
So a new day's report needs the texts of that day alone: it has the others from the day before.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from wmil_pipeline.findings.extract.folding import FULL_STRENGTH, LONGEST_REVIEW, QUOTABLE
from wmil_pipeline.findings.extract.quoting import read_passages, without_repeats
from wmil_pipeline.findings.extract.tables import Extract, Row, strongest
from wmil_pipeline.report.telling import is_on_subject

OF_SUBJECT = 12  # quotes over all items, for a subject and side
OF_ITEM, OF_ONLY_ITEM = 3, 10  # for an item, subject and side
ITEM_QUOTES = 10_000  # for all items together
QUOTED_ITEMS = 100_000  # the largest; no page has room for more
TOPIC_WEIGHT = 1.5  # a quote on a specific matter tells more than one on an aspect
PRAISE_WEIGHT = 0.6
_ALL_ITEMS = -1  # in place of an item's number


_OF_ALL_ITEMS = f"""
    SELECT s.* EXCLUDE rank, {_ALL_ITEMS} AS list_item, {10 * FULL_STRENGTH} AS priority
    FROM strongest s JOIN subjects USING (subject)
    WHERE is_label OR ({QUOTABLE} AND rank <= {OF_SUBJECT})"""


def _of_items(extract: Extract, items: range, most: int) -> str:
    """Every item's first quotes come before any item's later ones, and its subjects take turns."""
    ((topics, all_items),) = extract.db.execute(
        "SELECT (SELECT count(*) FROM topics), (SELECT count(*) FROM items)"
    ).fetchall()
    # An item has some more candidates than its share of the room, since several share a subject.
    candidates = min(max(3 * ITEM_QUOTES // max(1, min(all_items, len(items))), 3), 1000)
    weighted = f"""(
        SELECT *, strength * if(subject < {topics}, {TOPIC_WEIGHT}::FLOAT, 1) AS weight
        FROM item_opinions
        WHERE item BETWEEN {items.start} AND {items.stop - 1} AND {QUOTABLE})"""
    return f"""
        WITH turns AS (
            SELECT * EXCLUDE rank, row_number() OVER (
                PARTITION BY item, subject, is_complaint ORDER BY rank) AS turn
            FROM ({strongest(weighted, "item, is_complaint", candidates, by="weight")})
            QUALIFY turn <= {most})
        SELECT * EXCLUDE (weight, turn), item AS list_item,
               weight / turn * if(is_complaint, 1, {PRAISE_WEIGHT}) / row_number() OVER (
                   PARTITION BY item, is_complaint ORDER BY weight / turn DESC, key, subject
               ) AS priority
        FROM turns ORDER BY priority DESC, key, subject, is_complaint LIMIT {ITEM_QUOTES}"""


def nominate(extract: Extract, only_item: int | None) -> None:
    """Make the table `_nominated`, of the opinions that may be quoted, and ask for their texts."""
    if only_item is None:
        sql = f"({_OF_ALL_ITEMS}) UNION ALL ({_of_items(extract, range(QUOTED_ITEMS), OF_ITEM)})"
    else:
        sql = _of_items(extract, range(only_item, only_item + 1), OF_ONLY_ITEM)
    # Each report of an event is a list of its own, since it counts however alike its words are.
    extract.db.execute(f"""
        CREATE OR REPLACE TEMP TABLE _nominated AS
        SELECT n.*, is_label, dense_rank() OVER (
            ORDER BY list_item, subject, is_complaint, if(is_label, key, 0)) AS list
        FROM ({sql}) n JOIN subjects USING (subject)""")
    extract.want_texts("_nominated")


@dataclass(frozen=True)
class Quotes:
    """`passages` has the quotes in order of importance, so that the last can be left out."""

    extract: Extract
    passages: pa.Table

    @classmethod
    def of_nominated(cls, extract: Extract, telling: dict[int, list[str]]) -> "Quotes":
        """`telling` has the words of which a quote on an aspect needs one, by subject number."""
        passages = read_passages(extract, "_nominated")
        passages = without_repeats(extract, passages.filter(is_on_subject(passages, telling)))
        order = [("priority", "descending"), ("strength", "descending"), ("list", "ascending")]
        return cls(extract, passages.sort_by(order))

    def likely_size(self) -> int:
        """Estimate the bytes that all the quotes and their reviews take, with some to spare."""
        sql = """
            SELECT coalesce(1.05 * sum(strlen(text) + 200), 0)::BIGINT AS size
            FROM texts SEMI JOIN _wanted USING (key)"""
        return int(self.extract.rows(sql)[0]["size"])

    def figures(self, count: int, items: range, others: list[str]) -> Row:
        """Give the first `count` quotes, their reviews, and also the reviews of the ids `others`.

        A quote's `item` is the number on the page of the item in whose list it is, or null.
        """
        extract, aspects = self.extract, self.extract.subjects
        quotes = self.passages[:count]
        extract.db.register("_quotes", quotes.append_column("place", [np.arange(len(quotes))]))
        extract.db.register("_others", pa.table({"review_id": pa.array(others, pa.string())}))
        extract.db.execute(f"""
            CREATE OR REPLACE TEMP TABLE _listed AS FROM _quotes
            WHERE list_item = {_ALL_ITEMS}
               OR list_item BETWEEN {items.start} AND {items.stop - 1};

            CREATE OR REPLACE TEMP TABLE _quoted_reviews AS
            SELECT key, row_number() OVER (ORDER BY review_id) - 1 AS review,
                   left(review_id, 1000) AS id, item, date,
                   round(observed_{aspects.primary}::DOUBLE, 2) AS observed,
                   round(predicted_{aspects.primary}::DOUBLE, 3) AS predicted
            FROM item_facts
            WHERE review_id IN (SELECT review_id FROM _listed UNION FROM _others)""")
        # The name of an item that the page has is not repeated.
        is_shown = f"item BETWEEN {items.start} AND {items.stop - 1}"
        reviews = f"""
            SELECT id, if({is_shown}, item - {items.start}, NULL) AS item,
                   if({is_shown}, NULL, name) AS item_name, date::TEXT AS date, observed, predicted,
                   if(strlen(text) >= {LONGEST_REVIEW} AND length(text) = {LONGEST_REVIEW},
                      text || ' […]', text) AS text
            FROM _quoted_reviews JOIN texts USING (key) LEFT JOIN named_items USING (item)
            ORDER BY review"""
        listed = f"""
            SELECT review, nullif(list_item, {_ALL_ITEMS}) - {items.start} AS item, subject,
                   is_complaint, start_char, end_char,
                   if(is_label, strength / {FULL_STRENGTH}, NULL) AS probability
            FROM _listed JOIN _quoted_reviews USING (key) ORDER BY place"""
        return {
            "reviews": extract.fetch(reviews).to_pydict(),
            "quotes": extract.fetch(listed).to_pydict(),
        }
