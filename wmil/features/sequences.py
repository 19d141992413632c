"""Sentences as sequences of word numbers."""

from dataclasses import dataclass

import numpy as np

from wmil.core.arrays import Arrays
from wmil.core.bags import Bags
from wmil.core.ragged import offsets_of, owners, positions
from wmil.text.bags import TextBags
from wmil.text.vocabulary import Vocabulary

UNKNOWN = 0
MAX_WORDS = 40_000
MAX_SENTENCE_WORDS = 256  # a network takes one step a word, so the rest is left out


@dataclass(frozen=True)
class SequenceFeaturiser:
    """Gives each sentence a row whose `indices` are its words in order, or else one `UNKNOWN`."""

    vocabulary: Vocabulary

    @classmethod
    def of_terms(cls, terms: Vocabulary) -> "SequenceFeaturiser":
        return cls(terms.single_words(MAX_WORDS))

    @property
    def width(self) -> int:
        return len(self.vocabulary) + 1

    def transform(self, reviews: TextBags) -> Bags:
        tokens = reviews.tokens
        indptr = offsets_of(np.diff(tokens.offsets).clip(1, MAX_SENTENCE_WORDS))
        position = positions(tokens.offsets)
        is_kept = position < MAX_SENTENCE_WORDS
        cells = (indptr[owners(tokens.offsets)] + position)[is_kept]
        words = np.full(indptr[-1], UNKNOWN, np.int32)
        words[cells] = self.vocabulary.find(tokens.hashes[is_kept]) + 1
        return Bags(reviews.offsets, indptr, words, np.ones(len(words), np.float32))

    def to_arrays(self) -> Arrays:
        return self.vocabulary.to_arrays()

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "SequenceFeaturiser":
        return cls(Vocabulary.from_arrays(arrays))
