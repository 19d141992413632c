"""The baselines of the paper's sections 3 and 7.3, as scikit-learn estimators over bags.

They take bags and ratings as `wmil.SGDWeights` does. docs/method.md cites the paper.
"""

import warnings
from typing import Any, Literal

import numpy as np
from scipy import sparse
from sklearn.cluster import MiniBatchKMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Lasso, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVR

from wmil.core.bags import Bags
from wmil.core.ragged import group_sums, owners
from wmil.estimators.base import BagRegressor
from wmil.estimators.per_aspect import PerAspectRegressor, pooling

__all__ = ["Aggregated", "AverageRating", "Clustering", "Instance", "Prime", "TfidfRidge"]

PRIME_ROUNDS = 5


class AverageRating(BagRegressor):
    """Predicts each aspect's mean training rating, whatever the bag holds."""

    def _fit(self, bags: Bags, targets: np.ndarray) -> None:
        self.means_ = np.nanmean(targets, axis=0)

    def _predict(self, bags: Bags) -> np.ndarray:
        return np.tile(self.means_, (len(bags), 1))


class _Linear(PerAspectRegressor):
    """A linear regression on rows. Subclasses choose which rows stand for a bag."""

    def __init__(
        self,
        *,
        regressor: Literal["lasso", "svr"] = "svr",
        alpha: float | None = None,
        normalize: bool = True,
    ) -> None:
        self.regressor = regressor
        self.alpha = alpha
        self.normalize = normalize

    def _regress(self, rows: sparse.csr_array, y: np.ndarray, alpha: float) -> Any:
        # Scaled so that one range of alpha suits both, at any number of rows.
        if self.regressor == "lasso":
            # With an intercept, each sparse update would touch every row.
            model = Lasso(0.2 * alpha / len(y), fit_intercept=False, max_iter=200, tol=1e-3)
        elif self.regressor == "svr":
            model = LinearSVR(C=0.2 / alpha, epsilon=0.05, max_iter=100, tol=1e-3, random_state=0)
        else:
            raise ValueError(f"`regressor` is 'lasso' or 'svr', not {self.regressor!r}.")
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(rows, y - y.mean())  # centred, in place of a free intercept
        model.intercept_ += y.mean()
        return model

    def _predict_aspect(
        self, model: Any, rows: sparse.csr_array, offsets: np.ndarray
    ) -> np.ndarray:
        return pooling(offsets) @ model.predict(rows)


class Aggregated(_Linear):
    """Regresses the rating on the mean of a bag's sentences (Eq. 2).

    Parameters
    ----------
    regressor
        "lasso", or "svr" for linear support vector regression.
    alpha
        The penalty; a higher one gives a simpler model. By default it is chosen on a fifth of
        the bags.
    normalize
        Whether to centre dense features, weigh all by IDF, and give the rows about unit length.
        The paper does not.
    """

    def _fit_aspect(
        self, rows: sparse.csr_array, offsets: np.ndarray, y: np.ndarray, alpha: float
    ) -> Any:
        return self._regress(pooling(offsets) @ rows, y, alpha)


class Instance(_Linear):
    """Gives every sentence its bag's rating, and averages the sentences' predictions (Eq. 3).

    Parameters
    ----------
    regressor
        "lasso", or "svr" for linear support vector regression.
    alpha
        The penalty; a higher one gives a simpler model. By default it is chosen on a fifth of
        the bags.
    normalize
        Whether to centre dense features, weigh all by IDF, and give the rows about unit length.
        The paper does not.
    """

    def _fit_aspect(
        self, rows: sparse.csr_array, offsets: np.ndarray, y: np.ndarray, alpha: float
    ) -> Any:
        return self._regress(rows, y[owners(offsets)], alpha)


class Prime(_Linear):
    """Learns from only the sentence of each bag that best fits its rating (Ray and Page, 2001).

    A new bag gets the mean of its sentences' predictions.

    Parameters
    ----------
    regressor
        "lasso", or "svr" for linear support vector regression.
    alpha
        The penalty; a higher one gives a simpler model. By default it is chosen on a fifth of
        the bags.
    normalize
        Whether to centre dense features, weigh all by IDF, and give the rows about unit length.
        The paper does not.
    """

    def _fit_aspect(
        self, rows: sparse.csr_array, offsets: np.ndarray, y: np.ndarray, alpha: float
    ) -> Any:
        model, bag = self._regress(pooling(offsets) @ rows, y, alpha), owners(offsets)
        primes = np.zeros(0)
        for _ in range(PRIME_ROUNDS):
            nearest = np.lexsort([np.abs(model.predict(rows) - y[bag]), bag])[offsets[:-1]]
            if np.array_equal(nearest, primes):
                break
            primes, model = nearest, self._regress(rows[nearest], y, alpha)
        return model


