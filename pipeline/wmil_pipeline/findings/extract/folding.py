"""The queries that reduce the tables of some batches to the rows of the extract.

They read the views `new_reviews`, `new_ratings` and so on, and `stamps`, which has each `batch`
and its `stamp`. A row depends on its own batch alone, so batches can be folded in any order.

| Table      | One row per                  | Has                                               |
|------------|------------------------------|---------------------------------------------------|
| `facts`    | version of a review          | its item, date, sketch, kept columns and ratings  |
| `opinions` | version, subject and side    | its item and date, and its best passage's place   |
| `tracked`  | batch and topic              | the row of `topics`                               |
| `loose`    | complaint that has no topic  | its text, for a sample of the newest days         |

A *subject* is a topic or an aspect. For a yes/no aspect, the passage is the strongest evidence.
"""

from dataclasses import dataclass

from duckdb import DuckDBPyConnection
from duckdb.func import PythonUDFType

from wmil.settings import ModelSpec, has_ratings, primary
from wmil.tables import schemas
from wmil.tables.quotes import LONGEST, MIN_STRENGTH, SHORTEST

READ_TABLES = ("reviews", "ratings", "sentences", "mentions", "topics")
KEPT = "kept:"  # starts the name of an `input.keep` column in `facts`
LONGEST_REVIEW = 10_000  # characters; a passage beyond them is counted, but never quoted
LOOSE_DAYS, LOOSE_A_DAY = 90, 600  # of a batch: the days, and the complaints that each keeps
FULL_STRENGTH = 1000
QUOTABLE = f"strength >= {round(MIN_STRENGTH * FULL_STRENGTH)}"
# How surely a passage is about its topic: with none of the topic's name and phrases, with one, and
# what each further one adds.
_LEAST_SURENESS, _SURENESS, _MORE_SURENESS, _PHRASES = 0.2, 0.65, 0.12, 7
# A request, or a neutral remark that counts as a complaint, has no polarity of its own.
_LEAST_POLARITY = 0.45
# A quote from a review of more sentences counts as weaker: it takes longer to read, and more room.
_BRIEF_SENTENCES = 10
# Praise in the worst review loses so much, since it is often ironic or of a rival. So does a
# complaint in the best review.
_AGAINST_THE_RATING = 0.35


@dataclass(frozen=True)
class Subjects:
    """The aspects that the extract has columns for, and those of them that are yes/no labels."""

    aspects: tuple[str, ...]
    primary: str
    labels: tuple[str, ...] = ()
    bounds: tuple[float, float] = (1, 5)  # of the primary aspect
    has_ratings: bool = True

    @classmethod
    def of(cls, spec: ModelSpec) -> "Subjects":
        labels = tuple(name for name, aspect in spec.aspects.items() if aspect.label)
        main = primary(spec.aspects)
        return cls(
            tuple(spec.aspects), main, labels, spec.aspects[main].bounds, has_ratings(spec.aspects)
        )

    @property
    def has_opinions(self) -> bool:
        """If the primary aspect is a label, polarity is evidence of it, and not praise."""
        return self.primary not in self.labels


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


# `passage` packs a strength and a span into one number, so that `max` picks the best passage of a
# group, quickly and always the same one. `quotability` is `quote_strength`, from a span.
_MACROS = f"""
    CREATE OR REPLACE MACRO passage(strength, first, last) AS if(
        last <= {LONGEST_REVIEW},
        ((least(strength, 1) * {FULL_STRENGTH})::BIGINT << 32) + (first::BIGINT << 16) + last,
        0);
    CREATE OR REPLACE MACRO quotability(polarity, confidence, length) AS
        abs(polarity) * confidence * sqrt(least(1, length / {SHORTEST}, {LONGEST} / length))"""


def _facts(db: DuckDBPyConnection, aspects: tuple[str, ...]) -> str:
    standard = {*schemas.REVIEWS.names, "batch"}
    kept = [name for name in db.table("new_reviews").columns if name not in standard]
    copied = "".join(f", r.{identifier(name)}::TEXT AS {identifier(KEPT + name)}" for name in kept)
    values = {"predicted": "predicted::FLOAT", "observed": "observed::FLOAT", "has": "true"}
    rated = ", ".join(
        f"any_value({value}) FILTER (place = {place}) AS {column}_{name}"
        for place, name in enumerate(aspects, 1)
        for column, value in values.items()
    )
    return f"""
        WITH rated AS (
            SELECT hash(review_id, stamp) AS key, bool_or(in_training) AS in_training,
                   sum(mentions)::INT AS sentences, {rated}
            FROM new_ratings JOIN stamps USING (batch)
            LEFT JOIN unnest({list(aspects)}) WITH ORDINALITY named(aspect, place) USING (aspect)
            GROUP BY key)
        SELECT rated.*, s.stamp, r.review_id, r.item_id, r.date {copied}, sketch(r.text) AS sketch,
               -- A class of lengths spans a factor of √2, in which shares differ little.
               least(greatest(floor(2 * log2(strlen(r.text) + 1)) - 8, 0), 18)::TINYINT AS length
        FROM new_reviews r JOIN stamps s USING (batch)
        JOIN rated ON rated.key = hash(r.review_id, s.stamp)"""


