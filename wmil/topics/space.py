"""Give passages vectors that are near where their subjects are, at the speed of a look-up.

A term's vector is the mean of those of the passages that hold it. General words are in passages of
every subject, so their means are short and they weigh little, in any language. A passage's vector
is the normalised sum of its terms'.

The means have up to two parts. *Usage* comes from the words that share passages in this corpus.
*Meaning* comes from a sentence encoder, which can also read a passage itself to refine that part.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from wmil.core.arrays import Arrays
from wmil.topics.terms import Terms

USAGE_SIZE, MEANING_SIZE = 128, 256
USAGE_WEIGHT = 0.62  # beside 1 for the meaning
MIN_PMI = 0.3
OTHER_WEIGHT = 0.25  # of a passage that is no complaint, whose senses matter less
PAIR_WEIGHT = 0.5
WHITENING = 0.4  # 0 keeps the encoder's axes as long as they are, and 0.5 makes all alike
SLACK = 0.4  # of a typical passage's length; one weak term does not get a full-length vector


def unit_rows(matrix: np.ndarray, slack: float = 1e-9) -> np.ndarray:
    return matrix / np.sqrt(np.einsum("ij,ij->i", matrix, matrix) + slack**2)[:, None]


def membership(groups: np.ndarray, count: int, weights: np.ndarray | int = 1) -> sparse.csr_array:
    """Return the matrix that sums rows by group. A row whose group is −1 is left out."""
    rows = np.flatnonzero(groups >= 0)
    values = np.broadcast_to(weights, len(groups))[rows].astype(np.float32)
    return sparse.csr_array((values, (groups[rows], rows)), (count, len(groups)))


def _leading_components(matrix: sparse.csr_array, count: int) -> np.ndarray:
    """Return U·√S of a symmetric matrix's SVD, by the randomised method of Halko et al. (2011)."""
    shape = matrix.shape[1], min(count + 10, *matrix.shape)
    basis = matrix @ np.random.default_rng(0).standard_normal(shape, np.float32)
    for _ in range(2):
        basis = matrix @ (matrix @ np.linalg.qr(basis)[0])
    basis = np.linalg.qr(basis)[0]
    projected = matrix @ basis
    squares, rotation = np.linalg.eigh(projected.T @ projected)
    return (basis @ rotation * squares.clip(0) ** 0.25)[:, ::-1][:, :count]


def _word_vectors(held: sparse.csr_array, weights: np.ndarray) -> np.ndarray:
    """Factorise the words' positive pointwise mutual information. Specific words come out long."""
    uses = weights @ held + 1
    brevity = np.minimum(1, 10 / np.diff(held.indptr).clip(1))  # a long passage has many pairs
    together = (held.T.tocsr() @ (held * (weights * brevity).astype(np.float32)[:, None])).tocoo()
    first, second = together.row, together.col
    # A word counts as its own neighbour too, so that it lands near the words that it is used with.
    seen = np.where(first == second, 0.3, 1) * together.data
    totals = np.bincount(first, seen, len(uses)) + 1e-9
    pmi = np.log((seen + 1) / (totals[first] * totals[second] / totals.sum() + 1)).clip(0)
    strong = pmi > MIN_PMI
    values = (pmi * (uses[first] * uses[second]) ** 0.25)[strong].astype(np.float32)
    matrix = sparse.csr_array((values, (first[strong], second[strong])), together.shape)
    vectors = unit_rows(_leading_components(matrix, USAGE_SIZE))
    specificity = np.bincount(first, pmi * seen * (first != second), len(uses)) / totals
    specificity = np.minimum(specificity, np.quantile(specificity[:800], 0.8)) + 1e-3
    rarity = np.log(1 + weights.sum() / uses).clip(0, 7) * np.sqrt(uses / (uses + 8))
    vectors = unit_rows(vectors - np.average(vectors, axis=0, weights=uses))
    return (vectors * (specificity * rarity)[:, None]).astype(np.float32)


