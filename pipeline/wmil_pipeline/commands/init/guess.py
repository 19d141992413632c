"""Guess what each column of a sample of records is, from its name and its values."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wmil_jobs.sources.records.dates import parse_date, shows_day_first
from wmil_jobs.sources.records.values import NOT_RATED, UnusableValueError, read_label, split_rating


def _words(text: str) -> set[str]:
    return set(text.split())


TEXT = _words("text body review content comment comments feedback sentences message verbatim")
TEXT_PARTS = _words("pros cons positive negative liked disliked likes dislikes")
RATING = _words(
    "rating ratings rate rated star stars score scores overall grade nps csat satisfaction "
    "note nota bewertung sterne puntuación valoración voto"
)
NOT_A_RATING = _words(
    "id ids index unnamed no nr row vote votes helpful helpfulness useful funny cool likes upvotes "
    "thumbs count counts total number num n average avg mean length age year month day days time "
    "price quantity qty nights guests version confidence"
)
NOT_A_LABEL = _words("verified vine purchase golden edited is has")
NOT_THE_REVIEW = _words("user reviewer customer author profile response reply answer owner")
ITEM = _words(
    "item product asin sku business hotel listing property restaurant place store shop branch "
    "beer movie film book game app course offering"
)
DATE = _words("date time timestamp datetime posted created published submitted at datum fecha")
SCALE_TOPS = (1, 5, 10, 20, 100)


@dataclass(frozen=True)
class Column:
    name: str
    cells: list[str | None]

    @cached_property
    def words(self) -> list[str]:
        """The words of the column's name, in lower case: `reviewerID` has reviewer and id."""
        return re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", self.name).lower())

    def is_called(self, names: set[str]) -> bool:
        return not names.isdisjoint(self.words)

    @cached_property
    def values(self) -> list[str]:
        cells = (cell.strip() for cell in self.cells if cell)
        return [cell for cell in cells if cell.lower() not in NOT_RATED]

    @cached_property
    def distinct(self) -> list[str]:
        return list(dict.fromkeys(self.values))

    @cached_property
    def prose(self) -> float:
        """How much running text the column holds, in characters per record. Repeats count once."""
        is_prose = (text for text in self.distinct if " " in text or not text.isascii())
        return sum(len(text) for text in is_prose if not split_rating(text[:40])) / len(self.cells)

    @cached_property
    def numbers(self) -> np.ndarray:
        parsed = {text: split_rating(text[:40]) for text in self.distinct}
        ratings = (parsed.get((cell or "").strip()) for cell in self.cells)
        return np.array([rating[0] if rating else np.nan for rating in ratings])

    @cached_property
    def scale(self) -> tuple[float, float] | None:
        """The lowest and highest rating, if the values could be ratings. -1 means not rated."""
        known = self.numbers[~np.isnan(self.numbers)]
        if len(known) < 0.9 * len(self.values) or not len(known := known[known != -1]):
            return None
        low, high = np.quantile(known, [0.002, 0.99], method="nearest")
        stated = (rating[1] for rating in map(split_rating, self.distinct[:20]) if rating)
        top = next(filter(None, stated), None) or next((t for t in SCALE_TOPS if t >= high), None)
        return (int(low >= 1 and 1 < top < 100), top) if top and low >= 0 else None


def _best(columns: list[Column], merit: Callable[[Column], float]) -> Column | None:
    """Return the column with the highest merit, unless none has any."""
    best = max(columns, key=merit, default=None)
    return best if best and merit(best) > 0 else None


def text_columns(columns: list[Column]) -> list[Column]:
    def merit(column: Column) -> float:
        is_other_text = column.is_called(NOT_THE_REVIEW | {"description", "address", "url", "tags"})
        is_named = column.is_called(TEXT) and column.words[-1] in TEXT | TEXT_PARTS
        return (column.prose + is_named) * (4 if is_named else 1) * (0.1 if is_other_text else 1)

    best = _best(columns, merit)
    return [c for c in columns if c is best or (c.is_called(TEXT_PARTS) and c.prose > 5)]


