"""The words and pairs of words that topics are told by. A word's forms share one *term*."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from wmil.features.words import count_rows
from wmil.text.bags import TextBags
from wmil.text.hashing import HashIndex
from wmil.text.tokens import Tokens
from wmil.text.vocabulary import commonest, count_terms

MAX_STEMS, MAX_PAIRS = 7000, 9000
MIN_STEM_REVIEWS, MIN_PAIR_REVIEWS = 3, 5
STEM_LETTERS = 6  # words that share so many first letters are one term, in any language


def indicators(numbers: np.ndarray, offsets: np.ndarray, width: int) -> sparse.csr_array:
    """Return a row per group of numbers, with 1 in the column of each that is not −1."""
    counts, columns, indptr = count_rows(numbers.astype(np.int32), offsets, width)
    cells = np.ones_like(counts), columns, indptr.astype(np.int32)
    return sparse.csr_array(cells, (len(offsets) - 1, width))


@dataclass(frozen=True)
class Terms:
    """Words and pairs by their hashes, each with the number of its term. Pairs come last."""

    hashes: np.ndarray
    numbers: np.ndarray

    @cached_property
    def count(self) -> int:
        return int(self.numbers.max(initial=-1)) + 1

    @cached_property
    def index(self) -> HashIndex:
        return HashIndex(self.hashes)

    def read(self, tokens: Tokens) -> sparse.csr_array:
        """Return a row per passage, with 1 for each term that it holds."""
        hashes, offsets = tokens.terms(2)
        return indicators(np.append(self.numbers, -1)[self.index.find(hashes)], offsets, self.count)


def choose_terms(text: TextBags, names: set[str]) -> tuple[Terms, int]:
    """Choose the commonest terms that are no `names`. Also return how many of them are stems."""
    counts = commonest(count_terms(text.tokens, text.offsets, ngrams=2), 1, 2**62)
    is_word = pc.field("word").is_valid()
    words = counts.filter(is_word & ~pc.field("word").isin(pa.array(names, pa.string())))
    plain = pc.replace_substring_regex(words["word"].combine_chunks(), "['’]", "")
    stems = pc.utf8_slice_codeunits(plain, 0, STEM_LETTERS).dictionary_encode().indices.to_numpy()
    uses = np.bincount(stems, words["reviews"].to_numpy())
    kept = np.argsort(-uses, kind="stable")[: min(MAX_STEMS, np.sum(uses >= MIN_STEM_REVIEWS))]
    number_of = np.full(len(uses), -1)
    number_of[kept] = np.arange(len(kept))
    is_kept = number_of[stems] >= 0
    pairs = counts.filter(~is_word & (pc.field("reviews") >= MIN_PAIR_REVIEWS))[:MAX_PAIRS]
    hashes = np.r_[words["hash"].to_numpy()[is_kept], pairs["hash"].to_numpy()]
    numbers = np.r_[number_of[stems][is_kept], len(kept) + np.arange(len(pairs))]
    return Terms(hashes, numbers), len(kept)
