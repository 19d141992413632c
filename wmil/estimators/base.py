"""What all estimators over bags share: checking, scaling, and the shape of their results."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from wmil.core.bags import Bags
from wmil.estimators.bag_input import as_targets, stack_bags
from wmil.estimators.scaling import Scaler


class BagRegressor(RegressorMixin, BaseEstimator):
    """The base of the estimators, which see packed bags and targets from 0 to 1."""

    normalize = False

    def _fit(self, bags: Bags, targets: np.ndarray) -> None:
        raise NotImplementedError

    def _predict(self, bags: Bags) -> np.ndarray:
        raise NotImplementedError

    def _pack(self, rows: sparse.csr_array, offsets: np.ndarray) -> Bags:
        return (self.scaler_.transform if self.normalize else Bags.from_matrix)(rows, offsets)

    def _unseen(self, bags: Sequence[Any]) -> Bags:
        check_is_fitted(self)
        return self._pack(*stack_bags(bags, self.n_features_in_))

    def _shaped(self, values: np.ndarray) -> np.ndarray:
        return values[:, 0] if self._is_flat else values

    def _ratings(self, predicted: np.ndarray) -> np.ndarray:
        return self._shaped(self._low + self._span * predicted.clip(0, 1))

    def fit(self, bags: Sequence[Any], y: ArrayLike) -> Self:
        """Learn to predict the ratings from the bags.

        Parameters
        ----------
        bags
            A list of sparse or dense matrices, one for each review, with a row for each sentence.
        y
            The ratings, in any scale: a row for each bag, a column for each aspect, and NaN where
            not rated. A single aspect may be a flat list.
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
        """Predict ratings, in the shape and within the range of the `y` that was fitted.

        Parameters
        ----------
        bags
            A list of sparse or dense matrices, one for each review, with a row for each sentence.
        """
        return self._ratings(self._predict(self._unseen(bags)))

    def score(self, bags: Sequence[Any], y: ArrayLike) -> float:
        """Return R² over each aspect's rated cells, averaged over the aspects.

        Parameters
        ----------
        bags
            A list of sparse or dense matrices, one for each review, with a row for each sentence.
        y
            Their true ratings, as in `fit`.
        """
        ratings, predicted = as_targets(y, len(bags)), self.predict(bags).reshape(len(bags), -1)
        pairs = zip(ratings.T, predicted.T, ~np.isnan(ratings.T), strict=True)
        return float(np.mean([r2_score(true[rated], guess[rated]) for true, guess, rated in pairs]))


class WeightsMixin:
    """Adds `predict_weights` to an estimator that knows how much each sentence weighs."""

    def predict_weights(self: Any, bags: Sequence[Any]) -> tuple[list[np.ndarray], np.ndarray]:
        """Return the saliencies and the predictions.

        The saliencies are a list, with a row for each of a bag's sentences. The rows sum to 1.

        Parameters
        ----------
        bags
            A list of sparse or dense matrices, one for each review, with a row for each sentence.
        """
        packed = self._unseen(bags)
        saliencies = np.split(self._shaped(self._saliency(packed)), packed.offsets[1:-1])
        return saliencies, self._ratings(self._predict(packed))
