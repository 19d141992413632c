"""The columns of the views that are computed from `mentions`. docs/topics.md describes them."""

import pyarrow as pa

_TOPIC = [(name, pa.string()) for name in ("topic", "name", "aspect")]
_COST = [
    ("reviews", pa.int64()),
    *((name, pa.float64()) for name in ("share", "stars", "stars_low", "stars_high")),
]

DRIVERS = pa.schema(
    [
        *_TOPIC,
        *_COST,
        ("effect", pa.float64()),
        ("praise_reviews", pa.int64()),
        *((f"praise_stars{end}", pa.float64()) for end in ("", "_low", "_high")),
    ]
)

ITEM_DRIVERS = pa.schema(
    [
        ("item_id", pa.string()),
        *_TOPIC,
        *_COST,
        ("shrunk_share", pa.float64()),
        ("all_reviews", pa.int64()),
    ]
)

CHANGES = pa.schema(
    [
        ("item_id", pa.string()),
        ("topic", pa.string()),
        ("name", pa.string()),
        ("since", pa.date32()),
        ("share_before", pa.float64()),
        ("share_after", pa.float64()),
        ("reviews", pa.int64()),
        ("all_reviews", pa.int64()),
        ("reviews_before", pa.int64()),
        ("all_reviews_before", pa.int64()),
        ("q_value", pa.float64()),
    ]
)

VIEWS = {"drivers": DRIVERS, "item_drivers": ITEM_DRIVERS, "changes": CHANGES}
