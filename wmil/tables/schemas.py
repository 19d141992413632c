"""The registry of the tables that every scored batch has. docs/tables.md describes them.

Writing, publishing, Luigi's targets and the views of `wmil query` all follow from `TABLES`.
"""

from dataclasses import dataclass

import pyarrow as pa

_REVIEW = [("review_id", pa.string()), ("item_id", pa.string()), ("date", pa.date32())]
_MODEL = ("model_id", pa.string())
BY_ASPECT = pa.map_(pa.string(), pa.float32())

REVIEWS = pa.schema([*_REVIEW, ("text", pa.string())])

RATINGS = pa.schema(
    [
        *_REVIEW,
        ("aspect", pa.string()),
        ("predicted", pa.float64()),
        ("observed", pa.float64()),
        ("baseline", pa.float64()),
        ("mentions", pa.int32()),
        ("in_training", pa.bool_()),
        _MODEL,
    ]
)

SENTENCES = pa.schema(
    [
        *_REVIEW,
        ("position", pa.int32()),
        ("start_char", pa.int32()),
        ("end_char", pa.int32()),
        ("text", pa.string()),
        ("aspect", pa.string()),
        ("confidence", pa.float32()),
        ("polarity", pa.float32()),
        ("polarity_label", pa.string()),
        ("saliency", BY_ASPECT),
        ("sentiment", BY_ASPECT),
        ("contribution", BY_ASPECT),
        _MODEL,
    ]
)

SUMMARIES = pa.schema(
    [
        *_REVIEW,
        ("aspect", pa.string()),
        ("position", pa.int32()),
        ("text", pa.string()),
        ("confidence", pa.float32()),
        _MODEL,
    ]
)

MENTIONS = pa.schema(
    [
        *_REVIEW,
        ("position", pa.int32()),
        ("start_char", pa.int32()),
        ("end_char", pa.int32()),
        ("text", pa.string()),
        ("topic", pa.string()),
        ("polarity", pa.float32()),
        ("polarity_label", pa.string()),
        ("contribution", pa.float32()),
        _MODEL,
    ]
)

TOPICS = pa.schema(
    [
        *((name, pa.string()) for name in ("topic", "name", "kind", "aspect")),
        ("phrases", pa.list_(pa.string())),
        ("reach", pa.float64()),
        _MODEL,
    ]
)

QUOTE = pa.struct(
    [
        ("review_id", pa.string()),
        ("position", pa.int32()),
        ("text", pa.string()),
        ("polarity", pa.float32()),
    ]
)

ITEMS = pa.schema(
    [
        ("item_id", pa.string()),
        ("aspect", pa.string()),
        ("reviews", pa.int64()),
        ("mentions", pa.int64()),
        ("predicted", pa.float64()),
        ("predicted_count", pa.int64()),
        ("observed", pa.float64()),
        ("observed_count", pa.int64()),
        ("praise", pa.list_(QUOTE)),
        ("complaints", pa.list_(QUOTE)),
        _MODEL,
    ]
)

REJECTS = pa.schema([(name, pa.string()) for name in ("source", "reason", "record")])

PROVENANCE = pa.schema(
    [*((name, pa.string()) for name in ("scoring_id", "settings", "wmil_version")), _MODEL]
)


@dataclass(frozen=True)
class TableSpec:
    """What the pipeline must know of a table.

    Parameters
    ----------
    name : the table's folder in the warehouse, and its name in queries.
    schema : its columns.
    is_per_review : each row belongs to the review in `review_id`. The view `latest_<name>` then
        shows the rows of each review's newest version.
    is_analysis : its rows are the attribute of `Analysis` that has the table's name.
    is_optional : batches that an earlier release published may lack it.
    repetitive : columns with few distinct values, which Parquet stores as a dictionary.
    """

    name: str
    schema: pa.Schema
    is_per_review: bool = False
    is_analysis: bool = False
    is_optional: bool = False
    repetitive: tuple[str, ...] = ()


_SPECS = (
    TableSpec("reviews", REVIEWS, is_per_review=True),
    TableSpec(
        "ratings",
        RATINGS,
        is_per_review=True,
        is_analysis=True,
        repetitive=("observed", "baseline", "mentions"),
    ),
    TableSpec(
        "sentences", SENTENCES, is_per_review=True, is_analysis=True, repetitive=("polarity_label",)
    ),
    TableSpec("summaries", SUMMARIES, is_per_review=True, is_analysis=True),
    TableSpec(
        "mentions",
        MENTIONS,
        is_per_review=True,
        is_analysis=True,
        is_optional=True,
        repetitive=("topic", "polarity_label"),
    ),
    TableSpec("topics", TOPICS, is_optional=True),
    TableSpec("items", ITEMS, repetitive=("observed", "mentions")),
    TableSpec("rejects", REJECTS),
    TableSpec("provenance", PROVENANCE, is_optional=True),
)
TABLES = {spec.name: spec for spec in _SPECS}


def analysis_tables() -> list[TableSpec]:
    """List the tables that a model computes from reviews."""
    return [spec for spec in TABLES.values() if spec.is_analysis]
