"""Spell apostrophes, stretched words and faces in one way, before text is cut into tokens."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.text.hashing import HashIndex
from wmil.text.tokens import Tokens, tokenise
from wmil.text.vocabulary import commonest, count_terms

MAX_WORDS, MAX_RUNS = 20_000, 3
# The last is ’ in UTF-8, read as Windows-1252.
_APOSTROPHE = "[´`‘ʼ′‛＇]|â€™"
_FACES = {r":'?-?[(\[]": "🙁", r"[:;]-?\)|:-?D": "🙂", "<3": "❤"}
_LETTERS = "abcdefghijklmnopqrstuvwxyzáéíóúäöüаеиоуя"
# Arrow finds the few texts that are worth Python's time.
_SUSPECT = "|".join([_APOSTROPHE, *_FACES, f"(?i:{'|'.join(3 * letter for letter in _LETTERS)})"])
_REPLACEMENTS = [
    (re.compile(rf"(?<=\w)(?:{_APOSTROPHE})(?=\w)"), "'"),
    *((re.compile(rf"(?:{face})(?!\w)"), f" {emoji} ") for face, emoji in _FACES.items()),
]
_RUN = re.compile(r"([^\W\d_])\1{2,}", re.IGNORECASE)
_STRETCHED = re.compile(r"\b[^\W\d_]{0,20}?([^\W\d_])\1{2}[^\W\d_]*", re.IGNORECASE)


def _shortenings(word: str) -> list[str]:
    """List a word with each long run of a letter as one or two, and last as it is."""
    parts = _RUN.split(word, MAX_RUNS)
    options = [(part,) if at % 2 == 0 else (part, 2 * part) for at, part in enumerate(parts)]
    return [*map("".join, product(*options)), word]


@dataclass(frozen=True)
class Speller:
    """Knows the hashes of a corpus's words, commonest first, and so that "goood" means "good"."""

    hashes: np.ndarray

    @classmethod
    def of(cls, tokens: Tokens, offsets: np.ndarray) -> Self:
        return cls(commonest(count_terms(tokens, offsets, 1), 1, MAX_WORDS)["hash"].to_numpy())

    @cached_property
    def _index(self) -> HashIndex:
        return HashIndex(self.hashes)

    def _usual_forms(self, words: list[str]) -> dict[str, str]:
        options = list(map(_shortenings, words))
        tokens = tokenise(pa.array([form for own in options for form in own], pa.string()))
        ranks = np.append(self._index.find(tokens.hashes), -1)[tokens.offsets[:-1]]
        ranks = np.where(ranks < 0, len(self.hashes), ranks)
        by_word = np.split(ranks, np.cumsum(list(map(len, options))))
        return {
            word: own[rank.argmin()]
            for word, own, rank in zip(words, options, by_word, strict=False)
        }

    def __call__(self, texts: pa.Array) -> pa.Array:
        is_suspect = pc.match_substring_regex(texts, _SUSPECT)
        if not (suspects := texts.filter(is_suspect).to_pylist()):
            return texts
        for pattern, replacement in _REPLACEMENTS:
            suspects = [pattern.sub(replacement, text) for text in suspects]
        stretched = {word[0] for text in suspects for word in _STRETCHED.finditer(text)}
        usual = self._usual_forms(list(stretched)) if stretched else {}
        changed = [_STRETCHED.sub(lambda word: usual[word[0]], text) for text in suspects]
        return pc.replace_with_mask(texts, is_suspect, pa.array(changed, texts.type))