class Clustering(PerAspectRegressor):
    """Explains the ratings by one cluster of sentences (Wagstaff, Lane and Roper, 2008).

    For each k-means cluster, a bag is the mean of its sentences weighted by their closeness to
    the cluster. The cluster whose ridge regression does best on held-out bags is kept.

    Parameters
    ----------
    clusters
        The number of k-means clusters.
    alpha
        The penalty; a higher one gives a simpler model. By default it is chosen on a fifth of
        the bags.
    normalize
        Whether to centre dense features, weigh all by IDF, and give the rows about unit length.
        The paper does not.
    """

    def __init__(
        self, *, clusters: int = 10, alpha: float | None = None, normalize: bool = True
    ) -> None:
        self.clusters = clusters
        self.alpha = alpha
        self.normalize = normalize

    def _fit(self, bags: Bags, targets: np.ndarray) -> None:
        rows, _ = self._arrays(bags)
        self.kmeans_ = MiniBatchKMeans(min(self.clusters, rows.shape[0]), random_state=0).fit(rows)
        self._spread = self.kmeans_.transform(rows).std(axis=1).mean() + 1e-9
        super()._fit(bags, targets)

    def _relevance(self, rows: sparse.csr_array, offsets: np.ndarray) -> np.ndarray:
        """Weigh each sentence for each cluster, so that a bag's weights sum to 1."""
        distances = self.kmeans_.transform(rows)
        membership = (
            np.exp((distances.min(axis=1, keepdims=True) - distances) / self._spread) + 1e-12
        )
        membership /= membership.sum(axis=1, keepdims=True)
        return membership / group_sums(membership, offsets)[owners(offsets)]

    def _fit_aspect(
        self, rows: sparse.csr_array, offsets: np.ndarray, y: np.ndarray, alpha: float
    ) -> Any:
        exemplars = [
            pooling(offsets, weights) @ rows for weights in self._relevance(rows, offsets).T
        ]
        is_held = np.arange(len(y)) % 4 == 3

        def error(cluster: int) -> float:
            ridge = Ridge(alpha).fit(exemplars[cluster][~is_held], y[~is_held])
            return float(np.sum((ridge.predict(exemplars[cluster]) - y)[is_held] ** 2))

        best = min(range(len(exemplars)), key=error)
        return best, Ridge(alpha).fit(exemplars[best], y)

    def _predict_aspect(
        self, model: Any, rows: sparse.csr_array, offsets: np.ndarray
    ) -> np.ndarray:
        cluster, ridge = model
        return ridge.predict(pooling(offsets, self._relevance(rows, offsets)[:, cluster]) @ rows)


class TfidfRidge(PerAspectRegressor):
    """Ridge regression on each whole review's sublinear TF-IDF. The bags should hold counts.

    Parameters
    ----------
    alpha
        The penalty; a higher one gives a simpler model. By default it is chosen on a fifth of
        the bags.
    """

    def __init__(self, *, alpha: float | None = None) -> None:
        self.alpha = alpha

    def _pack(self, rows: sparse.csr_array, offsets: np.ndarray) -> Bags:
        are_counts = self.scaler_.is_wordlike or self.scaler_.centre is None
        return (Bags.from_matrix if are_counts else self.scaler_.transform)(rows, offsets)

    @staticmethod
    def _whole(rows: sparse.csr_array, offsets: np.ndarray) -> sparse.csr_array:
        """Add up each bag's rows, and dampen the counts with a logarithm."""
        counts = pooling(offsets, np.ones(offsets[-1])) @ rows
        is_large = counts.data > 1  # other values, which are no counts, stay as they are
        counts.data[is_large] = 1 + np.log(counts.data[is_large])
        return counts

    def _fit_aspect(
        self, rows: sparse.csr_array, offsets: np.ndarray, y: np.ndarray, alpha: float
    ) -> Any:
        return make_pipeline(TfidfTransformer(), Ridge(alpha)).fit(self._whole(rows, offsets), y)

    def _predict_aspect(
        self, model: Any, rows: sparse.csr_array, offsets: np.ndarray
    ) -> np.ndarray:
        return model.predict(self._whole(rows, offsets))
