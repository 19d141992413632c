"""Runs the kernel over a shard."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
from scipy.special import logit

from wmil.core.bags import Block
from wmil.core.pooling import Head
from wmil.interfaces import Corpus, State
from wmil.models.mir import kernel
from wmil.models.mir.scorer import MirScorer
from wmil.settings import ModelSettings, TrainSettings
from wmil.training import averaging

ATTENTIONS = {"softmax": kernel.SOFTMAX, "sigmoid": kernel.SIGMOID, "mean": kernel.MEAN}
OPTIMIZERS = {"sgd": kernel.SGD, "adagrad": kernel.ADAGRAD, "adam": kernel.ADAM}
DEFAULT_RATE = {"sgd": 2.5, "adagrad": 2.0, "adam": 0.03}
DEFAULT_DECAY = {"sgd": 0.1, "adagrad": 0.0, "adam": 0.2}
# Attention that learns as fast as opinion fits the training reviews' noise.
ATTENTION_SLOWDOWN, LABEL_ATTENTION_SLOWDOWN = 0.3, 0.1
ADAGRAD_START = 0.3
LABEL_DROPOUT = 0.35  # a few yeses are soon learned by heart
PRIOR_REVIEWS = 20  # a feature in fewer reviews says little by itself


def _log_odds_ratios(sample: Iterable[Block], width: int) -> np.ndarray:
    """Measure how much likelier each aspect's yes is in the reviews that have each feature."""
    yes, rated = 0, 0
    for block in sample:
        reviews = block.bags.joined().matrix(width).copy()
        holders = (reviews != 0).T
        yes += holders @ np.nan_to_num(block.targets).astype(np.float64)
        rated += holders @ np.isfinite(block.targets).astype(np.float64)
    usual = (np.sum(yes, axis=0) + 1) / (np.sum(rated, axis=0) + 2)
    return logit((yes + PRIOR_REVIEWS * usual) / (rated + PRIOR_REVIEWS)) - logit(usual)


@dataclass(frozen=True)
class MirTrainer:
    model: ModelSettings
    settings: TrainSettings
    width: int
    corpus: Corpus
    has_words: bool = True  # and not vectors, whose every feature is in every review

    @property
    def _optimizer(self) -> str:
        return self.settings.optimizer or "adagrad"

    @property
    def learning_rate(self) -> float:
        """The rate that is set, or else the default, which is doubled for a tiny corpus.

        The mean of many shards has little noise, so Adagrad then takes up to twice as long steps.
        """
        default = DEFAULT_RATE[self._optimizer] * (2 if self.corpus.reviews < 500 else 1)
        if self._optimizer == "adagrad" and self.corpus.reviews >= 500:
            default *= float(np.cbrt(self.corpus.partitions / 2).clip(1, 2))
        return self.settings.learning_rate or default

    def _first_squares(self, sample: Iterable[Block]) -> np.ndarray:
        """Start Adagrad so that a feature closely linked with a label takes long first steps.

        Adagrad favours rare words, and would learn the few yeses of a rare event by heart.
        """
        strength = np.ones((self.width, len(self.corpus.means)))
        if self.has_words and any(self.corpus.is_label):
            ratios = _log_odds_ratios(islice(sample, averaging.SAMPLE_BLOCKS), self.width)
            strength = np.where(self.corpus.is_label, ratios**2 + 1e-3, 1)
        return np.tile(ADAGRAD_START / strength, 2).astype(np.float32).ravel()

    def start(self, sample: Iterable[Block]) -> State:
        zeros = np.zeros(self.width * 2 * len(self.corpus.means), np.float32)
        if self._optimizer == "adagrad":
            return {"weights": zeros, "squares": self._first_squares(sample)}
        names = ["weights", "squares", "means"] if self._optimizer == "adam" else ["weights"]
        return dict.fromkeys(names, zeros)

    def recipe(self, round_number: int) -> kernel.Recipe:
        settings, aspects = self.settings, len(self.corpus.means)
        decay = DEFAULT_DECAY[self._optimizer] if settings.decay is None else settings.decay
        rate = self.learning_rate / (1 + decay * (round_number - 1))
        slowdown = np.where(self.corpus.is_label, LABEL_ATTENTION_SLOWDOWN, ATTENTION_SLOWDOWN)
        is_rare = self.has_words and all(self.corpus.is_label) and settings.dropout is None
        return kernel.Recipe(
            rates=tuple((rate * np.append(np.ones(aspects), slowdown)).astype(np.float32)),
            bias=self.corpus.bias,
            is_label=np.array(self.corpus.is_label),
            attention=ATTENTIONS[self.model.attention],
            optimizer=OPTIMIZERS[self._optimizer],
            batch_size=settings.batch_size,
            length_exponent=float(self.model.length_exponent),
            dropout=LABEL_DROPOUT if is_rare else float(settings.dropout_for(self.model)),
            l2=float(settings.l2),
        )

    def train(
        self, state: State, blocks: Iterable[Block], round_number: int, rng: np.random.Generator
    ) -> State:
        recipe = self.recipe(round_number)
        result = {name: _aligned_copy(state[name]) for name in state if name != averaging.VELOCITY}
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
        head = Head(np.array(self.corpus.means), self.corpus.bias, self.model.length_exponent)
        return MirScorer(state["weights"].reshape(self.width, -1), head, self.model.attention)


def _aligned_copy(values: np.ndarray) -> np.ndarray:
    """Copy into Arrow's memory, which starts on a cache line, so that fewer rows straddle two."""
    copy = np.frombuffer(pa.allocate_buffer(values.nbytes), values.dtype)
    copy[:] = values
    return copy


def _read_only(array: np.ndarray) -> np.ndarray:
    """Return a read-only view, like Arrow's arrays, so that the kernel is compiled only once."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
