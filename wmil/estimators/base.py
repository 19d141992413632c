"""What all estimators over bags share: checking, scaling, and the shape of their results."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from wmil.core.bags import Bags
from wmil.estimators.bag_input import as_targets, stack_bags
from wmil.features.words import LENGTH_SLACK, inverse_frequency, weigh_rows

WORDLIKE_DENSITY = 0.05


@dataclass(frozen=True)
class Scaler:
    """Brings rows to about unit length, whatever the features' unit, which the defaults assume.

    Features that are mostly zero, as words are, get IDF weights and each row is scaled on its
    own. Denser ones are all scaled alike, since a row's length may carry meaning.
    """

    weights: np.ndarray
    is_wordlike: bool

    @classmethod
    def fit(cls, rows: sparse.csr_array) -> "Scaler":
        is_wordlike = rows.nnz < WORDLIKE_DENSITY * rows.shape[0] * rows.shape[1]
        weights = inverse_frequency(
            np.bincount(rows.indices, minlength=rows.shape[1]), rows.shape[0]
        )
        squares = np.sum(np.square(rows.data * weights[rows.indices]))
        typical = np.sqrt(squares / max(rows.nnz if is_wordlike else rows.shape[0], 1))
        return cls((weights / (typical or 1)).astype(np.float32), is_wordlike)

    def apply(self, bags: Bags) -> None:
        if self.is_wordlike:
            weigh_rows(bags.values, bags.indices, bags.indptr, self.weights, LENGTH_SLACK)
        else:
            bags.values[:] *= self.weights[bags.indices]


class BagRegressor(RegressorMixin, BaseEstimator):
    """Subclasses work on packed bags, and on targets from 0 to 1 with a column per aspect."""

    normalize = False

    def _fit(self, bags: Bags, targets: np.ndarray) -> None:
        raise NotImplementedError

    def _predict(self, bags: Bags) -> np.ndarray:
        raise NotImplementedError

    def _pack(self, rows: sparse.csr_array, offsets: np.ndarray) -> Bags:
        bags = Bags.from_matrix(rows, offsets)
        if self.normalize:
            self.scaler_.apply(bags)
        return bags

    def _unseen(self, bags: Sequence[Any]) -> Bags:
        check_is_fitted(self)
        return self._pack(*stack_bags(bags, self.n_features_in_))

    def _shaped(self, values: np.ndarray) -> np.ndarray:
        return values[:, 0] if self._is_flat else values

    def _ratings(self, predicted: np.ndarray) -> np.ndarray:
        return self._shaped(self._low + self._span * predicted.clip(0, 1))

    def fit(self, bags: Sequence[Any], y: ArrayLike) -> Self:
        """A bag is a sparse or dense matrix with one row per sentence.

        `y` has one column per aspect, in any scale, and NaN where not rated.
        """
        rows, offsets = stack_bags(bags)
        ratings = as_targets(y, len(bags))
        self.n_features_in_, self._is_flat = rows.shape[1], np.ndim(y) == 1
        self._low = np.nanmin(ratings, axis=0)
        self._span = np.nanmax(ratings, axis=0) - self._low
        self.scaler_ = Scaler.fit(rows)
        self._fit(
            self._pack(rows, offsets), (ratings - self._low) / np.where(self._span, self._span, 1)
        )
        return self

    def predict(self, bags: Sequence[Any]) -> np.ndarray:
        """Shaped like `y`, and within its range."""
        return self._ratings(self._predict(self._unseen(bags)))

    def score(self, bags: Sequence[Any], y: ArrayLike) -> float:
        """R², over the rated cells of each aspect, averaged over the aspects."""
        ratings, predicted = as_targets(y, len(bags)), self.predict(bags).reshape(len(bags), -1)
        pairs = zip(ratings.T, predicted.T, ~np.isnan(ratings.T), strict=True)
        return float(np.mean([r2_score(true[rated], guess[rated]) for true, guess, rated in pairs]))


class WeightsMixin:
    """For estimators that also say how much each sentence weighs."""

    def predict_weights(self: Any, bags: Sequence[Any]) -> tuple[list[np.ndarray], np.ndarray]:
        """(saliencies, predictions). A bag's saliencies have a row per sentence and sum to 1."""
        packed = self._unseen(bags)
        saliencies = np.split(self._shaped(self._saliency(packed)), packed.offsets[1:-1])
        return saliencies, self._ratings(self._predict(packed))