def _of_topics() -> str:
    # DuckDB computes a repeated expression once only outside `CASE` and `coalesce`. So no text
    # holds a missing phrase, since it is in upper case, and the sureness is looked up in a list.
    ranks = range(1, _PHRASES + 2)
    phrases = ", ".join(
        f"coalesce(list_prepend(lower(name), phrases)[{n}], 'NONE') AS phrase_{n}" for n in ranks
    )
    held = " + ".join(f"contains(lower(text), phrase_{n})::INT" for n in ranks)
    sureness = [_LEAST_SURENESS, *(min(_SURENESS + _MORE_SURENESS * (n - 1), 1) for n in ranks)]
    return f"""
        WITH worded AS MATERIALIZED (SELECT stamp, topic, kind, {phrases} FROM new_tracked),
        sure AS MATERIALIZED (
            SELECT hash(review_id, stamp) AS key, topic, polarity, start_char, end_char,
                   polarity_label = 'negative' OR kind = 'request' AS is_complaint,
                   greatest((kind = 'own')::FLOAT, ({sureness}::FLOAT[])[1 + {held}]) AS sureness
            FROM new_mentions JOIN stamps USING (batch) JOIN worded USING (stamp, topic)
            WHERE polarity_label <> 'neutral' OR kind = 'request')
        SELECT key, true, topic, is_complaint, max(passage(
            quotability(
                greatest(abs(polarity), {_LEAST_POLARITY}), sureness, end_char - start_char),
            start_char, end_char))
        FROM sure GROUP BY ALL"""


def _of_aspects(subjects: Subjects) -> str:
    confidence = "confidence" if len(subjects.aspects) > 1 else "1"
    rated = [name for name in subjects.aspects if name not in subjects.labels]
    return f"""
        SELECT hash(review_id, stamp), false, aspect, polarity_label = 'negative', max(passage(
            quotability(polarity, {confidence}, end_char - start_char), start_char, end_char))
        FROM new_sentences JOIN stamps USING (batch)
        WHERE polarity_label <> 'neutral' AND aspect IN {rated} GROUP BY ALL"""


def _of_label(name: str) -> str:
    """The sentence that adds most is the evidence, and the review's probability is its strength."""
    return f"""
        SELECT key, false, '{name}', true,
               passage(predicted_{name}, (best >> 16) & 65535, best & 65535)
        FROM new_facts JOIN (
            SELECT hash(review_id, stamp) AS key,
                   max(passage(contribution['{name}'], start_char, end_char)) AS best
            FROM new_sentences JOIN stamps USING (batch)
            WHERE contribution['{name}'] > 0 GROUP BY key
        ) USING (key) WHERE best > 0"""


def _opinions(subjects: Subjects) -> str:
    parts = [_of_topics(), *map(_of_label, subjects.labels)]
    if subjects.has_opinions:
        parts.append(_of_aspects(subjects))
    main, (low, high) = subjects.primary, subjects.bounds
    rating = f"coalesce(observed_{main}, predicted_{main}, {(low + high) / 2})"
    level = f"({rating} - ({low})) / {high - low}"
    fitness = f"brevity * (1 - {_AGAINST_THE_RATING}::FLOAT * if(is_complaint, level, 1 - level))"
    is_label = f"NOT is_topic AND subject IN {list(subjects.labels)}::TEXT[]"
    return f"""
        SELECT key, item_id, date, is_topic, subject, is_complaint,
               ((best >> 32) * if({is_label}, 1, {fitness}))::SMALLINT AS strength,
               ((best >> 16) & 65535)::SMALLINT AS start_char, (best & 65535)::SMALLINT AS end_char
        FROM ({" UNION ALL ".join(parts)}) found(key, is_topic, subject, is_complaint, best)
        JOIN (
            SELECT key, item_id, date, least(1, greatest(0, {level}))::FLOAT AS level,
                   (least(1, {_BRIEF_SENTENCES} / sentences) ^ 0.25)::FLOAT AS brevity
            FROM new_facts
        ) USING (key)"""


_LOOSE = f"""
    WITH complaints AS (
        SELECT key, f.date, position, start_char, end_char, text
        FROM new_sentences JOIN stamps USING (batch) JOIN (
            SELECT key, date FROM new_facts SEMI JOIN (
                SELECT stamp, date FROM (SELECT DISTINCT stamp, date FROM new_facts)
                QUALIFY row_number() OVER (PARTITION BY stamp ORDER BY date DESC NULLS FIRST)
                    <= {LOOSE_DAYS}
            ) newest ON newest.stamp = new_facts.stamp
                    AND newest.date IS NOT DISTINCT FROM new_facts.date
        ) f ON key = hash(review_id, stamp)
        WHERE polarity_label = 'negative' AND end_char - start_char <= 2 * {LONGEST})
    SELECT key, stamp, start_char, end_char, text,
           greatest(count(*) OVER same_day / {LOOSE_A_DAY}, 1)::FLOAT AS weight
    FROM complaints JOIN (SELECT key, stamp FROM new_facts) USING (key) ANTI JOIN (
        SELECT hash(review_id, stamp) AS key, position FROM new_mentions JOIN stamps USING (batch)
    ) USING (key, position)
    WINDOW same_day AS (PARTITION BY stamp, date)
    QUALIFY row_number() OVER (same_day ORDER BY key, position) <= {LOOSE_A_DAY}"""


def fold(db: DuckDBPyConnection, subjects: Subjects) -> None:
    """Make the tables `new_tracked` and `new_facts`, and the views of the other two."""
    from wmil.text.copies import sketches_of  # it needs numba, which is slow to import

    db.create_function("sketch", sketches_of, ["TEXT"], "UBIGINT[]", type=PythonUDFType.ARROW)
    db.execute(f"""
        {_MACROS};
        CREATE TEMP TABLE new_tracked AS
        SELECT stamp, topic, name, kind, aspect, phrases, reach
        FROM new_topics JOIN stamps USING (batch);
        CREATE TEMP TABLE new_facts AS {_facts(db, subjects.aspects)};
        CREATE VIEW new_loose AS {_LOOSE} AND {subjects.has_opinions};
        CREATE VIEW new_opinions AS {_opinions(subjects)}""")
