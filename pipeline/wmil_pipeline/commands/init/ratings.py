"""Choose the ratings to learn from.

A review's rating varies within an item and follows its text. An average is constant within its
item, and a counter follows the rows. A name or the text must speak for a column, or it is only
offered as a candidate.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wmil_pipeline.commands.init.column import Column, correlation
from wmil_pipeline.commands.init.evidence import Evidence
from wmil_pipeline.commands.init.scales import Scale, scale_of

_MANY = 200  # reviews; with as many, the text can also speak against a column
_LEAST_AGREEMENT, _LEAST_PRAISE = 0.3, 0.2  # correlations
_ASPECT_CORRELATION = 0.2
_FINE = 21  # more levels than half stars to 10 have


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column whose values could be ratings, and what speaks for it and against it."""

    scale: Scale
    evidence: Evidence
    groups: list[Column]  # the columns within which an average would be constant

    @property
    def column(self) -> Column:
        return self.scale.column

    @cached_property
    def agreement(self) -> float:
        return self.evidence.agreement(self.scale.numbers)

    @cached_property
    def praise(self) -> float:
        return self.evidence.praise(self.scale.numbers)

    @cached_property
    def _reviews(self) -> int:
        return self.evidence.known(self.scale.numbers)

    @property
    def _noise(self) -> float:
        """The correlation that chance seldom reaches with so many reviews."""
        return 2.5 / math.sqrt(max(self._reviews, 1))

    @cached_property
    def is_named(self) -> bool:
        hints = ["verdict"] if self.scale.is_label else ["rating", "overall"]
        return self.column.is_called(*hints) and not self._is_named_otherwise

    @property
    def _is_named_otherwise(self) -> bool:
        if self.scale.is_label:
            return self.column.is_called("flag", "count") and not self.column.is_called("verdict")
        is_total_score = "total" in self.column.words and self.column.is_called("rating")
        return self.column.is_called("count", "average", "derived") and not is_total_score

    @cached_property
    def is_overall(self) -> bool:
        """Whether the name says that this rates the whole, and no one side of it."""
        is_plain = self.column.is_only_called("rating", "plain")
        return self.is_named and (is_plain or self.column.is_called("overall"))

    @cached_property
    def _group(self) -> Column | None:
        """A column that settles this one, as an item settles its average."""
        levels = len(self.scale.levels)
        # Words for the same stars also settle them, but have no more values than they.
        least = 1.5 * levels if self.scale.is_whole else 2
        found = (g for g in self.groups if g is not self.column and len(g.distinct) >= least)
        return next((group for group in found if self.column.follows_from(group)), None)

    @cached_property
    def reason_against(self) -> str | None:
        """The reason why this is no rating of a review, if there is one."""
        if self._group:
            return f"it is the same within each {self._group.name}"
        steps = np.diff(self.scale.numbers)
        is_sorted = not (np.any(steps < 0) and np.any(steps > 0))
        if not (self.scale.is_whole or is_sorted) and np.mean(steps == 0) > 0.8:
            return "it stays the same over many rows, as an average does"
        if np.mean(steps == 1) > 0.7 and not self.is_overall:
            return "it counts the rows"
        if self._is_named_otherwise:
            return "its name says otherwise"
        return None

    @cached_property
    def follows_text(self) -> bool:
        is_predicted = self.agreement > max(_LEAST_AGREEMENT, self._noise)
        has_praise = abs(self.praise) > max(_LEAST_PRAISE, self._noise)
        if self.scale.is_label:
            return is_predicted or has_praise
        if self.evidence.is_english and self._reviews >= _MANY:
            return has_praise  # a price or a year can be predicted too
        return has_praise or (is_predicted and self.evidence.is_ordered(self.scale.numbers))

    @cached_property
    def is_credible(self) -> bool:
        if self.reason_against:
            return False
        is_contradicted = self._reviews >= _MANY and max(self.agreement, abs(self.praise)) < 0.08
        is_claimed = self.is_named or self.scale.says_so
        # Where each item has one review, its average shows only in the decimals.
        if not self.scale.is_whole and self.scale.bounds[1] == 5:
            return is_claimed and self.follows_text
        return self.follows_text or (is_claimed and (self.is_overall or not is_contradicted))

    @property
    def is_computed(self) -> bool:
        """Whether this is likely some other model's output: a sentiment, or a very fine score."""
        is_sentiment = not {"sentiment", "polarity"}.isdisjoint(self.column.words)
        return is_sentiment or len(self.scale.levels) > 101

    @cached_property
    def merit(self) -> float:
        """A sum of signs by which candidates are ranked. A sign in the name counts 1."""
        scale = self.scale
        text = 3 * max(self.agreement, abs(self.praise))
        name = self.is_named + 1.5 * self.is_overall + self.column.is_called("overall") / 2
        form = scale.is_whole / 2 + (len(scale.levels) > 3) + np.mean(~np.isnan(scale.numbers))
        against = 3 * self.is_computed + 1.5 * scale.is_label + bool(scale.words) / 2
        return float(text + name + form - against)

    def moves_with(self, other: "Candidate") -> float:
        return correlation(self.scale.numbers, other.scale.numbers)

    def describe(self) -> str:
        low, high = self.scale.bounds
        values = "yes or no" if self.scale.is_label else f"{low:g} to {high:g}"
        fit = f"its correlation with the text is {max(self.agreement, abs(self.praise)):.2f}"
        return f"{self.column.name} ({values}; {self.reason_against or fit})"


