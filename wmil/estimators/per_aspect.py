"""Estimators that fit each aspect on its own, with a penalty that they can choose themselves."""

from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from wmil.core.bags import Bags
from wmil.core.ragged import owners
from wmil.estimators.base import BagRegressor


def pooling(offsets: np.ndarray, weights: np.ndarray | None = None) -> sparse.csr_array:
    """Make the matrix that takes sentences to each bag's weighted sum, by default its mean."""
    weights = 1 / np.diff(offsets)[owners(offsets)] if weights is None else weights
    return sparse.csr_array(
        (weights, np.arange(offsets[-1], dtype=np.int32), offsets.astype(np.int32))
    )


class PerAspectRegressor(BagRegressor):
    """Fits one model per aspect. If `alpha` is unset, it is chosen on held-out bags."""

    alpha: float | None
    _alphas: ClassVar[tuple[float, ...]] = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)

    def _fit_aspect(
        self, rows: sparse.csr_array, offsets: np.ndarray, y: np.ndarray, alpha: float
    ) -> Any:
        raise NotImplementedError

    def _predict_aspect(
        self, model: Any, rows: sparse.csr_array, offsets: np.ndarray
    ) -> np.ndarray:
        raise NotImplementedError

    def _arrays(self, bags: Bags) -> tuple[sparse.csr_array, np.ndarray]:
        return bags.matrix(self.n_features_in_).astype(np.float64), bags.offsets

    def _choose_alpha(self, bags: Bags, y: np.ndarray) -> float:
        """Try ever weaker penalties until the error rises, since weak ones are slow to fit."""
        rated = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(y)))
        held, known = np.split(rated, [len(rated) // 5])
        if not len(held):
            return 1.0
        train, test = (self._arrays(bags.take(part)) for part in (known, held))
        errors: dict[float, float] = {}
        for alpha in reversed(self._alphas):
            predicted = self._predict_aspect(self._fit_aspect(*train, y[known], alpha), *test)
            errors[alpha] = np.mean((predicted.clip(0, 1) - y[held]) ** 2)
            if errors[alpha] > 1.01 * min(errors.values()):
                break
        return min(errors, key=lambda alpha: errors[alpha])

    def _fit(self, bags: Bags, targets: np.ndarray) -> None:
        is_rated = ~np.isnan(targets)
        fullest = targets[:, is_rated.sum(axis=0).argmax()]
        self.alpha_ = self._choose_alpha(bags, fullest) if self.alpha is None else self.alpha
        self.models_ = [
            self._fit_aspect(*self._arrays(bags.take(np.flatnonzero(rated))), y[rated], self.alpha_)
            for y, rated in zip(targets.T, is_rated.T, strict=True)
        ]

    def _predict(self, bags: Bags) -> np.ndarray:
        arrays = self._arrays(bags)
        return np.column_stack([self._predict_aspect(model, *arrays) for model in self.models_])
