"""Score passages by a list of opinion words, and turn round those that are negated."""

import tomllib
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wmil.core.arrays import Arrays
from wmil.core.jit import compiled
from wmil.core.ragged import owners
from wmil.text.bags import TextBags
from wmil.text.hashing import HashIndex
from wmil.text.tokens import tokenise

# The roles of an entry, as bits. They are named after the lists of `[grammar]` in english.toml.
NEGATION, INABILITY, COMPARATIVE, BOUNDARY = 1, 2, 4, 8
_ROLES = {
    "negations": NEGATION,
    "false_negations": 0,
    "boundaries": BOUNDARY,
    "inabilities": NEGATION | INABILITY,
    "comparatives": COMPARATIVE,
}
NEGATION_REACH, INABILITY_REACH = 4, 5  # in tokens
SUPERLATIVE = 2.5  # the valence of "could not be better"
NEGATED_COMPLAINT = 1.6  # "not bad" and "no noise" are mild praise, however strong the word
NEGATED_PRAISE = -1.0

KNOWN_SHARE = 0.1  # a review with a smaller share of known words is in another language
FIELD_WORD_SHARE = 0.1  # a mild complaint in more reviews is a word of the field: beer is bitter
CONTRADICTED = 3.0  # in standard errors of the rating


@compiled
def _opinions(
    entries: np.ndarray, offsets: np.ndarray, valence: np.ndarray, roles: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each passage's valence, whether it denies a complaint, and the terms taken as said.

    A passage's `entries` alternate between a word's and that of its pair with the next word.
    """
    totals = np.zeros(len(offsets) - 1, np.float32)
    denies, is_plain = np.zeros(len(totals), np.bool_), np.zeros(len(entries), np.bool_)
    for passage in range(len(totals)):
        at, end = offsets[passage], offsets[passage + 1]
        negated_to = unable_to = -1
        while at < end:
            term = at + 1 if at + 1 < end and entries[at + 1] >= 0 else at
            entry, last_word = entries[term], at + 2 * (term - at)
            if entry < 0:
                pass
            elif roles[entry] & COMPARATIVE and at <= unable_to:
                totals[passage] += SUPERLATIVE
                denies[passage], negated_to, unable_to = True, -1, -1
            elif roles[entry] & NEGATION:
                negated_to = last_word + 2 * NEGATION_REACH
                if roles[entry] & INABILITY:
                    unable_to = last_word + 2 * INABILITY_REACH
            elif roles[entry] & BOUNDARY:
                negated_to = -1
            elif at > negated_to:
                totals[passage] += valence[entry]
                is_plain[term] = True
            elif valence[entry] < 0 and at < negated_to:  # at the very end of the reach, unsure
                totals[passage] += NEGATED_COMPLAINT
                denies[passage] = True
            elif valence[entry] > 0:
                totals[passage] += NEGATED_PRAISE
            at = last_word + 2
    return totals, denies, is_plain


class Reading(NamedTuple):
    valence: np.ndarray  # summed over each passage
    denies: np.ndarray  # for each passage: whether it denies a complaint
    is_in_language: np.ndarray  # for each review; one that is too short to tell counts as such

    @property
    def is_relief(self) -> np.ndarray:
        """Which passages only deny a complaint, as "nobody was rude" does."""
        return self.denies & (self.valence > 0)


@dataclass(frozen=True)
class Lexicon:
    """Words and pairs of words, by their hashes. A model stores its own copy."""

    hashes: np.ndarray
    valence: np.ndarray  # from −3 to 3
    roles: np.ndarray

    @cached_property
    def _index(self) -> HashIndex:
        return HashIndex(self.hashes)

    def valence_of(self, terms: np.ndarray) -> np.ndarray:
        """Look up words and pairs by their hashes. An unknown one has 0."""
        return np.append(self.valence, np.float32(0))[self._index.find(terms)]

    def read(self, reviews: TextBags) -> Reading:
        """Read reviews that are cut into passages."""
        terms, offsets = reviews.tokens.terms(2)
        entries = self._index.find(terms)
        valence, denies, _ = _opinions(entries, offsets, self.valence, self.roles)
        known = np.diff(np.searchsorted(np.flatnonzero(entries >= 0), offsets[reviews.offsets]))
        words = np.diff(reviews.tokens.offsets[reviews.offsets])
        return Reading(valence, denies, known >= (KNOWN_SHARE * words).astype(int))

    def suited_to(self, reviews: TextBags, stars: np.ndarray) -> "Lexicon":
        """Drop the complaints that are none in this corpus. `stars` is NaN where not rated."""
        terms, offsets = reviews.tokens.terms(2)
        entries, size = self._index.find(terms), len(self.hashes)
        said = np.flatnonzero(_opinions(entries, offsets, self.valence, self.roles)[2])
        review_of = owners(offsets[reviews.offsets])[said]
        review, entry = np.divmod(np.unique(review_of * size + entries[said]), size)
        is_rated = ~np.isnan(stars)
        if not is_rated.any():  # nothing shows that a word costs stars
            stars, is_rated = np.zeros(len(stars)), ~is_rated
        holders = np.bincount(entry, is_rated[review], size)
        excess = np.bincount(entry, np.nan_to_num(stars - np.nanmean(stars))[review], size)
        is_contradicted = excess > CONTRADICTED * np.nanstd(stars) * np.sqrt(holders) + 1e-6
        # A common complaint costs stars, and a word of the field costs hardly any.
        is_cheap = excess >= -0.25 * np.nanstd(stars) * holders
        is_of_field = (
            (holders > FIELD_WORD_SHARE * is_rated.sum()) & is_cheap & (self.valence == -1)
        )
        is_dropped = (self.valence < 0) & (is_contradicted | is_of_field)
        return replace(self, valence=np.where(is_dropped, np.float32(0), self.valence))

    def to_arrays(self) -> Arrays:
        return {"hashes": self.hashes, "valence": self.valence, "roles": self.roles}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Lexicon":
        return cls(arrays["hashes"], arrays["valence"], arrays["roles"])


def read_with(lexicon: Lexicon | None, reviews: TextBags) -> Reading:
    """Read reviews that are cut into passages. Without a lexicon, none is in its language."""
    if lexicon:
        return lexicon.read(reviews)
    passages = len(reviews.sentences)
    return Reading(
        np.zeros(passages, np.float32), np.zeros(passages, bool), np.zeros(len(reviews), bool)
    )


@cache
def english_lexicon() -> Lexicon:
    return _listed("english.toml")


@cache
def emoji_lexicon() -> Lexicon:
    return _listed("emoji.toml")


def _listed(file: str) -> Lexicon:
    lists = tomllib.loads(files(__package__).joinpath(file).read_text("utf-8"))
    valence = {word: int(n) for n, words in lists["valence"].items() for word in words.split()}
    roles = {
        word: _ROLES[name]
        for name, words in lists.get("grammar", {}).items()
        for word in words.split()
    }
    words = list(valence | roles)
    terms, offsets = tokenise(pa.array([word.replace("_", " ") for word in words])).terms(2)
    return Lexicon(
        terms[(offsets[:-1] + offsets[1:]) // 2],  # a pair lies between its words
        np.array([valence.get(word, 0) for word in words], np.float32),
        np.array([roles.get(word, 0) for word in words], np.int8),
    )


def is_mostly_english(reviews: TextBags) -> bool:
    """Tell whether four in five of the words are in reviews that look English."""
    words = np.diff(reviews.tokens.offsets[reviews.offsets])
    return bool(words @ english_lexicon().read(reviews).is_in_language >= 0.8 * words.sum())
