"""Parameter-averaged training in one process, on bags that are held in memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from wmil.core.bags import Block, is_rated
from wmil.errors import DataError
from wmil.interfaces import Corpus, Scorer, State, Trainer
from wmil.settings import TrainSettings
from wmil.training.averaging import train_shard
from wmil.training.calibration import calibrate, measure_calibrated
from wmil.training.rounds import run_rounds
from wmil.training.validation import Errors, History, measure

BLOCK_REVIEWS = 10_000  # what a Spark task holds in memory at once


@dataclass(frozen=True)
class _ShardsInMemory:
    trainer: Trainer
    seed: int
    shards: Sequence[Sequence[Callable[[], Block]]]
    validation: Block
    states: dict[int, State]  # by round
    measure: Callable[[Scorer, Block], Errors]

    def train_round(self, number: int) -> None:
        state = self.states[number - 1]
        results = (
            train_shard(self.trainer, state, blocks, self.seed, number, shard)
            for shard, blocks in enumerate(self.shards)
            if blocks
        )
        self.states[number] = self.trainer.merge(state, results)

    def validate(self, number: int) -> Errors:
        return self.measure(self.trainer.scorer(self.states[number]), self.validation)

    def checkpoint(self, history: History) -> None:
        for number in set(self.states) - {len(history.rounds), history.best_round}:
            del self.states[number]


def fit(
    trainer: Trainer,
    settings: TrainSettings,
    shards: Sequence[Sequence[Callable[[], Block]]],
    validation: Block,
    variance: float,
    is_fine_tuned: bool = False,
) -> tuple[Scorer, History]:
    """Train, and return the best round's scorer. `variance` is that of the training targets."""
    history = History(settings, [], is_fine_tuned)
    states = {0: trainer.start(load() for blocks in shards for load in blocks)}
    measured = measure_calibrated if is_fine_tuned else measure
    in_memory = _ShardsInMemory(trainer, settings.seed, shards, validation, states, measured)
    run_rounds(in_memory, history, variance)
    return trainer.scorer(states[history.best_round]), history


def _itself(block: Block) -> Block:
    return block


def split_and_fit(
    new_trainer: Callable[[Corpus], Trainer],
    settings: TrainSettings,
    data: Block,
    is_label: tuple[bool, ...],
    is_fine_tuned: bool = False,
) -> tuple[Scorer, History]:
    """Draw the validation reviews and the shards at random, then fit and calibrate."""
    rated = np.flatnonzero(is_rated(data.targets))
    if len(rated) < 2:
        raise DataError("Fitting needs at least two rated bags.")
    held = max(1, round(settings.validation_share_for(len(rated)) * len(rated)))
    validation, train = np.split(np.random.default_rng(settings.seed).permutation(rated), [held])
    shards = [
        [
            partial(_itself, data.take(block))
            for block in np.array_split(shard, -(-len(shard) // BLOCK_REVIEWS))
        ]
        for shard in np.array_split(train, min(settings.partitions_for(len(rated)), len(train)))
    ]
    means = tuple(float(np.nanmean(column, dtype=np.float64)) for column in data.targets.T)
    trainer = new_trainer(Corpus(len(train), len(shards), means, is_label))
    variance = float(np.nanvar(data.targets, axis=0).mean())
    held_out = data.take(validation)
    scorer, history = fit(trainer, settings, shards, held_out, variance, is_fine_tuned)
    return calibrate(scorer, [held_out], [own or is_fine_tuned for own in is_label]), history
