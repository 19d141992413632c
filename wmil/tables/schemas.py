"""The columns of the scored tables. docs/tables.md describes them."""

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
