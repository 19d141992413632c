"""Sentences as sparse rows of words and word pairs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wmil.core.arrays import Arrays
from wmil.core.bags import Bags
from wmil.core.jit import compiled
from wmil.settings import FeatureSettings
from wmil.text.bags import TextBags
from wmil.text.vocabulary import Vocabulary

PAIR_WEIGHT = 0.7  # pairs are as many as words and mostly repeat them
LENGTH_SLACK = 3.0  # in squared term weights: one known word does not get a full-length row


def count_rows(
    terms: np.ndarray, offsets: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Count each group's term numbers, skipping -1, into CSR arrays: counts, indices, indptr."""
    counts, indices = np.empty(len(terms), np.float32), np.empty(len(terms), np.int32)
    indptr = _count(terms, offsets, width, counts, indices)
    return counts[: indptr[-1]], indices[: indptr[-1]], indptr


@compiled
def _count(
    terms: np.ndarray, offsets: np.ndarray, width: int, counts: np.ndarray, indices: np.ndarray
) -> np.ndarray:
    indptr = np.zeros(len(offsets), np.int64)
    latest_cell = np.full(width, -1, np.int32)
    cells = 0
    for row in range(len(offsets) - 1):
        for term in terms[offsets[row] : offsets[row + 1]]:
            if term < 0:
                continue
            if latest_cell[term] >= indptr[row]:
                counts[latest_cell[term]] += 1
            else:
                latest_cell[term], indices[cells], counts[cells] = cells, term, 1
                cells += 1
        indptr[row + 1] = cells
    return indptr


@compiled
def weigh_rows(
    values: np.ndarray, indices: np.ndarray, indptr: np.ndarray, weights: np.ndarray, slack: float
) -> None:
    """Weigh and normalise each row in place: x ← w·x / √(‖w·x‖² + slack)."""
    for row in range(len(indptr) - 1):
        squared = slack
        for cell in range(indptr[row], indptr[row + 1]):
            values[cell] *= weights[indices[cell]]
            squared += values[cell] ** 2
        if squared > 0:
            scale = np.float32(1 / np.sqrt(squared))
            for cell in range(indptr[row], indptr[row + 1]):
                values[cell] *= scale


def inverse_frequency(holders: np.ndarray, total: int) -> np.ndarray:
    return np.log((1 + total) / (1 + holders)) + 1


def to_unit_mean_square(weights: np.ndarray, holders: np.ndarray) -> np.ndarray:
    """Scale term weights so that the term one typically meets has weight 1."""
    mean_square = np.average(weights**2, weights=holders) if holders.any() else 1.0
    return (weights / np.sqrt(mean_square)).astype(np.float32)


@dataclass(frozen=True)
class WordFeaturiser:
    settings: FeatureSettings
    vocabulary: Vocabulary
    reviews: int  # in the corpus that the vocabulary was counted on

    @property
    def width(self) -> int:
        return len(self.vocabulary)

    @cached_property
    def _term_weights(self) -> np.ndarray:
        holders = self.vocabulary.reviews
        weights = np.where(self.vocabulary.words.is_null().to_numpy(False), PAIR_WEIGHT, 1.0)
        if self.settings.weighting == "tfidf":
            weights *= inverse_frequency(holders, self.reviews)
        return to_unit_mean_square(weights, holders)

    def transform(self, reviews: TextBags) -> Bags:
        hashes, offsets = reviews.tokens.terms(self.settings.ngrams)
        values, indices, indptr = count_rows(self.vocabulary.find(hashes), offsets, self.width)
        if self.settings.weighting == "binary":
            values[:] = 1
        elif self.settings.weighting == "tfidf":
            values = np.add(np.log(values, out=values), 1, out=values)
        weigh_rows(values, indices, indptr, self._term_weights, LENGTH_SLACK)
        return Bags(reviews.offsets, indptr, indices, values)

    def to_arrays(self) -> Arrays:
        return {**self.vocabulary.to_arrays(), "corpus_reviews": np.array(self.reviews)}

    @classmethod
    def from_arrays(cls, settings: FeatureSettings, arrays: Arrays) -> "WordFeaturiser":
        return cls(settings, Vocabulary.from_arrays(arrays), int(arrays["corpus_reviews"]))