def _term_means(
    held: sparse.csr_array, vectors: np.ndarray, weights: np.ndarray, stems: int
) -> np.ndarray:
    """Make one part of the table, scaled so that a typical passage's sum has length 1."""
    vectors = unit_rows(vectors)
    vectors = unit_rows(vectors - weights @ vectors / weights.sum())
    table = held.T @ (vectors * weights[:, None]) / (weights @ held + 2)[:, None]
    table[stems:] *= PAIR_WEIGHT
    # What all passages have in common is no subject.
    common = unit_rows((weights @ held @ table)[None])
    table -= table @ common.T @ common
    lengths = np.linalg.norm(held[:5000] @ table, axis=1)
    return table / max(np.median(lengths), lengths.mean() / 2, 1e-9)


@dataclass(frozen=True)
class Space:
    """The terms' vectors, and the map from an encoder's vectors to their part for the meaning.

    Parameters
    ----------
    table
        A row per term: its meaning, and then its usage.
    centre, projection
        What is subtracted from an encoder's vector, and the matrix that it is then multiplied by.
        Without an encoder they are empty, and so is the meaning.
    """

    terms: Terms
    table: np.ndarray
    centre: np.ndarray
    projection: np.ndarray

    @classmethod
    def learn(
        cls,
        terms: Terms,
        stems: int,
        held: sparse.csr_array,
        is_complaint: np.ndarray,
        encoded: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> Self:
        """Learn the space from the terms that passages hold.

        Parameters
        ----------
        stems
            The number of terms that are words and no pairs.
        encoded
            The numbers of those passages that an encoder has read, and their vectors.
        """
        weights = np.where(is_complaint, 1, OTHER_WEIGHT).astype(np.float32)
        words = held[:, :stems]
        table = _term_means(held, words @ _word_vectors(words, weights), weights, stems)
        centre, projection = np.zeros(0, np.float32), np.zeros((0, 0), np.float32)
        if encoded:
            rows, vectors = encoded
            centre = weights[rows] @ vectors / weights[rows].sum()
            # A field's reviews vary most in their mood and in how they name the product. Shrinking
            # those axes leaves more to the matters.
            variances, axes = np.linalg.eigh(np.cov(vectors.T, aweights=weights[rows]))
            mean = variances.mean() + 1e-12
            scales = (variances + mean / 3 + variances.max() / 80) ** -WHITENING
            # A small corpus does not use every axis, and the unused would drown a description.
            axes *= scales * np.sqrt((variances.clip(0) + mean / 400) / (variances + mean / 40))
            projection = axes[:, -MEANING_SIZE:].astype(np.float32)
            meaning = _term_means(held[rows], (vectors - centre) @ projection, weights[rows], stems)
            table = np.hstack([meaning, table])
        # Rounded as it will be stored, so that a saved model finds the same mentions.
        return cls(terms, table.astype(np.float16).astype(np.float32), centre, projection)

    @property
    def meaning_size(self) -> int:
        return int(self.projection.shape[1])

    @property
    def _meaning_weight(self) -> float:
        return float((1 + USAGE_WEIGHT**2) ** -0.5)

    def embed(self, held: sparse.csr_array) -> np.ndarray:
        """Return a vector of nearly unit length for each row of `Terms.read`."""
        vectors = held @ self.table
        meaning, usage = np.hsplit(vectors, [self.meaning_size])
        parts = [(meaning, self._meaning_weight), (usage, USAGE_WEIGHT * self._meaning_weight)]
        for part, weight in parts if self.meaning_size else [(usage, 1.0)]:
            part *= (weight / np.sqrt(np.einsum("ij,ij->i", part, part) + SLACK**2))[:, None]
        return vectors

    def meaning_of(self, encoded: np.ndarray) -> np.ndarray:
        """Map an encoder's vectors to unit vectors of the part for the meaning."""
        return unit_rows((encoded - self.centre) @ self.projection)

    def refined(self, vectors: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        """Mix what the encoder made of some passages into their vectors from `embed`."""
        meaning, usage = np.hsplit(vectors, [self.meaning_size])
        mixed = unit_rows(meaning + self._meaning_weight * self.meaning_of(encoded))
        return np.hstack([self._meaning_weight * mixed, usage])

    def to_arrays(self) -> Arrays:
        return {
            "hashes": self.terms.hashes,
            "numbers": self.terms.numbers,
            "table": self.table.astype(np.float16),
            "centre": self.centre,
            "projection": self.projection,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        terms, table = Terms(arrays["hashes"], arrays["numbers"]), arrays["table"]
        return cls(terms, table.astype(np.float32), arrays["centre"], arrays["projection"])
