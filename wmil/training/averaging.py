"""The parameter-averaging rule. It is the same on Spark and in one process."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from wmil.core.bags import Block
from wmil.interfaces import State, Trainer

VELOCITY = "velocity"  # the part of a state that only `merge` reads and writes
SAMPLE_BLOCKS = 5  # that a trainer may read to prepare its first state


def merge(previous: State, results: Iterable[State], momentum: float) -> State:
    """Average the shards' states, with Nesterov momentum on the averaged step.

    Δ = mean(w_k) − w,    v ← μ·v + Δ,    w ← w + Δ + μ·v

    The first round leaves v at 0: its step is by far the longest, and more of it would overshoot.
    """
    results = iter(results)
    merged = {name: values.copy() for name, values in next(results).items()}
    count = 1
    for result in results:
        count += 1
        for name, values in result.items():
            merged[name] += values
    for values in merged.values():
        values /= count
    if momentum and VELOCITY not in previous:
        merged[VELOCITY] = np.zeros_like(merged["weights"])
    elif momentum:
        velocity = merged["weights"] - previous["weights"]
        velocity += momentum * previous[VELOCITY]
        merged["weights"] += momentum * velocity
        merged[VELOCITY] = velocity
    return merged


def train_shard(
    trainer: Trainer,
    state: State,
    blocks: Sequence[Callable[[], Block]],
    seed: int,
    round_number: int,
    shard: int,
) -> State:
    """Train for one round on one shard, loading a block at a time."""
    rng = np.random.default_rng([seed, round_number, shard])
    shuffled = (blocks[index]() for index in rng.permutation(len(blocks)))
    return trainer.train(state, shuffled, round_number, rng)
