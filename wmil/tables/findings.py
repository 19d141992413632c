"""The findings as views, and as the plain values of `wmil drivers --json`. See docs/topics.md."""

from typing import NotRequired, TypedDict

import pyarrow as pa

FINDINGS_VERSION = 4  # raise it when the same tables would give other findings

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


class Quote(TypedDict):
    review_id: str
    text: str
    start_char: int
    end_char: int


class ItemShare(TypedDict):
    item_id: str
    reviews: int
    all_reviews: int
    share: float


class Cost(TypedDict):
    """What a topic's complaints take off the mean rating."""

    topic: str
    name: str
    aspect: str | None
    reviews: int
    share: float
    stars: float
    stars_low: float
    stars_high: float
    quotes: list[Quote]


class Driver(Cost):
    """A row of the view `drivers`."""

    effect: float | None
    praise_reviews: int
    praise_stars: float
    praise_stars_low: float
    praise_stars_high: float
    worst_items: NotRequired[list[ItemShare]]


class GroupDriver(Cost):
    """A row of the view `item_drivers`."""

    shrunk_share: float
    all_reviews: int


class Change(TypedDict):
    """A row of the view `changes`. Within a group it has no `item_id`."""

    item_id: NotRequired[str | None]
    topic: str
    name: str
    since: str
    share_before: float
    share_after: float
    reviews: int
    all_reviews: int
    reviews_before: int
    all_reviews_before: int
    q_value: float
    quotes: list[Quote]
    is_new: NotRequired[bool]


class Overall(TypedDict):
    reviews: int
    complaints: list[Driver]
    praise: list[Driver]
    changes: list[Change]


class Group(TypedDict):
    value: str
    reviews: int
    complaints: list[GroupDriver]
    changes: list[Change]
