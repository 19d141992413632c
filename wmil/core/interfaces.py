"""The three interfaces of a kind of model, which are all that the Spark jobs know about it."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np

from wmil.core.bags import Bags, Block, TextBags
from wmil.core.pooling import Head, SentenceScores

Arrays = dict[str, np.ndarray]

# A checkpoint: flat float32 vectors of one length, with `weights` among them. Element i of every
# vector belongs to parameter i, so that any range of parameters can be merged on its own.
State = dict[str, np.ndarray]


class Featuriser(Protocol):
    @property
    def width(self) -> int: ...

    def transform(self, reviews: TextBags) -> Bags: ...

    def to_arrays(self) -> Arrays: ...


class Scorer(Protocol):
    @property
    def head(self) -> Head: ...

    def score(self, bags: Bags) -> SentenceScores: ...

    def to_arrays(self) -> Arrays: ...


class Trainer(Protocol):
    @property
    def learning_rate(self) -> float: ...

    def start(self, sample: Iterable[Block]) -> State:
        """The first state. `sample` yields training blocks, for as long as they are asked for."""

    def train(
        self, state: State, blocks: Iterable[Block], round_number: int, rng: np.random.Generator
    ) -> State:
        """One pass over a shard. `state` is left as it was."""

    def merge(self, previous: State, results: Iterable[State]) -> State:
        """Combine the shards' results, for all parameters or for one range of them."""

    def scorer(self, state: State) -> Scorer: ...
