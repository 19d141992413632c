"""The topics that a model has learned, and how to find them in passages."""

import hashlib
import json
from dataclasses import asdict, dataclass
from typing import Literal, Self

import numpy as np
from scipy import sparse

from wmil.core.arrays import Arrays
from wmil.text.tokens import Tokens
from wmil.topics.words import WordSpace

COMPLAINT, NEUTRAL, PRAISE = -1, 0, 1  # the sides that a passage can take
MIN_SIMILARITY = 0.55  # the cosine from which a passage belongs to a prototype of its own side
OTHER_SIDE_PENALTY = 0.1
RUNNER_UP = 0.92  # a second topic counts if it is this similar, as a share of the first
_PASSAGES_AT_ONCE = 4096


@dataclass(frozen=True)
class Topic:
    """A specific matter. Its fields are the columns of the table `topics`."""

    topic: str  # the id, which a retrained model keeps
    name: str
    kind: Literal["complaint", "praise", "own"]
    aspect: str | None
    phrases: list[str]
    # How many complaints it finds for each one that the first topic with its id found.
    reach: float = 1.0


@dataclass(frozen=True)
class TopicSet:
    """Topics as sets of prototypes: unit vectors in a space of words.

    Parameters
    ----------
    sides
        Whether each prototype was learned from complaints or from praise.
    owners
        Each prototype's topic. With -1 it has none, and keeps its passages from nearby topics.
    """

    topics: list[Topic]
    space: WordSpace
    prototypes: np.ndarray
    sides: np.ndarray
    owners: np.ndarray

    @classmethod
    def empty(cls) -> Self:
        no_vectors, no_numbers = np.zeros((0, 1), np.float32), np.zeros(0, np.int64)
        space = WordSpace(np.zeros(0, np.uint64), no_vectors)
        return cls([], space, no_vectors, no_numbers, no_numbers)

    def find(self, tokens: Tokens, sides: np.ndarray) -> np.ndarray:
        """Tell, for each passage and topic, whether the passage is about the topic."""
        if not self.topics:
            return np.zeros((len(sides), 0), bool)
        return self.find_in_words(self.space.read(tokens), sides)

    def find_in_words(self, words: sparse.csr_array, sides: np.ndarray) -> np.ndarray:
        """Do as `find` does, for passages that `space.read` has read."""
        found = np.zeros((len(sides), len(self.topics) + 1), bool)  # the last column is for -1
        for side in (COMPLAINT, NEUTRAL, PRAISE):
            # A complaint never counts against a topic that is named for praise.
            usable = (self.sides == COMPLAINT) | (side != COMPLAINT)
            prototypes, owners = self.prototypes[usable], self.owners[usable]
            penalties = np.float32(OTHER_SIDE_PENALTY) * (self.sides[usable] != side)
            rows = np.flatnonzero((sides == side) & (np.diff(words.indptr) > 0) & usable.any())
            for start in range(0, len(rows), _PASSAGES_AT_ONCE):
                block = rows[start : start + _PASSAGES_AT_ONCE]
                similarity = self.space.embed(words[block]) @ prototypes.T
                similarity -= penalties
                least = (RUNNER_UP * similarity.max(axis=1, keepdims=True)).clip(MIN_SIMILARITY)
                passage, prototype = np.divmod(np.flatnonzero(similarity >= least), len(owners))
                found[block[passage], owners[prototype]] = True
        return found[:, :-1]

    @property
    def digest(self) -> str:
        """A hash of the topics' ids, names and phrases."""
        return hashlib.sha256(self.to_arrays()["topics"].tobytes()).hexdigest()[:16]

    def to_arrays(self) -> Arrays:
        described = json.dumps([asdict(topic) for topic in self.topics]).encode()
        return {
            "topics": np.frombuffer(described, np.uint8),
            "hashes": self.space.hashes,
            "vectors": self.space.vectors.astype(np.float16),
            "prototypes": self.prototypes,
            "sides": self.sides,
            "owners": self.owners,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        topics = [Topic(**fields) for fields in json.loads(arrays["topics"].tobytes())]
        space = WordSpace(arrays["hashes"], arrays["vectors"].astype(np.float32))
        return cls(topics, space, arrays["prototypes"], arrays["sides"], arrays["owners"])
