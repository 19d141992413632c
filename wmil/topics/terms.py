"""Choose the words that can name a matter, and gather their forms and synonyms into *terms*."""

import tomllib
from collections.abc import Container
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from wmil.core.jit import compiled
from wmil.features.words import count_rows
from wmil.text.hashing import HashIndex
from wmil.text.tokens import Tokens, tokenise
from wmil.text.vocabulary import Vocabulary, commonest, count_terms

MAX_WORDS = 7000
NO_TERM = -1
ENGLISH_SHARE = 0.25  # of the words, that the English list must know for its rules to apply
STEM_LETTERS = 6  # in other languages, words that share so many first letters are one term
_UNSPECIFIC = ""


@compiled
def _hide_words_of_pairs(entries: np.ndarray, offsets: np.ndarray) -> None:
    """A passage's words and pairs alternate, and it starts and ends with a word."""
    for passage in range(len(offsets) - 1):
        for pair in range(offsets[passage] + 1, offsets[passage + 1], 2):
            if entries[pair] >= 0:
                entries[pair - 1] = entries[pair + 1] = -1


@dataclass(frozen=True)
class Terms:
    """Words and pairs of words, by their hashes, each with the number of its term.

    A pair hides its two words. Its number may be `NO_TERM`, so that it does only that.
    """

    hashes: np.ndarray
    numbers: np.ndarray

    @cached_property
    def count(self) -> int:
        return int(self.numbers.max(initial=NO_TERM)) + 1

    @cached_property
    def _index(self) -> HashIndex:
        return HashIndex(self.hashes)

    def entries(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """Find the entry of each word and pair, or -1, and return the passages' offsets too."""
        hashes, offsets = tokens.terms(2)
        entries = self._index.find(hashes)
        _hide_words_of_pairs(entries, offsets)
        return entries, offsets

    def read(self, tokens: Tokens) -> sparse.csr_array:
        """Return a row per passage, with 1 for each term that it holds."""
        entries, offsets = self.entries(tokens)
        found = np.flatnonzero(entries >= 0)
        numbers = self.numbers[entries[found]].astype(np.int32)
        counts, terms, indptr = count_rows(numbers, np.searchsorted(found, offsets), self.count)
        shape = len(offsets) - 1, self.count
        return sparse.csr_array((np.ones_like(counts), terms, indptr.astype(np.int32)), shape)


@dataclass(frozen=True)
class SpelledTerms:
    """Terms with what it takes to name them: each entry's spelling, and some terms' names."""

    terms: Terms
    spellings: list[str]
    names: dict[int, str]
    listed: list[int]  # the terms whose synonyms are known, which are the named ones and more
    is_english: bool


@dataclass(frozen=True)
class _English:
    groups: dict[str, str]  # by word or pair: its first synonym, or `_UNSPECIFIC`
    names: dict[str, str]  # by the first synonym

    @classmethod
    @cache
    def load(cls) -> "_English":
        lists = tomllib.loads(files(__package__).joinpath("english.toml").read_text("utf-8"))
        named = [(name, part) for name, text in lists["named"].items() for part in text.split("|")]
        synonyms = [*lists["synonyms"]["groups"], *(words for _, words in named)]
        groups = [
            *((_UNSPECIFIC, words) for words in lists["unspecific"].values()),
            *((words.split()[0], words) for words in synonyms),
        ]
        spelled = {w.replace("_", " "): group for group, words in groups for w in words.split()}
        names = {words.split()[0]: name for name, words in named}
        return cls({_plain(word): group for word, group in spelled.items()}, names)

    def group_of(self, word: str, known: Container[str]) -> str:
        for form in (word, *_bases(word)):
            if form in self.groups:
                return self.groups[form]
        if word.endswith("ly") and any(
            f in known for f in (word[:-2], f"{word[:-3]}y") if len(f) > 4
        ):
            return _UNSPECIFIC  # an adverb
        base = next((form for form in _bases(word) if form in known), None)
        return self.group_of(base, known) if base else word


def _plain(word: str) -> str:
    """Spell a word as it is hashed."""
    return word.replace("'", "").replace("’", "")


def _bases(word: str) -> list[str]:
    """List what an English word may be a form of."""
    if word.endswith(("shes", "ches", "xes", "sses")):
        return [word[:-1], word[:-2]]
    if word.endswith("s") and not word.endswith("ss") and len(word) > 3:
        return [word[:-1], *([f"{word[:-3]}y"] if word.endswith("ies") else [])]
    stem = word.removesuffix("ing") if word.endswith("ing") else word.removesuffix("ed")
    if stem == word or len(stem) < 4:
        return []
    return [f"{stem}e", stem, *([stem[:-1]] if stem[-1] == stem[-2] else [])]


def _english_groups(vocabulary: Vocabulary, least: int, proper: set[str]) -> dict[str, str]:
    """Give each spelling its group. A listed word counts however rare it is."""
    english, spelled = _English.load(), vocabulary.words.to_pylist()
    known = {_plain(word) for word in spelled[: np.sum(vocabulary.reviews >= least)]}
    groups = {}
    for word in spelled:
        plain = _plain(word)
        group = english.group_of(plain, known)
        if plain in english.groups or not {word, group} & proper:
            groups[word] = group
    kept = {group for word, group in groups.items() if _plain(word) in known} - {_UNSPECIFIC}
    kept |= set(english.groups.values()) - {_UNSPECIFIC}
    pairs = {pair: group for pair, group in english.groups.items() if " " in pair}
    return {word: group for word, group in groups.items() if group in kept} | pairs


def _other_groups(vocabulary: Vocabulary, reviews: int, proper: set[str]) -> dict[str, str]:
    """Group words by their first letters, without the short, common ones that make the grammar."""
    return {
        word: word[:STEM_LETTERS]
        for word, uses in zip(vocabulary.words.to_pylist(), vocabulary.reviews, strict=True)
        if word not in proper and uses < reviews * (0.03 if 1 < len(word) < 4 else 0.2)
    }


def choose_terms(tokens: Tokens, offsets: np.ndarray, proper: set[str]) -> SpelledTerms:
    """Choose the terms of passages, without `proper` names. Review i starts at `offsets[i]`."""
    counts, reviews = count_terms(tokens, offsets, ngrams=1), len(offsets) - 1
    counts = counts.filter(
        pc.match_substring_regex(counts["word"], r"^(\pL[\pL\pM'’]+|\p{Lo}\pM*)$")
    )
    least, english = max(4, reviews // 2000), _English.load()
    frequent = Vocabulary(commonest(counts, least, MAX_WORDS))
    is_listed = [_plain(word) in english.groups for word in frequent.words.to_pylist()]
    is_english = bool(frequent.reviews @ is_listed > ENGLISH_SHARE * frequent.reviews.sum())
    if is_english:
        groups = _english_groups(Vocabulary(commonest(counts, 1, 2 * MAX_WORDS)), least, proper)
    else:
        groups = _other_groups(frequent, reviews, proper)

    numbers = dict.fromkeys(group for group in groups.values() if group != _UNSPECIFIC)
    number_of = {group: number for number, group in enumerate(numbers)}
    hashes, bounds = tokenise(pa.array(groups, pa.string())).terms(2)
    middle = (bounds[:-1] + bounds[1:]) // 2  # the word itself, or the pair between two words
    terms = Terms(hashes[middle], np.array([number_of.get(g, NO_TERM) for g in groups.values()]))
    names = {
        number_of[word]: name
        for word, name in english.names.items()
        if is_english and word in number_of
    }
    listed = [
        number_of[group]
        for group in number_of
        if is_english and _plain(group).replace("_", " ") in english.groups
    ]
    return SpelledTerms(terms, list(groups), names, listed, is_english)
