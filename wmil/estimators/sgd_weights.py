"""Weighted multiple-instance regression by minibatch SGD, as a scikit-learn estimator."""

from functools import partial

import numpy as np

from wmil.core.bags import Bags, Block
from wmil.core.pooling import Pooled
from wmil.estimators.base import BagRegressor, WeightsMixin
from wmil.models.mir.trainer import MirTrainer
from wmil.settings import Attention, ModelSettings, Optimizer, TrainSettings
from wmil.training import in_process


class SGDWeights(WeightsMixin, BagRegressor):
    """Predicts each bag's ratings, and how much each of its sentences weighs in them.

    The parameters are the `[model]` and `[train]` settings of the same names, with
    `random_state` for `seed`. `normalize` brings the rows to about unit length, with IDF weights.
    By default there is `dropout` only for features that are mostly zero, as words are.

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

    def _fit(self, bags: Bags, targets: np.ndarray) -> None:
        given = self.get_params()
        given["seed"] = np.random.randint(2**31) if self.random_state is None else self.random_state
        if self.dropout is None and not self.scaler_.is_wordlike:
            given["dropout"] = 0.0
        model = ModelSettings(**{k: v for k, v in given.items() if k in ModelSettings.model_fields})
        settings = TrainSettings(
            **{k: v for k, v in given.items() if k in TrainSettings.model_fields}
        )
        self.scorer_, history = in_process.split_and_fit(
            partial(MirTrainer, model, settings, self.n_features_in_),
            settings,
            Block(bags, targets.astype(np.float32)),
            is_label=(False,) * targets.shape[1],
        )
        self.validation_curve_ = [errors.mse for errors in history.rounds]
        self.best_round_ = history.best_round

    def _pool(self, bags: Bags) -> Pooled:
        return self.scorer_.head.pool(self.scorer_.score(bags), bags.offsets)

    def _predict(self, bags: Bags) -> np.ndarray:
        return self._pool(bags).predicted

    def _saliency(self, bags: Bags) -> np.ndarray:
        return self._pool(bags).saliency
