"""Count the runs of words that the reviews of each topic share."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wmil.core.ragged import members, owners
from wmil.text.hashing import HashIndex
from wmil.text.tokens import Tokens
from wmil.topics.topic import JudgedPassages

MAX_WORDS = 9
MIN_REVIEWS = 3  # that use a phrase, or each word of a clause: a model holds nothing personal
MAX_PASSAGES = 600  # of a topic, that are read
_MIX = np.uint64(0x9E3779B97F4A7C15)


class Phrases(NamedTuple):
    """The phrases of one topic. Each field has a value for every phrase."""

    starts: np.ndarray  # the first token of one of its uses
    lengths: np.ndarray
    cover: np.ndarray  # the share of the topic's passages that hold it
    incompleteness: np.ndarray  # 1 for each side on which it always has the same neighbour
    alone: np.ndarray  # how often it is a whole clause
    uses: np.ndarray  # in the whole sample: a column for each side, from complaint to praise


@dataclass(frozen=True)
class PhraseCounter:
    """Counts the phrases of a sample. None holds a number, a symbol or one of the `names`."""

    passages: JudgedPassages
    names: set[str]

    @property
    def _tokens(self) -> Tokens:
        return self.passages.text.tokens

    @cached_property
    def _passage_of(self) -> np.ndarray:
        return owners(self._tokens.offsets)

    @cached_property
    def _words(self) -> tuple[np.ndarray, list[str]]:
        """The number of each token's word, and the words in the order of their first use."""
        word = pa.array(self._tokens.hashes).dictionary_encode().indices.to_numpy()
        first = np.flatnonzero(np.diff(np.maximum.accumulate(word), prepend=-1))
        return word, self._tokens.spell(first).to_pylist()

    @cached_property
    def _room(self) -> np.ndarray:
        """How many words a phrase that starts at each token may have."""
        word, spelled = self._words
        is_barred = np.array([w in self.names or not w[0].isalpha() for w in spelled])[word]
        at = np.arange(len(word))
        barred = np.minimum.accumulate(np.where(is_barred, at, len(word))[::-1])[::-1]
        return np.minimum(barred, self._tokens.offsets[self._passage_of + 1]) - at

    @cached_property
    def _runs(self) -> list[np.ndarray]:
        """The hashes of the runs of 1, 2, ... tokens from each token."""
        runs = [self._tokens.hashes]
        for step in range(1, MAX_WORDS + 1):
            runs.append((runs[-1] ^ (runs[-1] >> 29)) * _MIX + np.roll(runs[0], -step))
        return runs

    @cached_property
    def _clause_edges(self) -> tuple[np.ndarray, np.ndarray]:
        """Which tokens come first and last, in a passage or between its punctuation."""
        word, spelled = self._words
        is_symbol = np.array([not each[0].isalnum() for each in spelled])[word]
        starts = np.diff(self._passage_of, prepend=-1) > 0
        return starts | np.roll(is_symbol, 1), np.append(starts | is_symbol, True)[1:]

    @cached_property
    def edge_fitness(self) -> tuple[np.ndarray, np.ndarray]:
        """For each token, how unusual its word is at a clause's start and at its end, as a log."""
        word, (is_first, is_last) = self._words[0], self._clause_edges
        usual, uses = is_first.mean(), np.bincount(word)
        first, last = (
            (np.bincount(word, edge) / usual + 10) / (uses + 10) for edge in (is_first, is_last)
        )
        return np.log(first).clip(None, 0)[word], np.log(last).clip(None, 0)[word]

    def spell(self, start: int, length: int) -> str:
        """Spell a phrase. The characters of a script without spaces get none."""
        word, spelled = self._words
        words = [spelled[number] for number in word[start : start + length]]
        is_unspaced = all(sum(map(str.isalnum, w)) == 1 and not w.isascii() for w in words)
        return ("" if is_unspaced else " ").join(words)

    def _shared(self, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the hashes of the phrases that several reviews use, and their fields."""
        rows = rows[:MAX_PASSAGES]
        tokens = members(self._tokens.offsets, rows)[0]
        extra, token = np.nonzero(self._room[tokens] > np.arange(MAX_WORDS + 1)[:, None])
        found = np.array([run[tokens] for run in self._runs])[extra, token]
        hashes, first, phrase, uses = np.unique(found, True, True, True)
        passage = self._passage_of[tokens[token]]
        pairs = np.unique(self.passages.review_of[passage] * len(hashes) + phrase)
        reviews = np.bincount(pairs % max(len(hashes), 1), minlength=len(hashes))
        # The uses of each run, by its length and start, tell how often one more word goes with it.
        grid, longer = np.zeros((MAX_WORDS + 2, len(tokens) + 1)), np.zeros((2, len(hashes)))
        grid[extra, token] = uses[phrase]
        for before in (0, 1):
            np.maximum.at(longer[before], phrase, grid[extra + 1, token - before])
        incompleteness = ((longer / uses) ** 2).sum(axis=0) * (reviews >= MIN_REVIEWS)
        starts, lengths = tokens[token[first]], extra[first] + 1
        is_first, is_last = self._clause_edges
        is_clause = is_first[tokens[token]] & is_last[tokens[token] + extra]
        alone = np.bincount(phrase, is_clause)
        is_rare = np.ones(len(tokens), bool)
        is_rare[token[extra == 0]] = reviews[phrase[extra == 0]] < MIN_REVIEWS
        rare_before = np.r_[0, np.cumsum(is_rare)]
        is_plain = rare_before[token[first] + lengths] == rare_before[token[first]]
        is_kept = ((reviews >= MIN_REVIEWS) | (is_plain & (alone > 0))) & (lengths <= MAX_WORDS)
        fields = starts, lengths, reviews / max(len(rows), 1), incompleteness, alone
        return tuple(values[is_kept] for values in (hashes, *fields))

    def count(self, groups: list[np.ndarray]) -> list[Phrases]:
        """Find the phrases of each group of passages."""
        shared = list(map(self._shared, groups))
        known = np.unique(np.concatenate([self._tokens.hashes[:0], *(own[0] for own in shared)]))
        index, uses = HashIndex(known), np.zeros((len(known) + 1, 3))
        side = self.passages.sides[self._passage_of] + 1
        for length, run in enumerate(self._runs[:MAX_WORDS]):
            cells = ((index.find(run) + 1) * 3 + side)[self._room > length]
            uses += np.bincount(cells, minlength=uses.size).reshape(uses.shape)
        return [
            Phrases._make([*fields, uses[index.find(hashes) + 1]]) for hashes, *fields in shared
        ]
