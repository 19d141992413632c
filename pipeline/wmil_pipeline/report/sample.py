"""The report's text: quotes and example reviews, from a sample of the reviews."""

import re
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from wmil.render.picture import Review, Row, gather_reviews
from wmil.tables.quotes import pick_quotes, quote_strength
from wmil_jobs.warehouse.snapshot import Snapshot
from wmil_jobs.warehouse.storage import Location
from wmil_pipeline.database import Connection, read_files
from wmil_pipeline.report.figures import rows

SAMPLE_REVIEWS = 20_000
CANDIDATES = 100


def _quotes(sentences: pa.Table, telling_words: set[str], count: int) -> list[Row]:
    polarity, confidence = (sentences[name].to_numpy() for name in ("polarity", "confidence"))
    strength = quote_strength(sentences["text"], polarity, confidence)
    best = pick_quotes(sentences["text"], strength, CANDIDATES, review_ids=sentences["review_id"])

    def lacks_telling_word(quote: Row) -> bool:
        return telling_words.isdisjoint(re.findall(r"\w+", quote["text"].lower()))

    return sorted(sentences.take(best).to_pylist(), key=lacks_telling_word)[:count]


@dataclass(frozen=True)
class Sample:
    """Some reviews of the newest batches, as the views `sample_ratings` and `sample_sentences`."""

    db: Connection
    reviews: int
    batches: int

    @classmethod
    def draw(cls, db: Connection, snapshot: Snapshot) -> "Sample":
        """Take whole files. Each is a random sample, since reviews are filed by a hash."""
        chosen: dict[str, dict[Location, str]] = {"ratings": {}, "sentences": {}}
        reviews = 0.0
        for batch in reversed(snapshot.batches):
            # The two tables' files pair up in name order, and each pair holds the same reviews.
            pairs = list(zip(batch.files["ratings"], batch.files["sentences"], strict=True))
            for ratings, sentences in pairs:
                if reviews < SAMPLE_REVIEWS:
                    chosen["ratings"][ratings] = chosen["sentences"][sentences] = batch.name
                    reviews += batch.result.reviews / len(pairs)
        for table, files in chosen.items():
            read_files(db, files).create_view(f"_chosen_{table}")
        db.execute(f"""
            CREATE TEMP TABLE _sampled AS
            SELECT DISTINCT review_id, batch FROM _chosen_ratings
            SEMI JOIN latest_reviews USING (review_id, batch)
            ORDER BY hash(review_id) LIMIT {SAMPLE_REVIEWS}""")
        for table in ("ratings", "sentences"):
            db.execute(f"""
                CREATE VIEW sample_{table} AS
                FROM _chosen_{table} SEMI JOIN _sampled USING (review_id, batch)""")
        sql = "SELECT count(*) AS reviews, count(DISTINCT batch) AS batches FROM _sampled"
        return cls(db, **rows(db, sql)[0])

    def tone(self) -> dict[str, Row]:
        """Compute the share of each aspect's sentences that are negative, and that are positive."""
        sql = """
            SELECT aspect, avg((polarity_label = 'negative')::INT) AS negative,
                   avg((polarity_label = 'positive')::INT) AS positive
            FROM sample_sentences GROUP BY ALL"""
        return {row["aspect"]: row for row in rows(self.db, sql)}

    def quotes(self, label: str, telling: dict[str, set[str]], count: int) -> dict[str, list[Row]]:
        """Pick each aspect's quotes of one polarity. Those with a telling word of it come first."""
        sql = """
            SELECT aspect, review_id, item_id, date, text, polarity,
                   if($is_alone, 1, confidence) AS confidence
            FROM sample_sentences WHERE polarity_label = $label AND aspect IS NOT NULL
            ORDER BY review_id, position"""
        parameters = {"label": label, "is_alone": len(telling) == 1}
        sentences = self.db.sql(sql, params=parameters).to_arrow_table()
        return {
            aspect: _quotes(sentences.filter(pc.field("aspect") == aspect), words, count)
            for aspect, words in telling.items()
        }

    def _ids(self, source: str, order: str, count: int, aspect: str) -> list[str]:
        """Find the reviews for which the SQL expression `order` is highest, and above 0."""
        sql = f"""
            SELECT review_id FROM {source} WHERE aspect = $aspect AND ({order}) > 0
            ORDER BY {order} DESC, review_id LIMIT $count"""
        return [row["review_id"] for row in rows(self.db, sql, aspect=aspect, count=count)]

    def _reviews(
        self, source: str, groups: dict[str, list[str]], aspects: list[str]
    ) -> dict[str, list[Review]]:
        """Fetch each group's reviews by id, from the views whose names start with `source`."""
        ids = pa.array([one for group in groups.values() for one in group], pa.string())
        self.db.register("_wanted", pa.table({"review_id": ids}))
        ratings, sentences = (
            self.db.sql(
                f"SELECT {columns} FROM {source}_{table} SEMI JOIN _wanted USING (review_id)"
            ).to_arrow_table()
            for table, columns in (
                ("ratings", "*"),
                ("sentences", "review_id, position, text, aspect, contribution"),
            )
        )
        found = gather_reviews(ratings, sentences, aspects)
        return {name: [found[one] for one in group] for name, group in groups.items()}

    def examples(
        self, aspect: str, aspects: list[str], count: int, is_label: bool
    ) -> dict[str, list[Review]]:
        """Pick random reviews, and those whose text is much harsher or kinder than their stars."""
        orders = {"any": "hash(review_id, 1)"}
        if not is_label:
            orders |= {"harsher": "observed - predicted", "kinder": "predicted - observed"}
        groups = {
            name: self._ids("sample_ratings", by, count, aspect) for name, by in orders.items()
        }
        return self._reviews("sample", groups, aspects)

    def likeliest(self, labels: list[str], count: int) -> dict[str, list[Review]]:
        """Find the reviews most likely to be a yes, for each yes/no aspect.

        It searches all reviews, since a rare event may be missing from the sample.
        """
        found: dict[str, list[Review]] = {}
        for label in labels:
            ids = self._ids("latest_ratings", "predicted", count, label)
            found |= self._reviews("latest", {label: ids}, [label])
        return found
