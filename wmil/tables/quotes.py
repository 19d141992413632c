"""Choose the sentences to quote. The report and `wmil drivers` follow the same rules, in SQL."""

from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.core.jit import compiled
from wmil.core.ragged import contiguous
from wmil.text.hashing import hash_rows
from wmil.text.tokens import tokenise

MIN_STRENGTH = 0.35  # a weaker passage is counted but never quoted, since it often misleads
# A quote nearly repeats another when they share this much of the longer one's words.
NEAR_REPEAT = 0.6
# Outside this range of lengths, in bytes, a sentence is a fragment or a paragraph.
SHORTEST, LONGEST = 40, 250

Column: TypeAlias = pa.Array | pa.ChunkedArray


def quote_strength(
    text: Column, polarity: np.ndarray, confidence: np.ndarray | float = 1
) -> np.ndarray:
    """Return how well each sentence serves as a quote: strong, on its subject and easy to read.

    Parameters
    ----------
    text
        The sentences.
    polarity
        Their polarities, from -1 to 1. The sign makes no difference.
    confidence
        How sure it is, from 0 to 1, that each is about the aspect or topic it is quoted for.
    """
    length = pc.binary_length(text).to_numpy().clip(1)
    readability = np.minimum(1, np.minimum(length / SHORTEST, LONGEST / length)) ** 0.5
    return np.abs(polarity) * confidence * readability


def pick_quotes(
    text: Column,
    strength: np.ndarray,
    count: int,
    groups: np.ndarray | None = None,
    review_ids: Column | None = None,
) -> np.ndarray:
    """Return the positions of the strongest quotes of each group, leaving out near-repeats.

    The positions come in order of group, and within a group the strongest first. Of two equally
    strong quotes, the earlier wins.

    Parameters
    ----------
    text
        The candidate sentences.
    strength
        How good each is, usually from `quote_strength`.
    count
        The most quotes to pick for a group.
    groups
        An integer for each candidate, such as the number of its topic. By default all form one
        group.
    review_ids
        Each candidate's review. If given, a group quotes a review at most once.
    """
    groups = np.zeros(len(text), np.int64) if groups is None else groups
    reviews = np.arange(len(text), dtype=np.uint64) if review_ids is None else hash_rows(review_ids)
    order = np.lexsort([-strength, groups])
    tokens = tokenise(contiguous(text.take(order)))
    # One integer type for the groups, so that the loop is compiled once.
    ordered_groups = groups[order].astype(np.int64)
    return order[_pick(ordered_groups, reviews[order], tokens.hashes, tokens.offsets, count)]


@compiled
def _is_near_repeat(words: np.ndarray, earlier_words: np.ndarray) -> bool:
    shared = 0
    for word in words:
        for earlier in earlier_words:
            if word == earlier:
                shared += 1
                break
    return shared / max(len(words), len(earlier_words), 1) >= NEAR_REPEAT


@compiled
def _pick(
    groups: np.ndarray, reviews: np.ndarray, words: np.ndarray, offsets: np.ndarray, most: int
) -> np.ndarray:
    """Take each candidate in turn, unless its group is full or already has its review or words."""
    picked = np.empty(len(groups), np.int64)
    first = count = 0  # picked[first:count] belong to the current group
    for quote in range(len(groups)):
        if quote and groups[quote] != groups[quote - 1]:
            first = count
        is_new = count - first < most
        own = words[offsets[quote] : offsets[quote + 1]]
        for earlier in picked[first:count]:
            theirs = words[offsets[earlier] : offsets[earlier + 1]]
            is_new = is_new and reviews[earlier] != reviews[quote]
            is_new = is_new and not _is_near_repeat(own, theirs)
        picked[count] = quote
        count += is_new
    return picked[:count]
