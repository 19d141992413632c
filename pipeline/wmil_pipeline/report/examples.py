"""A few of the newest reviews, with what each sentence adds to each rating."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from wmil.render.picture import Review, Row
from wmil.tables.schemas import SENTENCES
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.store.parquet_files import read_in_pieces
from wmil_pipeline.findings.extract.folding import LONGEST_REVIEW
from wmil_pipeline.findings.extract.store import stamp_of
from wmil_pipeline.findings.extract.tables import Extract

SHOWN = 4  # of each kind
MOST_SENTENCES = 12  # longer reviews are shown only for want of others
ENOUGH_SENTENCES, READ_SENTENCES, READ_FILES = 100, 10_000, 4
_COLUMNS = ["review_id", "position", "start_char", "end_char", "aspect", "contribution"]
_NO_SENTENCES = SENTENCES.empty_table().select(_COLUMNS).append_column("stamp", pa.array([], "str"))


def _starts_of_files(snapshot: Snapshot) -> Iterator[pa.Table]:
    """Yield the sentences of some whole reviews from each file, those of the newest batch first."""
    for batch in reversed(snapshot.counted):
        for file in batch.files["sentences"]:
            for rows in map(pa.table, islice(read_in_pieces(file, _COLUMNS, READ_SENTENCES), 1)):
                if len(rows) == READ_SENTENCES:  # its last review may go on
                    rows = rows.filter(pc.field("review_id") != rows["review_id"][-1])
                yield rows.append_column("stamp", pa.repeat(stamp_of(batch), len(rows)))


def _review(facts: Row, sentences: list[Row], aspects: tuple[str, ...]) -> Review:
    for sentence in sentences:
        sentence["text"] = facts["text"][sentence["start_char"] : sentence["end_char"]]
    ratings = []
    for name in aspects:
        predicted = facts[f"predicted_{name}"]
        added = sum(sentence["contribution"].get(name, 0) for sentence in sentences)
        own = {"aspect": name, "predicted": predicted, "observed": facts[f"observed_{name}"]}
        own["baseline"] = None if predicted is None else predicted - added
        ratings.append(own | {key: facts[key] for key in ("review_id", "item_id", "date")})
    return Review.of(ratings, sentences)


def _nominate(extract: Extract, sentences: pa.Table) -> None:
    """Pick reviews of many aspects, and those much harsher or kinder than their rating."""
    extract.db.register("_sentences", sentences)
    primary = extract.subjects.primary
    orders = {"any": "1 + aspects + hash(review_id) % 1000 / 1000"}
    if extract.subjects.has_opinions:
        gap = f"observed_{primary} - predicted_{primary}"
        orders |= {"harsher": gap, "kinder": f"-({gap})"}
    chosen = " UNION ALL ".join(
        f"""(SELECT *, '{kind}' AS kind, ({order})::DOUBLE AS score FROM sampled WHERE score > 0
             ORDER BY is_long, score DESC, review_id LIMIT {SHOWN})"""
        for kind, order in orders.items()
    )
    extract.db.execute(f"""
        CREATE OR REPLACE TEMP TABLE _examples AS
        WITH sampled AS (
            FROM facts JOIN (
                SELECT review_id, stamp, count(*) > {MOST_SENTENCES} AS is_long,
                       count(DISTINCT aspect) AS aspects
                FROM _sentences GROUP BY ALL HAVING max(end_char) <= {LONGEST_REVIEW}
            ) USING (review_id, stamp))
        {chosen}""")
    extract.want_texts("_examples")


@dataclass(frozen=True)
class Examples:
    """The reviews of the table `_examples`, which are among those of `sentences`."""

    extract: Extract
    sentences: pa.Table

    @classmethod
    def choose(cls, extract: Extract, snapshot: Snapshot) -> "Examples":
        read: list[pa.Table] = []
        for rows in islice(_starts_of_files(snapshot), READ_FILES):
            read.append(rows)
            if sum(map(len, read)) >= ENOUGH_SENTENCES:
                break
        sentences = pa.concat_tables(read or [_NO_SENTENCES])
        _nominate(extract, sentences)
        return cls(extract, sentences)

    def by_kind(self) -> dict[str, list[Review]]:
        self.extract.load_texts()
        found: dict[str, list[Review]] = {}
        for facts in self.extract.rows("""
            SELECT e.* REPLACE (name AS item_id), text
            FROM _examples e JOIN texts USING (key) LEFT JOIN named_items USING (item)
            ORDER BY kind, score DESC, review_id"""):
            own = self.sentences.filter(
                (pc.field("review_id") == facts["review_id"])
                & (pc.field("stamp") == facts["stamp"])
            ).to_pylist(maps_as_pydicts="strict")
            review = _review(facts, own, self.extract.subjects.aspects)
            found.setdefault(facts["kind"], []).append(review)
        return found
