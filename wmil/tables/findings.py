"""The findings as views, and as the plain values of `wmil drivers --json`. See docs/findings.md."""

import datetime as dt
from typing import Any, NotRequired, TypedDict, get_type_hints

import pyarrow as pa

FINDINGS_VERSION = 7  # raise it when the same tables would give other findings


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
    stars: float | None
    stars_low: float | None
    stars_high: float | None
    quotes: list[Quote]


class Driver(Cost):
    """A row of the view `drivers`."""

    effect: float | None
    praise_reviews: int
    praise_stars: float | None
    praise_stars_low: float | None
    praise_stars_high: float | None
    kind: str
    share_low: float
    share_high: float
    is_corrected: bool
    worst_items: NotRequired[list[ItemShare]]


class GroupDriver(Cost):
    """A row of the view `item_drivers`."""

    shrunk_share: float
    all_reviews: int
    expected_share: float
    is_distinct: bool


class Dated(TypedDict):
    """When and how a figure moved. Within a group it has no `item_id`."""

    item_id: NotRequired[str | None]
    since: dt.date
    all_reviews: int
    all_reviews_before: int
    q_value: float
    shape: str
    since_low: dt.date
    since_high: dt.date
    is_vague: bool
    before_from: dt.date
    after_from: dt.date
    until: dt.date | None
    now_from: dt.date


class Change(Dated):
    """A row of the view `changes`."""

    topic: str
    name: str
    share_before: float
    share_after: float
    share_now: float
    reviews: int
    reviews_before: int
    quotes: list[Quote]
    is_new: NotRequired[bool]


class RatingChange(Dated):
    rating_before: float
    rating_after: float
    rating_now: float


class Shift(TypedDict):
    """Something that has moved the shares of all topics by about `ratio`."""

    cause: str
    since: dt.date
    ratio: float


class Copy(TypedDict):
    """A row of the view `copies`."""

    review_id: str
    item_id: str | None
    date: dt.date | None
    copy_of: str


class Overall(TypedDict):
    reviews: int
    copies: int
    complaints: list[Driver]
    requests: list[Driver]
    praise: list[Driver]
    watched: list[Driver]
    changes: list[Change]
    rating_changes: list[RatingChange]
    shifts: list[Shift]


class Group(TypedDict):
    value: str
    reviews: int
    complaints: list[GroupDriver]
    changes: list[Change]
    rating_changes: list[RatingChange]


class Alert(TypedDict):
    """A row of the table `alerts`."""

    alert_id: str
    raised_at: dt.datetime
    kind: str
    item_id: str | None
    topic: str | None
    name: str
    since: dt.date
    until: dt.date
    reviews: int
    all_reviews: int
    reviews_before: int
    all_reviews_before: int
    quotes: list[Quote]


_TYPES: dict[Any, pa.DataType] = {
    str: pa.string(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    dt.date: pa.date32(),
    dt.datetime: pa.timestamp("us", "UTC"),
}


def _schema(row: Any, first: str = "") -> pa.Schema:
    """Give a view the plain fields of its typed row. Those named in `first` come first."""
    plain, hints = _TYPES | {kind | None: _TYPES[kind] for kind in _TYPES}, get_type_hints(row)
    names = dict.fromkeys([*first.split(), *(n for n in hints if n in row.__required_keys__)])
    return pa.schema({name: plain[hints[name]] for name in names if hints[name] in plain})


DRIVERS = _schema(Driver)
ITEM_DRIVERS = _schema(GroupDriver).insert(0, pa.field("item_id", pa.string()))
CHANGES = _schema(
    Change, "item_id topic name since share_before share_after reviews all_reviews reviews_before"
)
COPIES = _schema(Copy)
VIEWS = {"drivers": DRIVERS, "item_drivers": ITEM_DRIVERS, "changes": CHANGES, "copies": COPIES}
ALERTS = _schema(Alert).append(pa.field("quotes", pa.list_(pa.struct(_schema(Quote)))))
