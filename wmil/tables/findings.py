"""The findings as views, and as the plain values of `wmil drivers --json`. See docs/findings.md."""

from typing import Any, NotRequired, TypedDict, get_type_hints

import pyarrow as pa

FINDINGS_VERSION = 5  # raise it when the same tables would give other findings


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
    kind: str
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
    requests: list[Driver]
    praise: list[Driver]
    changes: list[Change]


class Group(TypedDict):
    value: str
    reviews: int
    complaints: list[GroupDriver]
    changes: list[Change]


def _schema(row: type, **special: pa.DataType) -> pa.Schema:
    """Give a view the plain fields of its typed row."""
    types: dict[Any, pa.DataType] = {str: pa.string(), int: pa.int64(), float: pa.float64()}
    plain = types | {kind | None: types[kind] for kind in types}
    hints = get_type_hints(row).items()
    return pa.schema(
        {name: special.get(name, plain[kind]) for name, kind in hints if kind in plain}
    )


DRIVERS = _schema(Driver)
ITEM_DRIVERS = _schema(GroupDriver).insert(0, pa.field("item_id", pa.string()))
CHANGES = _schema(Change, since=pa.date32())
VIEWS = {"drivers": DRIVERS, "item_drivers": ITEM_DRIVERS, "changes": CHANGES}
