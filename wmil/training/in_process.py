"""Parameter-averaged training in one process. The Spark job takes the same steps."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from wmil.core.bags import Block, is_rated
from wmil.core.interfaces import Scorer, Trainer
from wmil.errors import DataError
from wmil.settings import TrainSettings
from wmil.training.averaging import Corpus, train_shard
from wmil.training.calibration import calibrate
from wmil.training.validation import History, measure

BLOCK_REVIEWS = 10_000  # what a Spark task holds in memory at once


def fit(
    trainer: Trainer,
    settings: TrainSettings,
    shards: Sequence[Sequence[Callable[[], Block]]],
    validation: Block,
    variance: float,
) -> tuple[Scorer, History]:
    """The scorer of the best round. `variance` is that of the training targets."""
    history = History(settings, [])
    state = best = trainer.start(load() for blocks in shards for load in blocks)
    while not history.is_finished:
        round_number = len(history.rounds) + 1
        results = (
            train_shard(trainer, state, blocks, settings.seed, round_number, shard)
            for shard, blocks in enumerate(shards)
            if blocks
        )
        state = trainer.merge(state, results)
        history.rounds.append(measure(trainer.scorer(state), validation))
        history.check(variance)
        if history.best_round == round_number:
            best = state
    return trainer.scorer(best), history


def _itself(block: Block) -> Block:
    return block


def split_and_fit(
    new_trainer: Callable[[Corpus], Trainer],
    settings: TrainSettings,
    data: Block,
    is_label: tuple[bool, ...],
) -> tuple[Scorer, History]:
    """Like `fit`, with the validation reviews and the shards drawn at random."""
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
    scorer, history = fit(trainer, settings, shards, held_out, variance)
    return calibrate(scorer, [held_out], is_label), history
