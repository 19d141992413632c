"""The topics that a model has learned, and how to find them in passages."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy import sparse

from wmil.core import ragged
from wmil.core.arrays import Arrays
from wmil.core.jit import compiled
from wmil.text.tokens import Tokens
from wmil.topics.space import LENGTH_SLACK
from wmil.topics.terms import Terms

COMPLAINT, NEUTRAL, PRAISE = -1, 0, 1  # the sides that a passage can take
MIN_SIMILARITY = 0.55  # the cosine from which a passage belongs to a prototype of its own side
OTHER_SIDE_PENALTY = 0.1
RUNNER_UP = 0.9  # a second topic counts if it is this similar, as a share of the first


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


class Matches(NamedTuple):
    """Which topics each passage is about, and the side that it takes on them."""

    is_about: np.ndarray
    sides: np.ndarray


@compiled(fastmath=True)
def _match(
    held: tuple[np.ndarray, np.ndarray],
    sides: np.ndarray,
    vectors: np.ndarray,
    anchored: tuple[np.ndarray, np.ndarray],
    prototypes: np.ndarray,
    penalties: np.ndarray,
    owners: np.ndarray,
    is_about: np.ndarray,
) -> None:
    """Compare each passage with the prototypes of its core terms, and fill `is_about`."""
    similarity, near = np.empty(len(owners), np.float32), np.empty(len(owners), np.int64)
    seen_in, total = np.full(len(owners), -1), np.empty(vectors.shape[1], np.float32)
    for passage in range(len(sides)):
        terms, count = held[1][held[0][passage] : held[0][passage + 1]], 0
        for term in terms:
            for prototype in anchored[1][anchored[0][term] : anchored[0][term + 1]]:
                if seen_in[prototype] != passage:
                    seen_in[prototype], near[count] = passage, prototype
                    count += 1
        if not count:
            continue
        total[:], square = 0, np.float32(LENGTH_SLACK)
        for term in terms:
            for at in range(len(total)):
                total[at] += vectors[term, at]
        for at in range(len(total)):
            square += total[at] * total[at]
        least = MIN_SIMILARITY
        for place in range(count):
            product = np.float32(0)
            for at in range(len(total)):
                product += total[at] * prototypes[near[place], at]
            similarity[place] = product / square**0.5 - penalties[sides[passage] + 1, near[place]]
            least = max(least, RUNNER_UP * similarity[place])
        for place in range(count):
            if similarity[place] >= least and owners[near[place]] >= 0:
                is_about[passage, owners[near[place]]] = True


def with_ominous(sides: np.ndarray, held: sparse.csr_array, is_ominous: np.ndarray) -> np.ndarray:
    """Take a neutral passage for a complaint if it holds an ominous term."""
    return np.where((sides == NEUTRAL) & (held @ is_ominous > 0), COMPLAINT, sides)


@dataclass(frozen=True)
class TopicSet:
    """Topics as sets of prototypes: unit vectors in the space of the terms.

    Parameters
    ----------
    is_ominous
        Which terms go with low ratings even where they are said without any opinion.
    cores
        Rows of a term and a prototype. A passage needs one of a prototype's terms to belong to it.
    strictness
        How much nearer than `MIN_SIMILARITY` a passage must be to each prototype.
    sides
        Whether each prototype was learned from complaints or from praise.
    owners
        Each prototype's topic. With -1 it has none, and keeps its passages from nearby topics.
    keys
        Rows of a term, a topic and a flag. A complaint that holds the term is about the topic.
        A flagged term, such as "dirty" or "charge", may be said of many things, so it counts only
        for a passage that is about no other topic.
    """

    topics: list[Topic]
    terms: Terms
    vectors: np.ndarray
    is_ominous: np.ndarray
    prototypes: np.ndarray
    cores: np.ndarray
    strictness: np.ndarray
    sides: np.ndarray
    owners: np.ndarray
    keys: np.ndarray

    @classmethod
    def empty(cls) -> Self:
        vectors, numbers = np.zeros((0, 1), np.float32), np.zeros(0, np.int64)
        terms = Terms(np.zeros(0, np.uint64), numbers)
        flags, rows = np.zeros(0, bool), numbers.reshape(0, 3)
        return cls(
            [], terms, vectors, flags, vectors, rows[:, :2], np.zeros(0), numbers, numbers, rows
        )

    @cached_property
    def _anchored(self) -> sparse.csr_array:
        shape = len(self.vectors), len(self.prototypes)
        return sparse.csr_array((np.ones(len(self.cores), bool), tuple(self.cores.T)), shape)

    @cached_property
    def _keys_of_term(self) -> np.ndarray:
        """Each term's offsets into `keys`, which are in the order of their terms."""
        return ragged.offsets_of(np.bincount(self.keys[:, 0], minlength=len(self.vectors)))

    @cached_property
    def _penalties(self) -> np.ndarray:
        """What a passage of each side loses in its similarity to each prototype."""
        penalties = OTHER_SIDE_PENALTY * (self.sides != np.c_[[COMPLAINT, NEUTRAL, PRAISE]])
        penalties += self.strictness
        # A complaint never counts against a topic that is named for praise.
        penalties[0, self.sides == PRAISE] = 2
        return penalties

    def find(self, tokens: Tokens, sides: np.ndarray) -> Matches:
        if not self.topics:
            return Matches(np.zeros((len(sides), 0), bool), sides)
        held = self.terms.read(tokens)
        sides = with_ominous(sides, held, self.is_ominous)
        return Matches(self.match(held, sides), sides)

    def match(self, held: sparse.csr_array, sides: np.ndarray) -> np.ndarray:
        """Tell, for each row of `Terms.read` and each topic, whether it is about the topic."""
        is_about = np.zeros((len(sides), len(self.topics)), bool)
        # One integer type, so that the loop is compiled once.
        rows, anchored = (
            (matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32))
            for matrix in (held, self._anchored)
        )
        prototypes = self.prototypes, self._penalties, self.owners
        _match(rows, sides.astype(np.int64), self.vectors, anchored, *prototypes, is_about)
        key, bounds = ragged.members(self._keys_of_term, held.indices)
        passage = ragged.owners(bounds[held.indptr])
        _, topic, is_general = self.keys[key].T
        is_own = (sides[passage] == COMPLAINT) & (is_general == 0)
        is_about[passage[is_own], topic[is_own]] = True
        is_left = (sides[passage] == COMPLAINT) & ~is_about[passage].any(axis=1)
        is_about[passage[is_left], topic[is_left]] = True
        return is_about

    @property
    def digest(self) -> str:
        """A hash of the topics' ids, names and phrases."""
        return hashlib.sha256(self.to_arrays()["topics"].tobytes()).hexdigest()[:16]

    def to_arrays(self) -> Arrays:
        described = json.dumps([asdict(topic) for topic in self.topics]).encode()
        return {
            "topics": np.frombuffer(described, np.uint8),
            "hashes": self.terms.hashes,
            "numbers": self.terms.numbers,
            "vectors": self.vectors.astype(np.float16),
            **{name: getattr(self, name) for name in _STORED_AS_THEY_ARE},
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(
            [Topic(**fields) for fields in json.loads(arrays["topics"].tobytes())],
            Terms(arrays["hashes"], arrays["numbers"]),
            arrays["vectors"].astype(np.float32),
            **{name: arrays[name] for name in _STORED_AS_THEY_ARE},
        )


_STORED_AS_THEY_ARE = ("is_ominous", "prototypes", "cores", "strictness", "sides", "owners", "keys")
