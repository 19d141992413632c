"""Ratings and yes/no labels, as people write them."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any, SupportsFloat

import pyarrow as pa

from wmil.settings import Aspect

ROUNDED_ID = r"^\d(?:[.,]\d{1,5})?E\+\d\d$"  # as a spreadsheet saves a long number
NOT_RATED = {"", "n/a", "na", "#n/a", "n.a.", "nan", "null", "none", "\\n", "-", "–", "—"}
MAX_VALUE_CHARS = 200  # no rating or date is longer, and parsing a long text would be slow
_YES, _NO = {"true", "t", "yes", "y", "👍"}, {"false", "f", "no", "n", "👎"}

# East Asian keyboards type ASCII's characters in a full-width form.
_TO_ASCII = str.maketrans(
    {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)} | {"−": "-", "\ufe0f": None}
)
# `1,000` could be one or a thousand, so it is no number here.
_NUMBER = r"[+-]?(?![1-9]\d{0,2},\d{3}(?!\d))(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?"
# What may follow a rating. Any other word, as in `3 days`, shows that the number is none.
_UNIT = (
    r"[★⭐*]|stars?|sterne?n?|ster(?:ren)?|étoiles?|etoiles?|estrell?as?|stell[ae]|stj[äe]rn\w+"
    r"|gwiazd\w+|hvězd\w+|зв[её]зд\w*|yıldız|bintang|sao|tähte?[iä]|csillag|stele|[颗顆つ]?星"
    r"|points?|pts?|punkte?|pun[tk]\w+|pontos?|балл\w*|[分点點점]|bubbles?"
)
_VERDICT = (
    r"excellent|outstanding|exceptional|amazing|perfect|great|best|good|fair|average|ok|okay"
    r"|neutral|poor|bad|worst|terrible|awful|(?:dis|un)?satisfied|(?:dis)?agree|(?:un)?likely"
)
# After a dash or an equals sign, or in brackets, any words are the name of a level.
_ANY_LABEL = r"(?:\s+[-–—]|\s*[=:]|-(?=\s))\s*[^\W\d]\D*|\s*\([^\W\d][^\d()]*\)"
_RATING = re.compile(
    rf"(?:rated\s*)?(?P<value>{_NUMBER})(?:\s*stars?)?"
    rf"(?:\s*(?:/|out of|of|von|sur|de|su|van)\s*(?P<top>{_NUMBER}))?"
    rf"(?:[\s-]*(?:{_UNIT}|{_VERDICT})|{_ANY_LABEL})?\.?"
)
_TOP_FIRST = re.compile(rf"(?P<top>\d+)つ星のうち\s*(?P<value>{_NUMBER})")

Cell = str | SupportsFloat  # a number only where the source has typed columns


class UnusableValueError(ValueError):
    """Its message is the reason that the record is rejected with."""


def narrow(text: str) -> str:
    """Replace full-width digits, letters and signs with ASCII's."""
    return text if text.isascii() else text.translate(_TO_ASCII)


def _plain(text: str) -> str:
    return narrow(text).strip().lower()


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def split_rating(text: str) -> tuple[float, float | None] | None:
    """Return a rating's value, and the top of the scale if the text names one, as `4/5` does."""
    if len(text) > MAX_VALUE_CHARS:
        return None
    text = _plain(text).removeprefix("'")
    if re.fullmatch("[★⭐]+☆*", text):
        return len(text.rstrip("☆")), None
    if not (match := _RATING.fullmatch(text) or _TOP_FIRST.fullmatch(text)):
        return None
    return _number(match["value"]), _number(match["top"]) if match["top"] else None


def read_label(text: str) -> bool | None:
    """Read a word for yes or no, or 1 or 0 with any decimals. Return None for anything else."""
    word = _plain(text[:MAX_VALUE_CHARS])
    if re.fullmatch(_NUMBER, word):
        return {0.0: False, 1.0: True}.get(_number(word))
    return word in _YES if word in _YES | _NO else None


def rating_parser(
    aspect: Aspect, not_rated: tuple[str, ...], words: Mapping[str, float] | None = None
) -> Callable[[Cell], float | None]:
    """Return the function that reads one cell of an aspect's column, giving None for not rated."""
    markers = NOT_RATED | set(map(_plain, not_rated))
    marked_numbers = {_number(marker) for marker in markers if re.fullmatch(_NUMBER, marker)}
    by_word = {_plain(word): value for word, value in (words or {}).items()}
    by_number = {_number(w): value for w, value in by_word.items() if re.fullmatch(_NUMBER, w)}
    unreadable = "unreadable label" if aspect.label else "unreadable rating"

    def on_the_scale(value: float) -> float:
        low, high = aspect.bounds
        if math.isinf(value) or (aspect.label and value not in {low, high}):
            raise UnusableValueError(unreadable)
        if not low <= value <= high:
            raise UnusableValueError("rating outside the scale")
        return value + 0.0  # which makes -0.0 plain zero

    def from_number(value: float) -> float | None:
        is_unrated = math.isnan(value) or value in marked_numbers
        return None if is_unrated else on_the_scale(by_number.get(value, value))

    def from_text(text: str) -> float | None:
        word, rating = _plain(text[:MAX_VALUE_CHARS]), split_rating(text)
        if word in by_word:
            return on_the_scale(by_word[word])
        if word in markers or (rating and rating[0] in marked_numbers):
            return None
        if aspect.bounds == (0, 1) and (label := read_label(text)) is not None:
            return from_number(float(label)) if rating else float(label)
        if not rating or (aspect.label and rating[0] not in by_number):
            raise UnusableValueError(unreadable)
        if rating[1] not in {None, aspect.scale[1]}:
            raise UnusableValueError("rating outside the scale")
        return from_number(rating[0])

    return lambda cell: from_text(cell) if isinstance(cell, str) else from_number(float(cell))


def parse_distinct(
    column: pa.Array, parse: Callable[[Any], object], kind: pa.DataType
) -> tuple[pa.Array, pa.Array]:
    """Parse each distinct cell once. Return the values, and the reasons of the unusable ones."""
    encoded = column.dictionary_encode()
    values: list[object] = []
    reasons: list[str | None] = []
    for cell in encoded.dictionary.to_pylist():
        try:
            value, reason = parse(cell), None
        except UnusableValueError as error:
            value, reason = None, str(error)
        values.append(value)
        reasons.append(reason)
    rows = encoded.indices
    return pa.array(values, kind).take(rows), pa.array(reasons, pa.string()).take(rows)
