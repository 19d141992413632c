"""Find the aspects' names and keywords in sentences."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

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


@dataclass(frozen=True)
class Keywords:
    groups: list[list[str]]  # of phrases

    def hits(self, tokens: Tokens) -> np.ndarray:
        """Tell, for each sentence and group, whether it holds one of the group's phrases."""
        hits = np.zeros((len(tokens.offsets) - 1, len(self.groups)), bool)
        phrases = tokenise(pa.array([p for group in self.groups for p in group], pa.string()))
        group_of = np.repeat(np.arange(len(self.groups)), [len(group) for group in self.groups])
        candidates = np.flatnonzero(HashIndex(phrases.hashes).find(tokens.hashes) >= 0)
        hashes = tokens.hashes[candidates]
        for group, phrase in zip(
            group_of, np.split(phrases.hashes, phrases.offsets[1:]), strict=False
        ):
            if not len(phrase):
                continue
            starts = candidates[hashes == phrase[0]]
            sentences = np.searchsorted(tokens.offsets, starts, side="right") - 1
            fits = starts + len(phrase) <= tokens.offsets[sentences + 1]
            windows = tokens.hashes[starts[fits, None] + np.arange(len(phrase))]
            hits[sentences[fits][(windows == phrase).all(axis=1)], group] = True
        return hits
