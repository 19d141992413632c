"""Dates, in the usual spellings. The day is the one written, whatever the time zone."""

import datetime as dt
import re
from collections.abc import Callable, Iterable
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from wmil.errors import DataError
from wmil_jobs.sources.records.values import MAX_VALUE_CHARS, NOT_RATED, UnusableValueError, narrow

_TIME = r"(?:[T\s,].*)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})\s?[-/.年]\s?(\d\d?)\s?[-/.月]\s?(\d\d?)[日.Z]?{_TIME}")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:T.*|\d{6})?")
_YEAR_LAST = re.compile(rf"(\d\d?)(?:[-/. ]|\. )(\d\d?)(?:[-/. ]|[.,] )(\d{{4}}|\d\d){_TIME}")
_NUMBER = re.compile(r"(\d+)(?:\.\d*)?")
_SPREADSHEET_DAYS = range(30_000, 60_000)  # 1982 to 2064


def shows_day_first(texts: Iterable[str]) -> bool | None:
    """Tell whether the day comes first, from the first date that can be read only one way."""
    for text in texts:
        if match := _YEAR_LAST.fullmatch(narrow(text[:MAX_VALUE_CHARS]).strip()):
            first, second = int(match[1]), int(match[2])
            if 1 <= min(first, second) <= 12 < max(first, second) <= 31:
                return first > 12
    return None


def _from_number(digits: str) -> dt.date:
    if int(digits) in _SPREADSHEET_DAYS:
        return dt.date(1899, 12, 30) + dt.timedelta(int(digits))
    if len(digits) < 9:
        raise ValueError(digits)
    # Seconds since 1970 have 9 or 10 digits; finer units add them in threes.
    seconds = int(digits) // 1000 ** ((len(digits) - 8) // 3)
    return dt.datetime.fromtimestamp(seconds, dt.UTC).date()


def _from_words(text: str) -> dt.date:
    """Parse with two different defaults, to notice when dateutil fills in a year or a month."""
    one, other = (
        parser.parse(text, default=dt.datetime(year, year % 12 + 1, 1), ignoretz=True).date()
        for year in (2000, 2004)
    )
    if one != other:
        raise ValueError(text)
    return one


def _parse(text: str, is_day_first: Callable[[str], bool]) -> dt.date:
    if match := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text):
        return dt.date(*map(int, match.groups()))
    if match := _YEAR_LAST.fullmatch(text):
        month, day = int(match[1]), int(match[2])
        if month != day and is_day_first(text):
            month, day = day, month
        year = dt.datetime.strptime(match[3], "%Y" if len(match[3]) == 4 else "%y").year
        return dt.date(year, month, day)
    if match := _NUMBER.fullmatch(text):
        return _from_number(match[1])
    return _from_words(text)


def parse_date(text: str, form: str | None, is_day_first: Callable[[str], bool]) -> dt.date | None:
    """Read a date. `is_day_first` is asked about one like 03/04/2024, unless `form` settles it."""
    if len(text) > MAX_VALUE_CHARS:
        raise UnusableValueError("unreadable date")
    text = " ".join(text.split())
    if text.lower() in NOT_RATED:
        return None
    if form:
        with suppress(ValueError):
            return dt.datetime.strptime(text, form).date()
    order = re.findall("%[dm]", form or "")
    try:
        # A time of day that the format leaves out does not change the order of day and month.
        return _parse(
            narrow(text), (lambda _: order[0] == "%d") if len(order) == 2 else is_day_first
        )
    except AmbiguousDateError:
        raise
    except (ValueError, ArithmeticError, OSError):
        raise UnusableValueError("unreadable date") from None


def days_of(times: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Take the days of typed dates or times, in their own zone. Also return any fault of each."""
    if pa.types.is_timestamp(times.type):
        times = pc.local_timestamp(times)
    days = times.cast(pa.date32(), safe=False)
    is_beyond = pc.or_(pc.less(days, dt.date.min), pc.greater(days, dt.date.max))
    return pc.if_else(is_beyond, None, days), pc.if_else(is_beyond, "unreadable date", None)


class AmbiguousDateError(DataError):
    def __init__(self, file: str, text: str) -> None:
        super().__init__(
            f"In {file}, the date '{text}' could be day first or month first, and no other date "
            'there tells which. Set `input.date_format` to "%d/%m/%Y" or "%m/%d/%Y".'
        )
