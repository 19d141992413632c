"""Weighted multiple-instance regression by minibatch SGD, as a scikit-learn estimator."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from wmil import training
from wmil.averaging import Corpus
from wmil.bags import Bags, Block
from wmil.estimators.bag_input import as_targets, stack_bags
from wmil.features import LENGTH_SLACK, inverse_frequency, weigh_rows
from wmil.mir.trainer import MirTrainer
from wmil.pooling import Pooled
from wmil.settings import Attention, ModelSettings, Optimizer, TrainSettings

BLOCK_BAGS = 10_000
WORDLIKE_DENSITY = 0.05


class SGDWeights(RegressorMixin, BaseEstimator):
    """Predicts each bag's ratings, and how much each of its sentences weighs in them.

    A bag is a sparse or dense matrix with one row per sentence. `y` has one column per aspect,
    in any scale, and NaN where not rated. Predictions stay within the range of `y`.

    The parameters are the `[model]` and `[train]` settings of the same names, with
    `random_state` for `seed`. `normalize` weighs the features by inverse document frequency and
    brings the rows to about unit length, which the default learning rate assumes.

    Features that are mostly zero, as words are, get each row scaled on its own, and dropout.
    Denser ones are all scaled alike and get no dropout, since each one may matter.

    After fitting, `validation_curve_` has the error after each round and `best_round_` the round
    that was kept.
    """

    def __init__(
        self,
        *,
        attention: Attention = "softmax",
        length_exponent: float = 0.3,
        normalize: bool = True,
        optimizer: Optimizer = "adagrad",
        learning_rate: float | None = None,
        decay: float | None = None,
        batch_size: int = 32,
        l2: float = 0.0,
        dropout: float | None = None,
        partitions: int = 1,
        momentum: float | None = None,
        max_rounds: int = 40,
        patience: int = 2,
        validation_share: float | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.attention = attention
        self.length_exponent = length_exponent
        self.normalize = normalize
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.decay = decay
        self.batch_size = batch_size
        self.l2 = l2
        self.dropout = dropout
        self.partitions = partitions
        self.momentum = momentum
        self.max_rounds = max_rounds
        self.patience = patience
        self.validation_share = validation_share
        self.random_state = random_state

    def _settings(self) -> tuple[ModelSettings, TrainSettings]:
        given = self.get_params()
        given["seed"] = np.random.randint(2**31) if self.random_state is None else self.random_state
        if self.dropout is None:
            given["dropout"] = TrainSettings().dropout if self._is_wordlike else 0.0
        return (
            ModelSettings(**{k: v for k, v in given.items() if k in ModelSettings.model_fields}),
            TrainSettings(**{k: v for k, v in given.items() if k in TrainSettings.model_fields}),
        )

    def _learn_weights(self, rows: sparse.csr_array) -> None:
        """So that the value one typically meets is 1, whatever the features' unit."""
        holders = np.bincount(rows.indices, minlength=rows.shape[1])
        weights = inverse_frequency(holders, rows.shape[0]).astype(np.float32)
        typical = np.sqrt(np.mean(np.square(rows.data * weights[rows.indices]))) if rows.nnz else 1
        if not self._is_wordlike:  # and a typical row has length 1
            typical *= np.sqrt(rows.nnz / rows.shape[0])
        self.feature_weights_ = weights / np.float32(typical or 1)

    def _pack(self, rows: sparse.csr_array, offsets: np.ndarray) -> Bags:
        bags = Bags.from_matrix(rows, offsets)
        if self.normalize and self._is_wordlike:
            weigh_rows(bags.values, bags.indices, bags.indptr, self.feature_weights_, LENGTH_SLACK)
        elif self.normalize:
            bags.values[:] *= self.feature_weights_[bags.indices]
        return bags

    def fit(self, bags: Sequence[Any], y: ArrayLike) -> Self:
        rows, offsets = stack_bags(bags)
        self._is_wordlike = rows.nnz < WORDLIKE_DENSITY * rows.shape[0] * rows.shape[1]
        model, settings = self._settings()
        ratings = as_targets(y, len(bags))
        self.n_features_in_, self._is_flat = rows.shape[1], np.ndim(y) == 1
        self._low = np.nanmin(ratings, axis=0)
        self._span = np.nanmax(ratings, axis=0) - self._low
        targets = (ratings - self._low) / np.where(self._span, self._span, 1)
        self._learn_weights(rows)
        data = Block(self._pack(rows, offsets), targets.astype(np.float32))

        rated = np.flatnonzero(~np.isnan(targets).all(axis=1))
        if len(rated) < 2:
            raise ValueError("Fitting needs at least two rated bags.")
        held = max(1, round(settings.validation_share_for(len(rated)) * len(rated)))
        validation, train = np.split(
            np.random.default_rng(settings.seed).permutation(rated), [held]
        )
        shards = [
            [data.take(block) for block in np.array_split(shard, -(-len(shard) // BLOCK_BAGS))]
            for shard in np.array_split(train, min(self.partitions, len(train)))
        ]
        means = tuple(np.nanmean(targets, axis=0).tolist())
        corpus = Corpus(len(train), len(shards), means, (False,) * len(means))
        self.scorer_, history = training.fit(
            MirTrainer(model, settings, self.n_features_in_, corpus),
            settings,
            [[partial(_itself, block) for block in shard] for shard in shards],
            data.take(validation),
            float(np.nanvar(targets, axis=0).mean()),
        )
        self.validation_curve_ = [errors.mse for errors in history.rounds]
        self.best_round_ = history.best_round
        return self

    def _pool(self, bags: Sequence[Any]) -> tuple[Pooled, np.ndarray]:
        check_is_fitted(self, "scorer_")
        packed = self._pack(*stack_bags(bags, self.n_features_in_))
        return self.scorer_.head.pool(self.scorer_.score(packed), packed.offsets), packed.offsets

    def _shaped(self, values: np.ndarray) -> np.ndarray:
        return values[:, 0] if self._is_flat else values

    def predict(self, bags: Sequence[Any]) -> np.ndarray:
        """Shaped like `y`."""
        return self.predict_weights(bags)[1]

    def predict_weights(self, bags: Sequence[Any]) -> tuple[list[np.ndarray], np.ndarray]:
        """(saliencies, predictions). A bag's saliencies have a row per sentence and sum to 1."""
        pooled, offsets = self._pool(bags)
        saliencies = np.split(self._shaped(pooled.saliency), offsets[1:-1])
        return saliencies, self._shaped(self._low + self._span * pooled.predicted)

    def score(self, bags: Sequence[Any], y: ArrayLike) -> float:
        """R², over the rated cells of each aspect, averaged over the aspects."""
        ratings, predicted = as_targets(y, len(bags)), self.predict(bags).reshape(len(bags), -1)
        pairs = zip(ratings.T, predicted.T, ~np.isnan(ratings.T), strict=True)
        return float(np.mean([r2_score(true[rated], guess[rated]) for true, guess, rated in pairs]))


def _itself(block: Block) -> Block:
    return block