def candidates_in(columns: list[Column], evidence: Evidence) -> list[Candidate]:
    """List the columns that could be ratings, the likeliest first."""
    # A review's id may repeat, if each of its sentences has a row.
    groups = [
        column
        for column in columns
        if 2 <= len(column.distinct) <= 0.75 * column.filled
        and not (column.is_called("id") and column.is_only_called("id", "text"))
    ]
    scales = filter(None, (scale_of(column, evidence) for column in columns))
    found = [Candidate(scale, evidence, groups) for scale in scales]
    return sorted(found, key=lambda c: (not c.is_credible, bool(c.reason_against), -c.merit))


def _clashes(aspect: Scale, main: Scale) -> bool:
    """Tell whether `not_rated` or `rating_words`, which all aspects share, would misread `main`."""
    hides_ratings = any(marker in main.levels.tolist() for marker in aspect.not_rated)
    return hides_ratings or any(main.words.get(w, n) != n for w, n in aspect.words.items())


def aspects_beside(main: Candidate, candidates: list[Candidate]) -> list[Candidate]:
    """Return the columns that rate one side of what `main` rates. They move with it."""

    def is_aspect(other: Candidate) -> bool:
        scale, moves = other.scale, other.moves_with(main)
        is_same_kind = scale.is_label == main.scale.is_label and not other.is_computed
        if other.reason_against or not is_same_kind or abs(moves) > 0.98:
            return False
        if scale.is_label:  # without a verdict, each label is a matter of its own
            return moves > 0.3 if main.is_named else other.is_credible
        is_same_again = other.is_overall and not other.column.is_called("plain", "overall")
        is_alike = scale.bounds[1] in {main.scale.bounds[1], 5} or other.is_named
        is_given = len(scale.levels) <= max(_FINE, len(main.scale.levels)) and not is_same_again
        is_enough = np.sum(~np.isnan(scale.numbers)) >= 20
        return bool(is_alike and is_given and is_enough and moves > _ASPECT_CORRELATION)

    others = (other for other in candidates if other is not main)
    return [other for other in others if is_aspect(other) and not _clashes(other.scale, main.scale)]


def most_central(family: list[Candidate]) -> Candidate:
    """Of ratings with no overall one, return that which best follows the text and the others."""

    def centrality(one: Candidate) -> float:
        others = [one.moves_with(other) for other in family if other is not one]
        filled = np.mean(~np.isnan(one.scale.numbers))
        return float(np.mean(others) + max(one.agreement, one.praise) + filled + one.is_named / 4)

    return max(family, key=centrality)
