"""Bring features of any offset and unit to the size that the estimators' defaults assume."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from wmil.core.bags import Bags
from wmil.features.words import LENGTH_SLACK, inverse_frequency, weigh_rows

WORDLIKE_DENSITY = 0.05
# A column is centred if it is not zero in this share of the rows. Centring fills in its zeros.
CENTRED_ABOVE, CENTRED_AMONG_WORDS_ABOVE = 0.2, 0.9


@dataclass(frozen=True)
class Scaler:
    """Centres the dense columns, weighs all by IDF, and gives the rows about unit length.

    Where the features are mostly zero, as words are, each row is scaled on its own. Otherwise each
    column is, since a row's length may carry meaning.
    """

    weights: np.ndarray
    is_wordlike: bool
    centre: np.ndarray | None = None  # per column; None if no column is dense

    @classmethod
    def fit(cls, rows: sparse.csr_array) -> "Scaler":
        height, width = rows.shape
        counts = np.bincount(rows.indices, minlength=width)
        is_wordlike = rows.nnz < WORDLIKE_DENSITY * height * width
        is_dense = counts > height * (CENTRED_AMONG_WORDS_ABOVE if is_wordlike else CENTRED_ABOVE)
        centre = rows.mean(axis=0) * is_dense
        scaler = cls(np.ones(width), is_wordlike, centre if is_dense.any() else None)
        rows, counts = scaler._centred(rows), np.where(is_dense, height, counts)

        units = np.sqrt(np.bincount(rows.indices, rows.data**2, rows.shape[1]) / counts.clip(1))
        if is_wordlike and counts[~is_dense].any():  # words share a unit
            units[~is_dense] = np.sqrt(np.average(units**2, weights=counts * ~is_dense))
        # Of a constant column, centring leaves only rounding errors.
        units[units <= 1e-12 * np.abs(centre)] = np.inf
        weights = inverse_frequency(counts, height) / units
        squares = np.sum(np.square(rows.data * weights[rows.indices]))
        typical = np.sqrt(squares / max(rows.nnz if is_wordlike else height, 1))
        return replace(scaler, weights=weights / (typical or 1))

    def _centred(self, rows: sparse.csr_array) -> sparse.csr_array:
        if self.centre is None:
            return rows
        ones = sparse.csr_array(np.ones((rows.shape[0], 1)))
        return rows - ones @ sparse.csr_array(self.centre[None])

    def transform(self, rows: sparse.csr_array, offsets: np.ndarray) -> Bags:
        rows = self._centred(rows).copy()
        rows.data *= self.weights[rows.indices]
        bags = Bags.from_matrix(rows, offsets)
        if self.is_wordlike:
            unweighted = np.ones(len(self.weights), np.float32)
            weigh_rows(bags.values, bags.indices, bags.indptr, unweighted, LENGTH_SLACK)
        return bags
