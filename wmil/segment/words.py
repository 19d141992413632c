"""The words that segmentation looks at."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy import sparse

from wmil.core.bags import Bags
from wmil.features.words import count_rows, inverse_frequency, weigh_rows
from wmil.segment.keywords import Keywords, phrases_for
from wmil.settings import Aspect
from wmil.text.bags import TextBags
from wmil.text.tokens import tokenise
from wmil.text.vocabulary import Vocabulary

MAX_WORDS = 30_000
COMMON = 0.4  # a word in a larger share of the reviews says little about a sentence's topic


@dataclass(frozen=True)
class SentenceWords:
    """The words and the aspects' keywords that each sentence holds."""

    words: sparse.csr_array  # 1 where a sentence holds a word
    keywords: np.ndarray  # per sentence and aspect
    offsets: np.ndarray


@dataclass(frozen=True)
class WordReader:
    """Finds the corpus's single words and the aspects' keywords in sentences."""

    vocabulary: Vocabulary  # single words
    reviews: int
    keywords: Keywords

    @classmethod
    def build(cls, terms: Vocabulary, reviews: int, aspects: dict[str, Aspect]) -> "WordReader":
        words = terms.single_words(MAX_WORDS)
        groups = [phrases_for(name, aspect, words) for name, aspect in aspects.items()]
        return cls(words, reviews, Keywords(groups))

    @cached_property
    def is_topical(self) -> np.ndarray:
        return self.vocabulary.reviews < COMMON * self.reviews

    @cached_property
    def is_keyword(self) -> np.ndarray:
        phrases = pa.array([phrase for group in self.keywords.groups for phrase in group])
        return np.isin(self.vocabulary.counts["hash"].to_numpy(), tokenise(phrases).hashes)

    @cached_property
    def _weights(self) -> np.ndarray:
        return inverse_frequency(self.vocabulary.reviews, self.reviews).astype(np.float32)

    def read(self, text: TextBags) -> SentenceWords:
        tokens, width = text.tokens, len(self.vocabulary)
        counts, indices, indptr = count_rows(
            self.vocabulary.find(tokens.hashes), tokens.offsets, width
        )
        words = Bags(text.offsets, indptr, indices, np.ones_like(counts)).matrix(width)
        return SentenceWords(words, self.keywords.hits(tokens), text.offsets)

    def weighted(self, words: sparse.csr_array) -> sparse.csr_array:
        """Weigh the words by IDF, and scale each row to unit length."""
        rows = words.copy()
        weigh_rows(rows.data, rows.indices, rows.indptr.astype(np.int64), self._weights, 0.0)
        return rows
