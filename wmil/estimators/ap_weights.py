"""Weighted multiple-instance regression by alternating projections (Eq. 6 and 7)."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from wmil.core.bags import Bags
from wmil.core.jit import compiled
from wmil.core.ragged import group_sums, owners
from wmil.estimators.base import WeightsMixin
from wmil.estimators.per_aspect import PerAspectRegressor, pooling


@compiled
def _onto_simplex(point: np.ndarray) -> np.ndarray:
    descending = -np.sort(-point)
    shifts = (np.cumsum(descending) - 1) / np.arange(1, len(point) + 1)
    return np.maximum(point - shifts.max(), 0)


@compiled
def best_weights(
    opinions: np.ndarray, offsets: np.ndarray, y: np.ndarray, penalty: float
) -> np.ndarray:
    """Find each bag's ψ on the simplex that minimises (y − s·ψ)² + penalty · n‖ψ‖².

    At the optimum ψ is the projection of r·s / (penalty · n), with the residual r = y − s·ψ. The
    residual that this gives falls as r rises, so bisection finds r.
    """
    weights = np.empty_like(opinions)
    for bag in range(len(y)):
        own = opinions[offsets[bag] : offsets[bag + 1]]
        low, high = y[bag] - own.max(), y[bag] - own.min()
        for _ in range(30):
            residual = (low + high) / 2
            found = _onto_simplex(residual * own / (penalty * len(own)))
            if y[bag] - np.sum(own * found) > residual:
                low = residual
            else:
                high = residual
        weights[offsets[bag] : offsets[bag + 1]] = found
    return weights


class _Fitted(NamedTuple):
    opinion: Ridge  # f2
    relevance: Ridge  # f3
    iterations: int


class APWeights(WeightsMixin, PerAspectRegressor):
    """Learns ratings and sentence weights by alternating projections, for a few thousand bags.

    It alternates between the weights ψ of each training bag's sentences and a ridge regression
    on the weighted bags. A second regression then learns to predict ψ for unseen bags.
    `SGDWeights` scales further. The penalties are for ratings scaled from 0 to 1.

    Parameters
    ----------
    alpha
        The ridge penalty ε₂ on the ratings' regression. By default it is chosen on held-out bags.
    weight_penalty
        The penalty ε₁ on uneven weights within a bag.
    relevance_alpha
        The ridge penalty ε₃ on the regression that predicts the weights.
    normalize
        Whether to centre dense features, weigh all by IDF, and give the rows about unit length.
        The other defaults assume it.
    max_iter
        The most alternations.
    tol
        It stops when an alternation lowers the training error by a smaller share than this.

    Examples
    --------
    >>> weights, ratings = APWeights().fit(bags, y).predict_weights(bags)  # doctest: +SKIP
    """

    def __init__(
        self,
        *,
        alpha: float | None = None,
        weight_penalty: float = 1.0,
        relevance_alpha: float = 3.0,
        normalize: bool = True,
        max_iter: int = 20,
        tol: float = 0.01,
    ) -> None:
        self.alpha = alpha
        self.weight_penalty = weight_penalty
        self.relevance_alpha = relevance_alpha
        self.normalize = normalize
        self.max_iter = max_iter
        self.tol = tol

    def _fit_aspect(
        self, rows: sparse.csr_array, offsets: np.ndarray, y: np.ndarray, alpha: float
    ) -> _Fitted:
        if self.weight_penalty <= 0 or self.max_iter < 1:
            raise ValueError("`weight_penalty` and `max_iter` must be positive.")
        sizes = np.diff(offsets)[owners(offsets)]
        weights, error, iterations = 1 / sizes, np.inf, 0
        while iterations < self.max_iter:
            iterations += 1
            opinion = Ridge(alpha).fit(pooling(offsets, weights) @ rows, y)
            opinions = opinion.predict(rows)
            weights = best_weights(opinions, offsets, y, float(self.weight_penalty))
            previous, error = error, np.mean((group_sums(weights * opinions, offsets) - y) ** 2)
            if error >= previous * (1 - self.tol):
                break
        # Against an even share, or f3 would mostly learn which words occur in short reviews.
        return _Fitted(opinion, Ridge(self.relevance_alpha).fit(rows, weights * sizes), iterations)

    @staticmethod
    def _weights(model: _Fitted, rows: sparse.csr_array, offsets: np.ndarray) -> np.ndarray:
        weights = model.relevance.predict(rows).clip(1e-6)
        return weights / group_sums(weights, offsets)[owners(offsets)]

    def _predict_aspect(
        self, model: _Fitted, rows: sparse.csr_array, offsets: np.ndarray
    ) -> np.ndarray:
        return group_sums(
            self._weights(model, rows, offsets) * model.opinion.predict(rows), offsets
        )

    def _saliency(self, bags: Bags) -> np.ndarray:
        arrays = self._arrays(bags)
        return np.column_stack([self._weights(model, *arrays) for model in self.models_])
