"""Count terms in pieces of a corpus, merge the counts, and keep the commonest terms.

Counts are Arrow tables of `hash`, `reviews` (how many hold the term) and `word`, which is null
for a pair of words.
"""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.core.jit import compiled
from wmil.core.ragged import contiguous
from wmil.text.hashing import HashIndex, empty_index, find_slot, look_ahead
from wmil.text.tokens import Tokens

COUNTS = pa.schema([("hash", pa.uint64()), ("reviews", pa.int64()), ("word", pa.string())])


@compiled
def _count_groups(
    hashes: np.ndarray, offsets: np.ndarray, index: np.ndarray, seen: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Find where each distinct hash first occurs, and count the groups that hold it.

    A row of `seen` holds a hash's first position, its groups, and the latest of them.
    """
    distinct = 0
    for group in range(len(offsets) - 1):
        for at in range(offsets[group], offsets[group + 1]):
            look_ahead(index, hashes, at)
            slot = find_slot(index, hashes[at])
            if index[slot, 1] == 0:
                seen[distinct] = at, 0, -1
                distinct += 1
                index[slot, 0], index[slot, 1] = hashes[at], distinct
            term = np.int64(index[slot, 1]) - 1
            seen[term, 1] += seen[term, 2] != group
            seen[term, 2] = group
    return seen[:distinct, 0].astype(np.int64), seen[:distinct, 1].astype(np.int64)


def count_terms(tokens: Tokens, review_offsets: np.ndarray, ngrams: int) -> pa.Table:
    terms, offsets = tokens.terms(ngrams)
    # Never full, since it has more rows than there are terms; and most terms are repeats.
    index, seen = empty_index(len(terms) // 2 + 1), np.empty((len(terms), 3), np.int32)
    first, reviews = _count_groups(terms, offsets[review_offsets], index, seen)
    hashes = terms[first]
    # A sentence's terms alternate word, pair, word, so the position tells which one a term is.
    sentence = np.searchsorted(offsets, first, side="right") - 1
    word, is_pair = np.divmod(first - offsets[sentence], ngrams)
    words = tokens.spell((tokens.offsets[sentence] + word)[is_pair == 0])
    rank = pa.array(np.cumsum(is_pair == 0) - 1, mask=is_pair == 1)
    return pa.table([hashes, reviews, words.take(rank)], schema=COUNTS)


def merge_counts(pieces: Iterable[pa.Table]) -> pa.Table:
    """Add up several tables of counts. A word keeps the first spelling that is found for it."""
    counts = pa.concat_tables([COUNTS.empty_table(), *pieces])
    terms = counts["hash"].combine_chunks().dictionary_encode().indices.to_numpy()
    first = np.flatnonzero(np.diff(np.maximum.accumulate(terms), prepend=-1))  # numbered as met
    reviews = np.bincount(terms, counts["reviews"].to_numpy()).astype(np.int64)
    return counts.take(first).set_column(1, COUNTS.field("reviews"), [reviews])


def commonest(counts: pa.Table, min_reviews: int, limit: int) -> pa.Table:
    """Keep the commonest terms, in that order, so that a model's busiest rows lie together."""
    frequent = counts.filter(pc.field("reviews") >= min_reviews)
    return frequent.sort_by([("reviews", "descending"), ("hash", "ascending")]).slice(0, limit)


class Vocabulary:
    """The words and word pairs that a model knows, each with a number."""

    def __init__(self, counts: pa.Table) -> None:
        self.counts = counts

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def reviews(self) -> np.ndarray:
        return self.counts["reviews"].to_numpy()

    @property
    def words(self) -> pa.Array:
        return contiguous(self.counts["word"])

    def single_words(self, limit: int) -> "Vocabulary":
        """Return a vocabulary of the commonest words, without any pairs."""
        return Vocabulary(self.counts.filter(self.words.is_valid()).slice(0, limit))

    @cached_property
    def _index(self) -> HashIndex:
        return HashIndex(self.counts["hash"].to_numpy())

    def find(self, hashes: np.ndarray) -> np.ndarray:
        """Return the number of the term that has each hash, or -1 for an unknown term."""
        return self._index.find(hashes)

    def to_arrays(self) -> dict[str, np.ndarray]:
        spelled = "\n".join(self.words.fill_null("").to_pylist()).encode()
        return {
            "hashes": self.counts["hash"].to_numpy(),
            "reviews": self.reviews,
            "words": np.frombuffer(spelled, np.uint8),
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Vocabulary":
        lines = pc.split_pattern(pa.array([arrays["words"].tobytes().decode()]), "\n").flatten()
        words = pc.if_else(pc.equal(lines, ""), None, lines)[: len(arrays["hashes"])]
        return cls(pa.table([arrays["hashes"], arrays["reviews"], words], schema=COUNTS))
