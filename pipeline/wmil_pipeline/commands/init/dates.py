"""Choose the column that says when a review was written."""

import datetime as dt
import re
from functools import lru_cache

from wmil_jobs.sources.records.dates import parse_date, shows_day_first
from wmil_jobs.sources.records.values import MAX_VALUE_CHARS, UnusableValueError
from wmil_pipeline.commands.init.column import Column, best

_HAS_YEAR = re.compile(r"(?:19|20)\d\d|^\d\d?[-/. ]\w+[-/. ]\d\d\b|^\d{5,}(?:\.\d*)?$")
_MOST_UNREADABLE = 0.04  # a review whose date cannot be read is a reject
_YEARS = range(1990, dt.date.today().year + 2)


@lru_cache(maxsize=256)
def _orders_asked(column: Column) -> int | None:
    """Count the examples that could be day first or month first. None means: no dates."""
    if column.share(lambda c: len(c) < MAX_VALUE_CHARS / 2 and _HAS_YEAR.search(c)) < 0.9:
        return None
    asked: list[str] = []
    faults, is_day_first = 0, bool(shows_day_first(column.distinct))

    def order(text: str) -> bool:
        asked.append(text)
        return is_day_first

    for text in column.examples:
        try:
            day = parse_date(text, None, order)
        except UnusableValueError:
            day = None
        faults += not (day and day.year in _YEARS)
        if faults > _MOST_UNREADABLE * len(column.examples):
            return None
    return len(asked)


def holds_dates(column: Column) -> bool:
    return _orders_asked(column) is not None


def is_ambiguous(dates: Column) -> bool:
    """Tell whether the dates could be day first or month first, with none to settle it."""
    return bool(_orders_asked(dates)) and shows_day_first(dates.distinct) is None


def date_column(columns: list[Column]) -> Column | None:
    def merit(column: Column) -> float:
        is_named = column.is_called("date")
        # Ids and versions can look like seconds since 1970, or like a day with dots.
        could_be_other = column.share(re.compile(r"\d+(\.\d+)?$|\d\d?\.\d\d?\.\d\d$").match) > 0.5
        if (could_be_other and not is_named) or not holds_dates(column):
            return 0
        is_another_day = column.is_called("not_written") and not column.is_called("written")
        is_of_another = column.is_called("person", "item") or column.name.startswith("parent.")
        filled, varies = column.filled / len(column.cells), len(column.distinct) > 1
        hints = is_named + column.is_called("written") - 2 * is_another_day - is_of_another
        is_usable = (varies or not is_another_day) and (
            filled > 0.9 or not column.is_called("reply")
        )
        return is_usable * (4 + hints + 2 * filled + varies - 1.5 * is_ambiguous(column))

    return best(columns, merit)
