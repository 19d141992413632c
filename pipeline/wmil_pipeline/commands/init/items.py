"""Choose the column that says what a review is about, and the one with that item's name."""

import re
from dataclasses import dataclass, field

import numpy as np

from wmil_jobs.config import RESERVED_COLUMNS
from wmil_jobs.sources.readers.nesting import KEY, PARENT
from wmil_pipeline.commands.init.column import Column, best, without
from wmil_pipeline.commands.init.dates import holds_dates

_NUMBER = re.compile(r"[-+]?[\d.,]+$")
_FRACTION = re.compile(r"[-+]?\d*[.,]\d*[1-9]$")
_LONGEST_NAME = 300  # characters
# An item's merit is a sum of signs. Its column's name alone is enough, and so are two signs in
# the values.
_CONVINCING, _WORTH_A_MENTION = 2.5, 1


@dataclass(frozen=True)
class Item:
    column: Column | None = None
    name: Column | None = None
    possible: list[Column] = field(default_factory=list)  # if the signs were too weak to choose


def _is_name(column: Column) -> bool:
    is_worded = column.share(_NUMBER.match) < 0.5 and not column.holds_codes
    return is_worded and not column.is_for_machines


def _repeats(column: Column) -> bool:
    return 2 <= len(column.distinct) <= 0.8 * column.filled


def _could_be_item(column: Column) -> bool:
    is_sparse = column.filled < (0.2 if column.is_called("item") else 0.8) * len(column.cells)
    is_own_title = column.is_called("title") and column.is_called("text")
    if is_sparse or is_own_title or column.is_called("person", "reply", "derived"):
        return False
    is_id = column.is_called("id") or column.is_only_called("item", "name", "count")
    is_number = column.share(_NUMBER.match) > 0.9 and not is_id
    is_long = column.share(lambda cell: len(cell) > _LONGEST_NAME) > 0.1
    return not (is_number or is_long or column.share(_FRACTION.match) > 0.2 or holds_dates(column))


def _is_mentioned(column: Column, text: Column) -> bool:
    """Tell whether reviews mention their own value much more often than another review's."""
    rows = np.flatnonzero((column.codes >= 0) & (text.codes >= 0))
    rows = np.random.default_rng(0).permutation(rows)[:300]
    texts = [text.distinct[code].lower() for code in text.codes[rows]]
    names = (re.findall(r"\w+", column.distinct[code].lower()) for code in column.codes[rows])
    words = [max(name, key=len, default=" ") for name in names]
    own = sum(word in review for word, review in zip(words, texts, strict=True))
    other = sum(word in review for word, review in zip(words[1:], texts, strict=False))
    return own > max(0.05 * len(rows), 1.8 * other, 4)


def _signs_in_values(column: Column, others: list[Column], text: Column) -> float:
    """An item has properties, its reviews are often exported together, and they mention it."""
    properties = sum(other.follows_from(column) for other in others)
    changes = np.count_nonzero(np.diff(column.codes))
    is_together = changes < max(2 * len(column.distinct), column.filled / 10) < column.filled / 2
    is_mentioned = _is_name(column) and _is_mentioned(column, text)
    is_yes_no = len(column.distinct) == 2 and column.share(lambda cell: len(cell) <= 5) == 1
    against = 1.5 * is_yes_no + 0.5 * column.is_for_machines
    return float(
        0.75 * min(properties, 2) + 1.25 * sum([bool(is_together), is_mentioned]) - against
    )


def _signs_in_name(column: Column) -> float:
    is_plain = column.is_only_called("item", "id", "name")
    if column.is_called("group", "rating"):
        return -1.5
    if column.is_called("item") and column.ends_in("item", "id", "name"):
        return _CONVINCING + is_plain
    # A bare `title` or an id is the review's own, unless it repeats a lot. Few ids are mere codes.
    is_id = column.ends_in("id") and not column.is_called("text") and len(column.distinct) > 12
    of_shared = _CONVINCING if is_id else 1.25 * (is_plain and column.is_called("name"))
    hint = (
        2 if column.name.startswith((PARENT, KEY)) else _WORTH_A_MENTION * column.is_called("item")
    )
    return hint + of_shared * bool(column.counts.mean() > 3)


def _merit(column: Column, columns: list[Column], text: Column) -> float:
    if _repeats(column):
        return _signs_in_name(column) + _signs_in_values(column, without(columns, column), text)
    is_named = column.is_called("item") and column.is_only_called("item", "id", "name")
    return _CONVINCING * is_named


def _names_the_same(column: Column, item: Column) -> bool:
    if column.is_called("other_text", "group") or not column.is_twin_of(item):
        return False
    # If all reviews have one item or each another, so do unrelated columns. The name must tell.
    is_title = column.words == ["title"] and len(item.distinct) > 1
    is_plain = column.is_only_called("item", "id", "name")
    return _repeats(item) or (is_plain and (column.is_called("item") or is_title))


def item_of(columns: list[Column], text: Column) -> Item:
    merits = {column: _merit(column, columns, text) for column in filter(_could_be_item, columns)}
    ranked = sorted(merits, key=lambda column: -merits[column])
    if not ranked or merits[item := ranked[0]] < _CONVINCING:
        return Item(possible=[c for c in ranked[:3] if merits[c] >= _WORTH_A_MENTION])
    twins = [column for column in ranked if _names_the_same(column, item)]
    code = best(twins, lambda c: c.holds_codes and c.is_called("id", "item") and merits[c])
    name = best(twins, lambda c: _is_name(c) * (1 + c.is_called("name") + c.is_called("item")))
    if code and name and name.name.lower() not in RESERVED_COLUMNS:
        return Item(code, name)
    return Item(name if name and item.is_for_machines else item)
