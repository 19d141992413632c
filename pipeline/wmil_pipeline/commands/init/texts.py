"""Choose the columns that hold the reviewer's own prose."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wmil_pipeline.commands.init.column import Column, correlation
from wmil_pipeline.commands.init.dates import holds_dates
from wmil_pipeline.commands.init.words import UNSPACED, WORDS

_WORD = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\W\d_{UNSPACED}]+")
_COURTESY = re.compile(WORDS["phrases"]["courtesy"], re.IGNORECASE)
_LONGEST_READ = 2000  # characters of a cell
_COMMON_WORDS = 40


def _words(text: str) -> list[str]:
    return _WORD.findall(text[:_LONGEST_READ].lower())


def _is_capitalised(text: str) -> bool:
    words = _WORD.findall(text[:_LONGEST_READ])
    return not text.isupper() and sum(word[0].isupper() for word in words) > 0.7 * len(words)


@dataclass(frozen=True)
class _Prose:
    """A column that has words, and what they show."""

    column: Column

    @cached_property
    def texts(self) -> list[list[str]]:
        return list(map(_words, dict.fromkeys(self.column.examples)))

    @cached_property
    def length(self) -> float:
        """The mean number of words in a distinct value."""
        return float(np.mean(list(map(len, self.texts))))

    @cached_property
    def variety(self) -> float:
        """The share of the filled cells that are not repeats."""
        return len(self.column.distinct) / self.column.filled

    @cached_property
    def stock_phrases(self) -> float:
        """The share of the runs of four words that several texts have."""
        runs = Counter(
            run
            for words in self.texts
            for run in set(zip(*(words[at:] for at in range(4)), strict=False))
        )
        return sum(count for count in runs.values() if count > 1) / max(runs.total(), 1)

    @cached_property
    def is_named(self) -> bool:
        is_about_it = self.column.is_called("title", "person", "date", "id", "other_text", "name")
        is_text = self.column.is_only_called("text", "plain", "person") or not is_about_it
        return is_text and self.column.is_called("text", "part")

    @property
    def could_be_text(self) -> bool:
        """Names of products and firms have several words too, but mostly in capitals."""
        column = self.column
        if column.share(lambda cell: " " in cell or not cell.isascii()) <= 0.1:
            return False
        if self.is_named:
            return self.length >= 0.8
        least = 12 if column.ends_in("name", "item", "person") else 2
        return self.length >= least and column.share(_is_capitalised) < 0.5

    @cached_property
    def is_reply(self) -> bool:
        is_courteous = self.column.share(_COURTESY.search) > 0.5
        return self.column.is_called("reply") or (is_courteous and self.stock_phrases > 0.2)

    @property
    def merit(self) -> float:
        """The words of distinct text in the column, weighted by what else is known of it."""
        is_other = self.is_reply or self.column.is_called("derived", "other_text")
        words = self.length * len(self.column.distinct) * min(1, self.length / 5)
        return words * (4 if self.is_named else 1) * (0.02 if is_other else 1)

    def share_of(self, words: set[str]) -> float:
        return sum(w in words for text in self.texts for w in text) / sum(map(len, self.texts))

    def is_copy_of(self, main: "_Prose") -> bool:
        """Tell whether this is the main text again: cleaned, shortened or translated."""
        own, other = self.column, main.column
        rows = np.flatnonzero((own.codes >= 0) & (other.codes >= 0))
        if not len(rows):
            return False
        lengths = [np.log(column.lengths[rows]) for column in (own, other)]
        if lengths[1].std() > 0.2 and correlation(*lengths) > 0.9:
            return True
        pairs = [
            [set(_words(column.distinct[column.codes[row]])) for column in (own, other)]
            for row in rows[:: len(rows) // 100 + 1]
        ]
        return sum(len(a & b) for a, b in pairs) > 0.75 * sum(len(a) for a, _ in pairs)

    def stands_in_for(self, main: "_Prose") -> bool:
        """Tell whether this is the review's own title, and all that some reviews have."""
        column = self.column
        is_own = column.is_called("text") or self.variety > main.variety / 2
        is_title = column.is_called("title") and not column.is_called("derived", "reply", "item")
        alone = float(np.mean((column.codes >= 0) & (main.column.codes < 0)))
        return is_title and is_own and alone > 0.01

    def belongs_with(self, main: "_Prose") -> bool:
        """Tell whether this is more of what the reviewer wrote, and not a title or an address."""
        column = self.column
        is_other = column.is_called("title", "derived", "other_text", "name") and not self.is_named
        is_stock = self.stock_phrases > main.stock_phrases + 0.4 and not self.is_named
        if self.is_reply or is_other or is_stock or column.is_called("derived"):
            return False
        counts = Counter(word for text in main.texts for word in text)
        common = {word for word, _ in counts.most_common(_COMMON_WORDS)}
        reads_alike = self.share_of(common) > 0.45 * main.share_of(common)
        is_long = self.length >= np.clip(main.length / 3, 4, 10)
        is_prose = (self.is_named and self.length >= 2.5) or (reads_alike and is_long)
        is_used = self.is_named or column.filled > main.column.filled / 10
        is_varied = self.variety > 0.3 * main.variety
        return bool(is_prose and is_used and is_varied and not self.is_copy_of(main))


def text_columns(columns: list[Column]) -> list[Column]:
    """Return the columns to join, in the input's order. There are none if nothing is prose."""
    worded = [_Prose(c) for c in columns if c.filled and not c.is_for_machines]
    found = [prose for prose in worded if prose.could_be_text and not holds_dates(prose.column)]
    if not found:
        return []
    main = max(found, key=lambda prose: prose.merit)
    joined = [prose for prose in found if prose is main or prose.belongs_with(main)]
    return [prose.column for prose in worded if prose in joined or prose.stands_in_for(main)]