def _correlation(one: Column, other: Column) -> float:
    pairs = np.array([one.numbers, other.numbers])
    pairs = pairs[:, (pairs >= 0).all(axis=0)]
    return float(np.corrcoef(pairs)[0, 1]) if pairs.size and pairs.std(axis=1).all() else 0.0


def rating_columns(columns: list[Column]) -> list[Column]:
    """Return the column of the overall rating, and then those of the aspects' ratings."""
    possible = [c for c in columns if not c.is_called(NOT_A_RATING) and c.scale]

    def merit(column: Column) -> float:
        is_stars = column.scale in {(1, 5), (1, 10)} and 3 <= len(column.distinct) <= 20
        is_plain = set(column.words) <= RATING | {"review", "reviews", "reviewer", "user"}
        is_named = column.is_called(RATING)
        return (
            is_stars + 2 * is_named + 2 * (is_named and is_plain) + 4 * ("overall" in column.words)
        )

    if not (overall := _best(possible, merit)):
        return []

    def is_aspect(column: Column) -> bool:
        """Aspect ratings move with the overall one; counts and prices do not."""
        assert column.scale and overall.scale
        is_alike = column.scale[1] == overall.scale[1] or column.is_called(RATING)
        return is_alike and len(column.values) >= 20 and _correlation(column, overall) > 0.2

    return [overall, *(c for c in possible if c is not overall and is_aspect(c))]


def label_columns(columns: list[Column]) -> list[Column]:
    def is_label(column: Column) -> bool:
        return set(map(read_label, column.distinct[:200])) == {True, False}

    return [c for c in columns if not c.is_called(NOT_A_LABEL | NOT_A_RATING) and is_label(c)]


def id_column(columns: list[Column], text: Column) -> Column | None:
    def merit(column: Column) -> float:
        is_named = column.is_called({"id", "uuid", "reviewid"}) and not column.is_called(
            NOT_THE_REVIEW | ITEM
        )
        if not is_named or len(column.values) < 0.99 * len(column.cells):
            return 0
        # Exact repeats are harmless, but one id on different texts is no review's id.
        is_unique = len(column.distinct) >= 0.98 * len(
            set(zip(column.cells, text.cells, strict=True))
        )
        return is_unique * (1 + column.is_called({"review", "reviewid"}))

    return _best(columns, merit)


def item_column(columns: list[Column]) -> Column | None:
    def merit(column: Column) -> float:
        rest = set(column.words) - ITEM
        is_item = column.is_called(ITEM) and rest <= {"id", "name", "title"} and column.values
        return bool(is_item) * (2 if "id" in rest or "asin" in column.words else 1)

    return _best(columns, merit)


def is_ambiguous(dates: Column) -> bool:
    """Tell whether the dates could be day first or month first, with none to settle it."""
    asked: list[str] = []

    def note(text: str) -> bool:
        asked.append(text)
        return True

    _share_of_dates(dates, note)
    return bool(asked) and shows_day_first(dates.distinct) is None


def _share_of_dates(column: Column, is_day_first: Callable[[str], bool]) -> float:
    texts, readable = column.distinct[:200], 0
    for text in texts:
        try:
            readable += bool(parse_date(text[:60], None, is_day_first))
        except UnusableValueError:
            continue
    return readable / max(len(texts), 1)


def date_column(columns: list[Column]) -> Column | None:
    def merit(column: Column) -> float:
        is_named = column.is_called(DATE)
        if not is_named and all(value.isdecimal() for value in column.distinct[:200]):
            return 0
        day_first = bool(shows_day_first(column.distinct))
        if _share_of_dates(column, lambda _: day_first) < 0.95:
            return 0
        hints = is_named, not column.is_called(NOT_THE_REVIEW), column.is_called({"review"})
        return 1 + sum(hints) + 2 * (not is_ambiguous(column))

    return _best(columns, merit)


def language_column(columns: list[Column]) -> Column | None:
    return _best(columns, lambda column: column.is_called({"language", "lang", "locale"}))
