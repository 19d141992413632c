"""Dates, in the usual spellings. The day is the one written, whatever the time zone."""

import datetime as dt
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, lru_cache

import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from wmil.errors import DataError
from wmil.text.languages import language_code
from wmil_jobs.sources.records.values import MAX_VALUE_CHARS, NOT_RATED, UnusableValueError, narrow

_TIME = r"(?:[T\s,].*)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})\s?[-/.年년]\s?(\d\d?)\s?[-/.月월]\s?(\d\d?)[日일.Z]?{_TIME}")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:T.*|\d{6})?")
_YEAR_LAST = re.compile(rf"(\d\d?)(?:[-/. ]|\. )(\d\d?)(?:[-/. ]|[.,] )(\d{{4}}|\d\d){_TIME}")
_NUMBER = re.compile(r"(\d+)(?:\.\d*)?")
_SPREADSHEET_DAYS = range(30_000, 60_000)  # 1982 to 2064
# Where a date may stand in a phrase: with its month as a word, or with the year first.
_WORD = r"[^\s\d,]{2,15}"
_IN_A_PHRASE = [
    re.compile(rf"(?<!\d){pattern}(?!\d)")
    for pattern in (
        rf"\d\d?[^\s\d]{{0,3}} (?:de )?{_WORD},? (?:del? |\d\d?, )?(?:19|20)\d\d",
        rf"{_WORD} \d\d?[^\s\d,]{{0,2}},? (?:19|20)\d\d",
        rf"(?:19|20)\d\d\. {_WORD} \d\d?",
        rf"{_WORD} (?:del? )?(?:19|20)\d\d",
    )
]
_FIGURES_IN_A_PHRASE = re.compile(
    r"(?<![\d/.-])(?:\d{4} ?[-/.年년] ?\d\d? ?[-/.月월] ?\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})(?!\d)"
)
# Tried in this order, after `input.language`. Trying all 200 would take seconds.
_LANGUAGES = "en es pt fr de it nl pl ru tr id vi sv da nb fi cs sk ro hu el uk bg ar he hi th ca"


def _bare(text: str) -> str:
    """Take a date in figures out of the phrase around it."""
    found = None if text[:1].isdecimal() and text.isascii() else _FIGURES_IN_A_PHRASE.search(text)
    return found[0] if found else text


def shows_day_first(texts: Iterable[str]) -> bool | None:
    """Tell whether the day comes first, from the first date that can be read only one way."""
    for text in texts:
        if match := _YEAR_LAST.fullmatch(_bare(narrow(text[:MAX_VALUE_CHARS]).strip())):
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


@cache
def _month_reader(language: str) -> Callable[[str], dt.datetime | None]:
    from dateparser.data import language_order
    from dateparser.date import DateDataParser  # slow to import, and most dates need none of it

    languages = dict.fromkeys([language_code(language), *_LANGUAGES.split()])
    reader = DateDataParser(
        languages=[code for code in languages if code in language_order],
        use_given_order=True,
        try_previous_locales=False,  # so that a date does not depend on those before it
        settings={
            "PARSERS": ["absolute-time"],
            "REQUIRE_PARTS": ["month", "year"],
            "PREFER_DAY_OF_MONTH": "first",
        },
    )
    return lru_cache(maxsize=20_000)(lambda text: reader.get_date_data(text).date_obj)


def _from_phrase(text: str, language: str) -> dt.date:
    """Find a date whose month is a word of any common language, as in `Vom 3. März 2024`."""
    for pattern in _IN_A_PHRASE:
        if (found := pattern.search(text)) and (time := _month_reader(language)(found[0])):
            # A day that the calendar lacks must not become the first of its month.
            if pattern is _IN_A_PHRASE[-1] and _IN_A_PHRASE[0].search(text):
                break
            return time.date()
    raise ValueError(text)


def _parse(text: str, is_day_first: Callable[[str], bool], language: str) -> dt.date:
    text = _bare(text)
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
    with suppress(ValueError):
        return _from_words(text)
    return _from_phrase(text, language)


def parse_date(
    text: str, form: str | None, is_day_first: Callable[[str], bool], language: str = "en"
) -> dt.date | None:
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
            narrow(text),
            (lambda _: order[0] == "%d") if len(order) == 2 else is_day_first,
            language,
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
