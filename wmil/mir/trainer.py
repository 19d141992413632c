"""Runs the kernel over a shard."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from wmil import averaging
from wmil.bags import Block
from wmil.interfaces import State
from wmil.mir import kernel
from wmil.mir.scorer import MirScorer
from wmil.settings import ModelSettings, TrainSettings

ATTENTIONS = {"softmax": kernel.SOFTMAX, "sigmoid": kernel.SIGMOID, "mean": kernel.MEAN}
OPTIMIZERS = {"sgd": kernel.SGD, "adagrad": kernel.ADAGRAD, "adam": kernel.ADAM}
DEFAULT_RATE = {"sgd": 2.5, "adagrad": 2.0, "adam": 0.03}
DEFAULT_DECAY = {"sgd": 0.1, "adagrad": 0.0, "adam": 0.2}
# Attention that learns as fast as opinion fits the training reviews' noise.
ATTENTION_SLOWDOWN = 0.3
ADAGRAD_START = 0.3


def default_rate(optimizer: str, reviews: int) -> float:
    """A tiny corpus gives few steps a round, so they are longer."""
    return DEFAULT_RATE[optimizer] * (2 if reviews < 500 else 1)


@dataclass(frozen=True)
class MirTrainer:
    model: ModelSettings
    settings: TrainSettings
    width: int
    corpus: averaging.Corpus

    @property
    def _bias(self) -> np.ndarray:
        """Fixed, not learned, so that the baseline is the mean rating."""
        return logit(np.clip(self.corpus.means, 1e-4, 1 - 1e-4))

    def start(self) -> State:
        zeros = np.zeros(self.width * 2 * len(self.corpus.means), np.float32)
        extra = {
            "sgd": {},
            "adagrad": {"squares": zeros + ADAGRAD_START},
            "adam": {"squares": zeros, "means": zeros},
        }
        return {"weights": zeros, **extra[self.settings.optimizer]}

    def recipe(self, round_number: int) -> kernel.Recipe:
        settings, aspects = self.settings, len(self.corpus.means)
        decay = DEFAULT_DECAY[settings.optimizer] if settings.decay is None else settings.decay
        rate = settings.learning_rate or default_rate(settings.optimizer, self.corpus.reviews)
        rate /= 1 + decay * (round_number - 1)
        return kernel.Recipe(
            rates=tuple(np.repeat([rate, rate * ATTENTION_SLOWDOWN], aspects).astype(np.float32)),
            bias=self._bias,
            is_label=np.array(self.corpus.is_label),
            attention=ATTENTIONS[self.model.attention],
            optimizer=OPTIMIZERS[settings.optimizer],
            batch_size=settings.batch_size,
            length_exponent=float(self.model.length_exponent),
            dropout=float(settings.dropout),
            l2=float(settings.l2),
        )

    def train(
        self, state: State, blocks: Iterable[Block], round_number: int, rng: np.random.Generator
    ) -> State:
        recipe = self.recipe(round_number)
        result = {name: state[name].copy() for name in state if name != averaging.VELOCITY}
        weights, squares, means = (
            result.get(name, np.zeros(0, np.float32)).reshape(-1, len(recipe.rates))
            for name in ("weights", "squares", "means")
        )
        shard_size = self.corpus.reviews // self.corpus.partitions
        step = (round_number - 1) * (shard_size // recipe.batch_size + 1)
        for block in filter(len, blocks):
            bags = block.bags
            arrays = tuple(map(_read_only, (bags.offsets, bags.indptr, bags.indices, bags.values)))
            order = rng.permutation(len(block))
            dropout_keys = rng.integers(2**32, size=len(block), dtype=np.uint32) | 1
            targets = _read_only(block.targets)
            step = kernel.train_block(
                weights, squares, means, arrays, targets, order, dropout_keys, recipe, step
            )
        return result

    def merge(self, previous: State, results: Iterable[State]) -> State:
        momentum = self.settings.momentum_for(self.corpus.partitions)
        return averaging.merge(previous, results, momentum)

    def scorer(self, state: State) -> MirScorer:
        weights = state["weights"].reshape(self.width, -1)
        return MirScorer.from_arrays(self.model, {"weights": weights, "bias": self._bias})


def _read_only(array: np.ndarray) -> np.ndarray:
    """Arrays from Arrow are read-only. If all are, the kernel compiles once."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
