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

    This is the pipeline's model `mir`, trained in one process.

    Parameters
    ----------
    attention
        How sentences are weighed: by a "softmax", by a normalised "sigmoid", or all alike ("mean").
    length_exponent
        From 0 to 1: how much more evidence a longer bag is. With 0, the weighted mean alone counts.
    normalize
        Whether to centre dense features, weigh all by IDF, and give the rows about unit length.
        The other defaults assume it.
    optimizer
        The update rule: "adagrad", "adam" or "sgd".
    learning_rate
        The length of a step. The default depends on the optimizer.
    decay
        The rate is divided by 1 + decay × finished rounds. The default depends on the optimizer.
    batch_size
        The number of bags in a minibatch.
    l2
        The penalty on the squared weights of the features that a minibatch touches.
    dropout
        The share of features hidden from each bag. The default is 0.1 if the features are mostly
        zero, as words are, and otherwise 0.
    partitions
        The number of shards that train on their own in each round, and are then averaged.
    momentum
        Nesterov momentum on the averaged step. The default grows with `partitions`, from 0.
    max_rounds
        The most passes over the bags.
    patience
        Training stops after so many rounds without a lower validation error.
    validation_share
        The share of the bags that is held out. The default depends on their number.
    random_state
        The seed, or None for a random one.

    Attributes
    ----------
    validation_curve_
        The error on the held-out bags after each round.
    best_round_
        The round that was kept, counted from 1.

    Examples
    --------
    >>> weights, ratings = SGDWeights().fit(bags, y).predict_weights(bags)  # doctest: +SKIP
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
