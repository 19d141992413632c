"""Ranges of days, as the command line takes and prints them."""

import datetime as dt
from dataclasses import dataclass

from wmil.errors import SettingsError

MAX_SPANS_SHOWN = 12


def parse_day(text: str) -> dt.date:
    if text in {"today", "yesterday"}:
        return dt.date.today() - dt.timedelta(text == "yesterday")
    try:
        return dt.date.fromisoformat(text)
    except ValueError:
        raise SettingsError(f"'{text}' is no date. Write 2024-03-31, today or yesterday.") from None


@dataclass(frozen=True)
class Days:
    """The days from `first` to `last`, both included."""

    first: dt.date
    last: dt.date

    @classmethod
    def from_options(cls, date: str | None, first: str | None, last: str | None) -> "Days | None":
        """Read `--date`, `--from` and `--to`. Return None if none of them was given."""
        if bool(first) != bool(last) or (date and first):
            raise SettingsError("Give either --date, or both --from and --to.")
        first, last = date or first, date or last
        days = cls(parse_day(first), parse_day(last)) if first and last else None
        if days and days.first > days.last:
            raise SettingsError("--from is later than --to.")
        return days

    def each(self) -> list[dt.date]:
        return [self.first + dt.timedelta(n) for n in range((self.last - self.first).days + 1)]


def describe_days(days: list[dt.date]) -> str:
    """List ascending days briefly, with consecutive ones as `first to last`."""
    spans: list[list[dt.date]] = []
    for day in days:
        if spans and (day - spans[-1][-1]).days == 1:
            spans[-1][1:] = [day]
        else:
            spans.append([day])
    shown = [" to ".join(map(str, span)) for span in spans[:MAX_SPANS_SHOWN]]
    return ", ".join(shown) + (", ..." if len(spans) > MAX_SPANS_SHOWN else "")
