"""One column of the sample, and what can be measured on it alone or against another."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil_jobs.sources.records.values import NOT_RATED
from wmil_pipeline.commands.init.words import hints_of, words_of

_VALUES_TRIED, _PAIRS_TRIED = 200, 400
_CODE = re.compile(r"(?=.*\d)[\w:/.+=-]+$|[\w-]{20,}$", re.ASCII)
_ADDRESS_OR_DATA = re.compile(r"""https?://\S+$|www\.\S+$|/\S+$|\[?\{\s*["']|\[["']""")


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cells: pa.Array  # strings, as they were read

    @cached_property
    def words(self) -> list[str]:
        return words_of(self.name)

    @cached_property
    def _hints(self) -> set[str]:
        return set[str]().union(*map(hints_of, self.words))

    def is_called(self, *hints: str) -> bool:
        """Tell whether a word of the name is in one of these lists of `words.toml`."""
        return not self._hints.isdisjoint(hints)

    def ends_in(self, *hints: str) -> bool:
        """Tell whether the last word is in one of these lists. `hotel_city` is a city."""
        return bool(self.words and hints_of(self.words[-1]) & set(hints))

    def is_only_called(self, *hints: str) -> bool:
        """Tell whether every word of the name is in one of these lists."""
        return bool(self.words) and all(hints_of(word) & set(hints) for word in self.words)

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        trimmed = pc.utf8_trim_whitespace(self.cells)
        starts = pc.utf8_lower(pc.utf8_slice_codeunits(trimmed, 0, 6))
        is_empty = pc.is_in(starts, pa.array(sorted(NOT_RATED)))
        return pc.if_else(is_empty, None, trimmed).dictionary_encode()

    @cached_property
    def distinct(self) -> list[str]:
        """The values that are not empty, each once."""
        return list(self._encoded.dictionary.to_pylist())

    @cached_property
    def codes(self) -> np.ndarray:
        """Each row's position in `distinct`, or -1 if its cell is empty."""
        return np.asarray(self._encoded.indices.fill_null(-1), np.int64)

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of rows that have each of `distinct`."""
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.distinct))

    @property
    def filled(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def lengths(self) -> np.ndarray:
        """The characters in each row's cell."""
        return self.per_row(np.asarray(pc.utf8_length(self._encoded.dictionary)), empty=0)

    @cached_property
    def examples(self) -> list[str]:
        """Some filled cells, from all over the sample. A common value comes often."""
        codes = self.codes[self.codes >= 0]
        chosen = np.random.default_rng(0).permutation(codes)[:_VALUES_TRIED]
        return [self.distinct[code] for code in chosen]

    def per_row(self, of_distinct: np.ndarray, empty: float = np.nan) -> np.ndarray:
        """Give each row the number that belongs to its value."""
        return np.append(of_distinct, empty)[self.codes]

    def share(self, test: Callable[[str], object]) -> float:
        """Estimate the share of the filled cells that pass a test."""
        return sum(bool(test(cell)) for cell in self.examples) / max(len(self.examples), 1)

    @cached_property
    def is_for_machines(self) -> bool:
        """Whether the cells are web addresses or JSON."""
        return self.share(_ADDRESS_OR_DATA.match) > 0.5

    @cached_property
    def holds_codes(self) -> bool:
        """Whether the cells look like ids, such as `B07XJ8C8F5`."""
        return self.share(_CODE.match) > 0.9

    def pairs_with(self, other: "Column") -> int:
        """Count the different pairs of values that the two columns have in a row."""
        return len(np.unique(self.codes * (len(other.distinct) + 1) + other.codes))

    def is_twin_of(self, other: "Column") -> bool:
        """Tell whether both columns sort the rows alike, as an id and a name nearly do."""
        fewer, more = sorted([len(self.distinct), len(other.distinct)])
        is_alike = fewer >= 0.7 * more and abs(self.filled - other.filled) <= self.filled / 10
        return is_alike and self.pairs_with(other) <= 1.1 * more + (self.filled < len(self.cells))

    @cached_property
    def _equal_rows(self) -> np.ndarray:
        """Some pairs of rows that share a value. There are none if few rows share theirs."""
        rng = np.random.default_rng(0)
        rows = rng.permutation(np.flatnonzero(self.codes >= 0))  # the file may be sorted by rating
        rows = rows[np.argsort(self.codes[rows], kind="stable")]
        pairs = np.column_stack([rows[:-1], rows[1:]])[np.diff(self.codes[rows]) == 0]
        return rng.permutation(pairs)[: _PAIRS_TRIED if len(pairs) >= len(rows) / 4 else 0]

    @cached_property
    def _diversity(self) -> float:
        """The chance that two filled cells differ."""
        return float(1 - np.sum((self.counts / max(self.filled, 1)) ** 2))

    def follows_from(self, groups: "Column") -> bool:
        """Tell whether rows of one group nearly always share a value, and not by chance."""
        pairs = self.codes[groups._equal_rows]
        one, other = pairs[(pairs >= 0).all(axis=1)].T
        by_chance = self._diversity * len(one)
        return bool(len(one) >= 8 and by_chance >= 4 and np.sum(one != other) < 0.04 * by_chance)


def correlation(one: np.ndarray, other: np.ndarray) -> float:
    """Correlate two columns over the rows where both have a number. Too few rows give 0."""
    pairs = np.array([one, other], float)
    pairs = pairs[:, ~np.isnan(pairs).any(axis=0)]
    is_measurable = pairs.shape[1] >= 8 and (pairs.std(axis=1) > 1e-9).all()
    return float(np.corrcoef(pairs)[0, 1]) if is_measurable else 0.0


def without(columns: list[Column], *taken: Column | None) -> list[Column]:
    return [column for column in columns if column not in taken]


def best(columns: list[Column], merit: Callable[[Column], float]) -> Column | None:
    """Return the first column with the highest merit, unless none has any."""
    merits = list(map(merit, columns))
    return columns[merits.index(max(merits))] if merits and max(merits) > 0 else None
