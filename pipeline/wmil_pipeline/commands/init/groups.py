"""Choose a few columns that sort the reviews into groups worth comparing, such as a country."""

import re

import numpy as np

from wmil_jobs.config import RESERVED_COLUMNS
from wmil_pipeline.commands.init.column import Column
from wmil_pipeline.commands.init.dates import holds_dates

_MOST_KEPT = 4
_MOST_GROUPS = 30  # this many must hold most of the reviews
_OTHER_ROLES = ("rating", "derived", "reply", "date", "id", "language", "other_text", "title")
_FIGURES = re.compile(r"[\W\d]*$|\d+ \w")  # a number, or such as `3 days ago`


def _makes_groups(column: Column) -> bool:
    if not 2 <= len(column.distinct) <= column.filled / 8:
        return False
    shares = np.sort(column.counts)[::-1] / column.filled
    is_filled = column.filled > 0.3 * len(column.cells)
    return bool(is_filled and shares[0] < 0.95 and shares[:_MOST_GROUPS].sum() > 0.8)


def _has_named_groups(column: Column) -> bool:
    if column.is_called(*_OTHER_ROLES) or column.name.lower() in RESERVED_COLUMNS:
        return False
    is_person = column.is_called("person") and not column.is_called("group")
    is_item_code = column.ends_in("item") and column.holds_codes
    is_worded = column.share(lambda cell: len(cell) <= 40 and not _FIGURES.match(cell)) > 0.9
    is_readable = (is_worded or "version" in column.words) and not column.is_for_machines
    return is_readable and not (is_person or is_item_code or holds_dates(column))


def _restates(column: Column, ratings: np.ndarray) -> bool:
    """Tell whether a column's groups mostly differ in their rating, as a sentiment's do."""
    is_known = (column.codes >= 0) & ~np.isnan(ratings)
    codes, own = column.codes[is_known], ratings[is_known]
    means = np.bincount(codes, own) / np.maximum(np.bincount(codes), 1)
    return len(own) >= 20 and bool(means[codes].var() > 0.4 * own.var())


def _merit(column: Column) -> float:
    evenness = 1 - column.counts.max() / column.filled
    return float(column.filled / len(column.cells) + evenness + column.is_called("group"))


def kept_columns(
    columns: list[Column], item: Column | None, ratings: np.ndarray | None
) -> list[Column]:
    possible = [column for column in columns if _makes_groups(column) and _has_named_groups(column)]
    kept: list[Column] = []
    for column in sorted(possible, key=_merit, reverse=True):
        is_new = not any(
            column.is_twin_of(other) or column.name.lower() == other.name.lower()
            for other in filter(None, [item, *kept])
        )
        if is_new and (ratings is None or not _restates(column, ratings)):
            kept.append(column)
    return kept[:_MOST_KEPT]
