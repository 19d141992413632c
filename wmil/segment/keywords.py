"""Find the aspects' names and keywords in sentences."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.core.jit import compiled
from wmil.settings import Aspect
from wmil.text.hashing import HashIndex
from wmil.text.tokens import Tokens, tokenise
from wmil.text.vocabulary import Vocabulary


def variants(keyword: str, vocabulary: Vocabulary) -> list[str]:
    """List the keyword and the corpus's words that look like its inflections: rooms, roomy."""
    found = [keyword]
    stem = keyword.lower()
    if len(stem) >= 4:
        is_near = pc.less_equal(pc.utf8_length(vocabulary.words), len(stem) + 2)
        found += vocabulary.words.filter(
            pc.and_(pc.starts_with(vocabulary.words, stem), is_near)
        ).to_pylist()
        found.append(stem.removesuffix("s") if len(stem) > 4 else stem)
    return found


def phrases_for(name: str, aspect: Aspect, vocabulary: Vocabulary) -> list[str]:
    """List the phrases that signal an aspect: its keywords, its name, and their variants.

    A name has no spaces, so it is also tried as two words: `checkin` finds check-in.
    """
    words = set(vocabulary.words.to_pylist())
    halves = [(name[:cut], name[cut:]) for cut in range(2, len(name) - 1)]
    spaced = [f"{start} {end}" for start, end in halves if start in words and end in words]
    keywords = [name.replace("_", " "), *aspect.keywords]
    return sorted({*spaced, *(found for word in keywords for found in variants(word, vocabulary))})


@compiled
def _mark_phrases(
    text: tuple[np.ndarray, np.ndarray],
    phrases: tuple[np.ndarray, np.ndarray],
    starts: np.ndarray,
    group_of: np.ndarray,
    hits: np.ndarray,
) -> None:
    """Try every phrase at each of the starts. Text and phrases are tokens with their offsets."""
    (words, offsets), (wanted, bounds), sentence = text, phrases, 0
    for start in starts:
        while offsets[sentence + 1] <= start:
            sentence += 1
        for phrase in range(len(group_of)):
            first, length, equal = bounds[phrase], bounds[phrase + 1] - bounds[phrase], 0
            if 0 < length <= offsets[sentence + 1] - start:
                while equal < length and words[start + equal] == wanted[first + equal]:
                    equal += 1
                if equal == length:
                    hits[sentence, group_of[phrase]] = True


@dataclass(frozen=True)
class Keywords:
    groups: list[list[str]]  # of phrases

    @cached_property
    def _phrases(self) -> Tokens:
        return tokenise(pa.array([p for group in self.groups for p in group], pa.string()))

    @cached_property
    def _first_words(self) -> HashIndex:
        offsets = self._phrases.offsets
        return HashIndex(self._phrases.hashes[offsets[:-1][np.diff(offsets) > 0]])

    def hits(self, tokens: Tokens) -> np.ndarray:
        """Tell, for each sentence and group, whether it holds one of the group's phrases."""
        hits = np.zeros((len(tokens.offsets) - 1, len(self.groups)), bool)
        group_of = np.repeat(np.arange(len(self.groups)), [len(group) for group in self.groups])
        starts = np.flatnonzero(self._first_words.find(tokens.hashes) >= 0)
        text, phrases = ((t.hashes, t.offsets) for t in (tokens, self._phrases))
        _mark_phrases(text, phrases, starts, group_of, hits)
        return hits
