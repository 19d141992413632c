"""The interfaces of a kind of model, which are all that training and the Spark jobs know of it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeAlias

import numpy as np
from scipy.special import logit

from wmil.core.arrays import Arrays
from wmil.core.bags import Bags, Block
from wmil.core.pooling import Head, SentenceScores
from wmil.settings import ModelSpec
from wmil.text.bags import TextBags
from wmil.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from wmil.features.vectors import Embedder

# What a model starts from: word vectors, an ONNX encoder, the folder of an encoder to fine-tune.
Pretrained: TypeAlias = "Embedder | Path"

RARE_EVENT_SHIFT = 2.0  # in log-odds

# A checkpoint: flat float32 vectors of one length, with `weights` among them. Element i of every
# vector belongs to parameter i, so that any range of parameters can be merged on its own.
State = dict[str, np.ndarray]


@dataclass(frozen=True)
class Corpus:
    """What a trainer may know of the whole training set."""

    reviews: int
    partitions: int
    means: tuple[float, ...]  # per aspect, from 0 to 1
    is_label: tuple[bool, ...]
    # If a labeller was asked: bags of one passage each, whose targets are the tones' probabilities.
    answers: Block | None = None

    @property
    def bias(self) -> np.ndarray:
        """The log-odds of a review that says nothing. They are fixed, and give the baseline.

        For a rating it is the mean. A rare event is rarer still without evidence of it: starting
        lower makes attention look for that evidence, instead of for reasons against.
        """
        means = np.clip(self.means, 1e-4, 1 - 1e-4)
        return logit(means) - RARE_EVENT_SHIFT * (1 - 2 * means) * self.is_label


class Featuriser(Protocol):
    """Turns each sentence into a row of numbers."""

    @property
    def width(self) -> int: ...

    def transform(self, reviews: TextBags) -> Bags: ...

    def to_arrays(self) -> Arrays: ...


class Scorer(Protocol):
    """A trained model, which gives each row an attention and an opinion for every aspect."""

    @property
    def head(self) -> Head: ...

    def score(self, bags: Bags) -> SentenceScores: ...

    def to_arrays(self) -> Arrays: ...


class Trainer(Protocol):
    """Learns a scorer by parameter averaging. It holds no state, so that any task can run it."""

    @property
    def learning_rate(self) -> float: ...

    def start(self, sample: Iterable[Block]) -> State:
        """Make the first state. `sample` yields training blocks, as long as they are asked for."""

    def train(
        self, state: State, blocks: Iterable[Block], round_number: int, rng: np.random.Generator
    ) -> State:
        """Make one pass over a shard. `state` is left as it was."""

    def merge(self, previous: State, results: Iterable[State]) -> State:
        """Combine the shards' results, for all parameters or for one range of them."""

    def scorer(self, state: State) -> Scorer: ...


class KindModule(Protocol):
    """What the module of a kind provides. `wmil.kinds` lists those modules."""

    SCORER_FILE: str  # its name in the model folder

    def new_featuriser(
        self,
        spec: ModelSpec,
        vocabulary: Vocabulary,
        reviews: int,
        pretrained: Pretrained,
        sample: Callable[[], TextBags],
    ) -> Featuriser:
        """Fit a featuriser to a corpus of so many reviews, of which `sample` draws some."""

    def new_trainer(
        self, spec: ModelSpec, featuriser: Featuriser, corpus: Corpus, pretrained: Pretrained = None
    ) -> Trainer:
        """Make a trainer. Only its `start` may need what is `pretrained`."""

    def load_featuriser(self, spec: ModelSpec, arrays: Arrays) -> Featuriser: ...

    def load_scorer(self, spec: ModelSpec, arrays: Arrays, featuriser: Featuriser) -> Scorer: ...
