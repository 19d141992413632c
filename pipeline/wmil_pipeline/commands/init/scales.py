"""Read a column as ratings: find its scale, its words for numbers, and what means not rated."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from wmil_jobs.sources.records.values import read_label, split_rating
from wmil_pipeline.commands.init.column import Column
from wmil_pipeline.commands.init.evidence import Evidence
from wmil_pipeline.commands.init.rating_words import numbers_for, yes_and_no
from wmil_pipeline.commands.init.sample import SAMPLE_RECORDS

MOST_LEVELS = 13  # eleven from 0 to 10, and ways to say "not rated"
_MOST_VALUES = 1100  # from 0 to 100 in tenths
_TOPS = (5, 10, 20, 100)
_ENOUGH_TO_SEE_THE_ENDS = 100  # ratings
_SENTINELS = (-999, -99, -9, 99, 999)


@dataclass(frozen=True, eq=False)
class Scale:
    """One way to read a column as ratings, or as a yes/no label."""

    column: Column
    numbers: np.ndarray  # for each row; NaN where it has none
    bounds: tuple[float, float]
    is_label: bool = False
    words: dict[str, float] = field(default_factory=dict)
    not_rated: tuple[str | float, ...] = ()
    says_so: bool = False  # whether the cells themselves say that they are ratings, as `4/5` does

    @property
    def levels(self) -> np.ndarray:
        return np.unique(self.numbers[~np.isnan(self.numbers)])

    @property
    def is_whole(self) -> bool:
        """Whether the ratings are whole or half stars, as people give them."""
        return bool(np.all(self.levels * 2 % 1 == 0))

    def without(self, *markers: str | float) -> "Scale":
        """Return the scale in which these numbers, if it has them, mean not rated."""
        found = [marker for marker in markers if marker in self.levels.tolist()]
        numbers = np.where(np.isin(self.numbers, found), np.nan, self.numbers)
        low, high = self.bounds
        low = min(1, np.nanmin(numbers, initial=1)) if low in found else low
        return replace(
            self, numbers=numbers, bounds=(low, high), not_rated=(*self.not_rated, *found)
        )


def _is_unrated_zero(scale: Scale, evidence: Evidence) -> bool:
    """Tell whether 0 means not rated: its reviews then read like all, and not like the worst."""
    others, is_zero = scale.without(0), scale.numbers[evidence.rows] == 0
    levels = others.levels
    if len(levels) < 3 or levels[0] < 0 or levels[-1] <= 4:
        return False
    if is_zero.sum() < 20 or evidence.agreement(others.numbers) < 0.3:
        return bool(levels[-1] <= 5 and levels[0] >= 0.5)  # sites with stars have no zero
    predicted, own = evidence.predicted(others.numbers), others.numbers[evidence.rows]
    is_worst = own <= np.nanquantile(own, 0.05)
    return bool(predicted[is_zero].mean() > predicted[is_worst].mean() / 2)


def _bounds(known: np.ndarray, stated_top: float | None) -> tuple[float, float] | None:
    """Return the usual scale that the numbers fill. A few strays will be rejects."""
    if len(known) > 10 and known.max() > 10 * max(np.sort(known)[-2], 1):
        known = known[known < known.max()]  # a spreadsheet's row of totals
    low, high = np.quantile(known, [0.002, 0.995], method="nearest")
    if low < 0:
        reach = float(np.ceil(max(-low, high)))
        return (-reach, reach) if reach <= 5 and high > 0 else None
    top = stated_top or next((top for top in _TOPS if top >= high), None)
    levels = np.unique(known[known <= high])
    if not stated_top and high in {1, 2, 3, 4, 6, 7}:
        # The top must be in common use: a count thins out.
        is_top = len(known) >= _ENOUGH_TO_SEE_THE_ENDS and np.mean(known == high) > 0.03
        # The start of a large file that is sorted by rating shows only the low ones.
        is_top &= len(known) < SAMPLE_RECORDS / 2 or np.any(np.diff(known) < 0)
        top = high if is_top or high == 1 else top
    if high == 50 and np.all(levels % 5 == 0):  # TripAdvisor's bubbles
        return (min(low, 10), 50)
    if not top:
        return None
    return (1 if low >= 1 and 1 < top < 100 else 0.5 if low == 0.5 and top == 5 else 0, top)


def _in_numbers(column: Column, evidence: Evidence) -> Scale | None:
    parsed = list(map(split_rating, column.distinct))
    numbers = column.per_row(np.array([rating[0] if rating else np.nan for rating in parsed]))
    unread = [text for text, rating in zip(column.distinct, parsed, strict=True) if not rating]
    # Such as "No rating". Rare ones are faults, and will be rejects.
    counts = dict(zip(column.distinct, column.counts, strict=True))
    markers = tuple(t for t in unread if counts[t] > max(1, column.filled / 200) and len(t) < 40)
    if len(markers) > 3 or sum(counts[t] for t in unread if t not in markers) > column.filled / 10:
        return None
    stated_top = next((rating[1] for rating in parsed if rating and rating[1]), None)
    says_so = bool(stated_top) or column.share(re.compile(r"[★⭐]|\d ?(?i:stars?)").search) > 0.5
    scale = Scale(column, numbers, (0, 0), not_rated=markers, says_so=says_so)
    for marker in _SENTINELS:
        if marker in scale.levels and not np.any(abs(scale.levels - marker) == 1):
            scale = scale.without(marker)
    if len(scale.levels) and scale.levels[0] == -1 and scale.levels[-1] > 2:
        scale = scale.without(-1)
    if 0 in scale.levels and scale.levels[-1] <= 10 and _is_unrated_zero(scale, evidence):
        scale = scale.without(0)
    known = scale.numbers[~np.isnan(scale.numbers)]
    if len(known) <= 0.3 * column.filled or not (bounds := _bounds(known, stated_top)):
        return None
    is_stray = (scale.numbers < bounds[0]) | (scale.numbers > bounds[1])
    return replace(scale, numbers=np.where(is_stray, np.nan, scale.numbers), bounds=bounds)


def _in_words(column: Column) -> Scale | None:
    is_named = column.is_called("rating", "overall")
    if not (found := numbers_for(column.distinct, is_named)):
        return None
    words, bounds = found
    numbers = column.per_row(np.array([words.get(text, np.nan) for text in column.distinct]))
    unknown = tuple(text for text in column.distinct if text not in words)
    if np.sum(~np.isnan(numbers)) < (0.1 if is_named else 0.7) * column.filled:
        return None
    return Scale(column, numbers, bounds, words=words, not_rated=unknown, says_so=True)


def _as_label(column: Column) -> Scale | None:
    answers = list(map(read_label, column.distinct))
    if set(answers) == {True, False}:
        is_thumbs = "👍" in column.distinct
        return Scale(column, column.per_row(np.array(answers)), (0, 1), True, says_so=is_thumbs)
    if words := yes_and_no(column.distinct):
        numbers = column.per_row(np.array(list(words.values())))
        says_so = any(re.search("(?i)recommend|thumb|^up$|推荐", word) for word in words)
        return Scale(column, numbers, (0, 1), True, words, says_so=says_so)
    return None


def scale_of(column: Column, evidence: Evidence) -> Scale | None:
    """Read a column as ratings, if its values allow it. That does not show that they are."""
    if not 2 <= len(column.distinct) <= _MOST_VALUES:
        return None
    is_few = len(column.distinct) <= MOST_LEVELS
    if is_few and (label := _as_label(column)):
        return label
    scale = _in_numbers(column, evidence) if column.share(split_rating) > 0.3 else None
    if is_few and (not scale or any(isinstance(marker, str) for marker in scale.not_rated)):
        scale = _in_words(column) or scale
    return scale if scale and len(scale.levels) >= 2 else None
