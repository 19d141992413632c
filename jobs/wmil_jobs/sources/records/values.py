"""Ratings and yes/no labels, as people write them."""

import re
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from wmil.settings import Aspect

NOT_RATED = {"", "n/a", "na", "#n/a", "n.a.", "nan", "null", "none", "\\n", "-", "–", "—"}
YES, NO = {"1", "1.0", "true", "t", "yes", "y"}, {"0", "0.0", "false", "f", "no", "n"}

_NUMBER = r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?"
_RATING = re.compile(
    rf"(?:rated\s*)?({_NUMBER})(?:\s*stars?)?"
    rf"(?:\s*(?:/|out of|of|von|sur|de|su|van)\s*({_NUMBER}))?(?:[\s-]*(?:[^\W\d]+|[★⭐*]))?\.?"
)


class UnusableValueError(ValueError):
    """Its message is the reason that the record is rejected with."""


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def split_rating(text: str) -> tuple[float, float | None] | None:
    """The value, and the top of the scale if the text names one."""
    text = text.strip().lower().removeprefix("'").replace("−", "-").replace("\ufe0f", "")
    if re.fullmatch("[★⭐]+☆*", text):
        return len(text.rstrip("☆")), None
    match = _RATING.fullmatch(text)
    return (_number(match[1]), _number(match[2]) if match[2] else None) if match else None


def rating_parser(aspect: Aspect, not_rated: tuple[str, ...]) -> Callable[[str], float | None]:
    markers = NOT_RATED | {marker.strip().lower() for marker in not_rated}
    marked_numbers = {_number(marker) for marker in markers if re.fullmatch(_NUMBER, marker)}

    def parse(text: str) -> float | None:
        word = text.strip().lower()
        rating = split_rating(text)
        if word in markers or (rating and rating[0] in marked_numbers):
            return None
        if aspect.label:
            if word not in YES | NO:
                raise UnusableValueError("unreadable label")
            return float(word in YES)
        if not rating:
            raise UnusableValueError("unreadable rating")
        (value, top), (low, high) = rating, aspect.scale
        if not low <= value <= high or top not in {None, high}:
            raise UnusableValueError("rating outside the scale")
        return value

    return parse


def parse_distinct(
    column: pa.Array, parse: Callable[[str], Any], kind: pa.DataType
) -> tuple[pa.Array, pa.Array]:
    """The values, and why each unusable one is. Every distinct text is parsed once."""
    encoded = column.dictionary_encode()
    values: list[Any] = []
    reasons: list[str | None] = []
    for text in encoded.dictionary.to_pylist():
        try:
            value, reason = parse(text), None
        except UnusableValueError as error:
            value, reason = None, str(error)
        values.append(value)
        reasons.append(reason)
    return pa.array(values, kind).take(encoded.indices), pa.array(reasons, pa.string()).take(
        encoded.indices
    )
