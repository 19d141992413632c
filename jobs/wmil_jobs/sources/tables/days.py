"""Find in one pass over a table which days a dated `where` gives each row to.

A day's rows are those for which `where` holds with that day written in. Trying every day in turn
would read the table once for each. So `{date}` is rewritten as a column of candidate days.
"""

from __future__ import annotations

import datetime as dt
import re
from typing import TYPE_CHECKING

from wmil.errors import SettingsError
from wmil_jobs.config import DATE_FIELD
from wmil_jobs.sources.files import path_on
from wmil_jobs.sources.tables.table import quoted

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

DAY = "_wmil_day"
IS_FAR = "_wmil_is_far"  # marks a row that a range gives to a day at the edge of those tried
_NEAR_DAYS = 2  # time zones and shifted office hours stay within one
_MOST_DAYS_NAMED = 100  # a longer condition costs Spark more than it saves
_ALL_DAYS = "sequence(DATE '1970-01-01', DATE '2099-12-31')"
_PATTERNS = {"%Y": "yyyy", "%m": "MM", "%d": "dd"}
_TOKEN = re.compile(
    r"`[^`]*`"  # a quoted name stays as it is
    r"|(?:\b(?P<type>date|timestamp(?:_[nl]tz)?)\s*)?"
    r"""(?P<string>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
    r"|(?P<number>(?:\{date(?::[^}]+)?\})+)",
    re.IGNORECASE,
)


def _with_formats(text: str) -> str:
    return DATE_FIELD.sub(lambda field: field[1] or "%Y-%m-%d", text)


def _spelling(text: str, quote: str = "'") -> str:
    """Return SQL that spells a text with `{date}` in it, for the day in the column `DAY`."""
    pieces = [
        f"date_format({DAY}, '{_PATTERNS[piece]}')" if piece in _PATTERNS else quote + piece + quote
        for at, part in enumerate(re.split(r"(\{date(?::[^}]+)?\})", text))
        for piece in (re.split("(%[Ymd])", _with_formats(part)) if at % 2 else [part])
        if piece
    ]
    return f"concat({', '.join(pieces)})"


def _rewritten(token: re.Match[str]) -> str:
    if number := token["number"]:
        if not re.fullmatch("(%[Ymd])+", _with_formats(number)):  # Spark would subtract 2024-3-1
            raise SettingsError(f"In `input.where`, put {number} in quotes: '{number}'.")
        return f"CAST({_spelling(number)} AS BIGINT)"
    if not DATE_FIELD.search(string := token["string"] or ""):
        return token[0]
    spelled = _spelling(string[1:-1], string[0])
    return f"CAST({spelled} AS {token['type']})" if token["type"] else spelled


def on_day_column(where: str) -> str:
    """Rewrite a condition so that it takes its day from the column `DAY`."""
    return _TOKEN.sub(_rewritten, where)


def _is_equality(where: str) -> bool:
    """Tell whether the condition equates the day with something, which Spark can join on."""
    terms = [term for term in re.split(r"(?i)\band\b", where) if DATE_FIELD.search(term)]
    is_loose = re.compile(r"(?i)[<>!]|\b(or|not|like|between)\b").search
    return any("=" in term and not is_loose(term) for term in terms)


def with_days(rows: DataFrame, where: str) -> DataFrame:
    """Add the columns `DAY` and `IS_FAR`. A row comes once for each day that it belongs to."""
    condition = on_day_column(where)
    if _is_equality(where):
        calendar = rows.sparkSession.sql(f"SELECT explode({_ALL_DAYS}) AS {DAY}")
        joined = rows.crossJoin(calendar.hint("broadcast")).where(condition)
        return joined.selectExpr("*", f"false AS {IS_FAR}")
    # A range cannot be joined on, so each row is tried with the days around its own dates.
    dates = ", ".join(
        f"try_cast({quoted(name)} AS DATE)"
        for name, kind in rows.dtypes
        if kind.startswith(("date", "timestamp", "string"))
        and re.search(rf"(?i)(?<![\w{{]){re.escape(name)}(?!\w)", where)
    )
    if not dates:
        raise too_wide_error()
    around = f"sequence(date_sub(own, {_NEAR_DAYS}), date_add(own, {_NEAR_DAYS}))"
    known = f"array_compact(array({dates}))"
    near = f"array_distinct(flatten(transform({known}, own -> {around})))"
    is_far = f"forall({known}, own -> abs(datediff(own, {DAY})) >= {_NEAR_DAYS})"
    tried = rows.selectExpr("*", f"explode({near}) AS {DAY}")
    return tried.where(condition).selectExpr("*", f"{is_far} AS {IS_FAR}")


def of_days(rows: DataFrame, where: str, days: list[dt.date]) -> DataFrame:
    """Do as `with_days` does, for these days only. Rows marked `IS_FAR` come all the same."""
    if len(days) <= _MOST_DAYS_NAMED:
        # With the days written out, the source can skip the files and partitions of the others.
        rows = rows.where(" OR ".join(f"({path_on(where, day)}\n)" for day in days))
    listed = ", ".join(f"DATE '{day}'" for day in days)
    return with_days(rows, where).where(f"{DAY} IN ({listed}) OR {IS_FAR}")


def too_wide_error() -> SettingsError:
    return SettingsError(
        "A range in `input.where` must choose about one day from a column of dates or times. "
        "Otherwise equate the day with an expression, as in \"to_date(posted) = '{date}'\"."
    )
