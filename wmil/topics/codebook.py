"""The topics that a model has learned, and how it finds them in passages.

A topic has one or more *centres* in the `Space`. For a passage with the vector v,

    logit = scale · (v·own centre − RIVALRY · v·nearest centre) + weights · (cues, v)

and the passage is about the topic where that is above 0. Labels adjust the weights. Centres that
belong to no topic, such as those of general verdicts, still keep their passages from nearby ones.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from wmil.core.arrays import Arrays
from wmil.core.jit import compiled
from wmil.features.encoder import SentenceEncoder
from wmil.topics.space import Space
from wmil.topics.terms import Terms
from wmil.topics.topic import COMPLAINT, NEUTRAL, PRAISE, JudgedPassages, Matches, Topic

RIVALRY = 0.7
LEAST_RIVAL = 0.3  # a passage that is far from all centres is not won by the least far
STRICTNESS = 0.4  # a centre's length falls with this power of how near its passages are to it
CUE_WEIGHTS = {"complaint": (-1.6, 0.9), "request": (-0.8, 0.9), "praise": (1.6, 0.9)}
CUES = 3
UNHAPPY = (
    0.7  # in a review of a lower mood, a neutral remark on the user's own matter is a complaint
)


class Centres(NamedTuple):
    """Points of the space, each with its topic or −1, and its set. A set's centres are rivals."""

    vectors: np.ndarray
    owners: np.ndarray
    sets: np.ndarray


@compiled
def _raise_margins(
    margins: np.ndarray, similarity: np.ndarray, owners: np.ndarray, sets: np.ndarray
) -> None:
    """Raise each topic's row to the best margin of its centres. `sets` are numbered from 0."""
    passages = similarity.shape[1]
    for number in range(sets.max() + 1 if len(sets) else 0):
        nearest = np.full(passages, LEAST_RIVAL, np.float32)
        for centre in np.flatnonzero(sets == number):
            for at in range(passages):
                nearest[at] = max(nearest[at], similarity[centre, at])
        nearest *= np.float32(RIVALRY)
        for centre in np.flatnonzero((sets == number) & (owners >= 0)):
            own = margins[owners[centre]]
            for at in range(passages):
                own[at] = max(own[at], similarity[centre, at] - nearest[at])


class Classifier(NamedTuple):
    """For each topic, the factor on its margin, and its weights for the cues and the vector."""

    scales: np.ndarray
    weights: np.ndarray
    prior: np.ndarray  # the scale and the cues' weights that it has without labels

    def without_labels(self) -> "Classifier":
        weights = np.zeros_like(self.weights)
        weights[:, :CUES] = self.prior[:, 1:]
        return Classifier(self.prior[:, 0], weights, self.prior)


@dataclass(frozen=True)
class Codebook:
    """Topics with what it takes to find them.

    Parameters
    ----------
    quick, careful
        The classifiers for vectors from the table of terms, and for those that the encoder refined.
    doubt
        The encoder reads a passage if one of its quick logits is nearer to 0 than this. It is
        chosen in training by the size of the corpus, so a review's result depends on it alone.
    """

    topics: list[Topic]
    space: Space
    centres: Centres
    quick: Classifier
    careful: Classifier
    doubt: float = 0.0
    encoder: SentenceEncoder | None = None

    @classmethod
    def empty(cls) -> Self:
        nothing, none = np.zeros((0, 0), np.float32), np.zeros(0, np.int64)
        space = Space(Terms(none.astype(np.uint64), none), nothing, none, nothing)
        return cls(
            [], space, Centres(nothing, none, none), untaught([], 0, 0, 0), untaught([], 0, 0, 0)
        )

    def regrouped(self, topics: list[Topic], rows: Sequence[int]) -> Self:
        """Keep the topics at these positions, as `topics`. The others' centres stay as rivals."""
        number_of = np.full(len(self.topics) + 1, -1)  # the last entry serves the owner −1
        number_of[list(rows)] = np.arange(len(rows))
        quick, careful = (
            Classifier(*(part[list(rows)] for part in own)) for own in (self.quick, self.careful)
        )
        centres = self.centres._replace(owners=number_of[self.centres.owners])
        return replace(self, topics=topics, centres=centres, quick=quick, careful=careful)

    @cached_property
    def _is_described(self) -> np.ndarray:
        return np.array([bool(topic.definition) for topic in self.topics], bool)

    @cached_property
    def _is_praise(self) -> np.ndarray:
        return np.array([topic.kind == "praise" for topic in self.topics], bool)

    @cached_property
    def _is_own_matter(self) -> np.ndarray:
        """Which complaints and requests the user has described or labelled."""
        return (self._is_described | self.quick.weights[:, CUES:].any(axis=1)) & ~self._is_praise

    def margins(self, vectors: np.ndarray) -> np.ndarray:
        """Return, for each passage and topic, the term that `Classifier.scales` multiplies."""
        centres, sets = self.centres, np.unique(self.centres.sets, return_inverse=True)[1]
        margins = np.full((len(self.topics), len(vectors)), -1, np.float32)
        _raise_margins(margins, centres.vectors @ vectors.T, centres.owners, sets)
        return margins.T

    def logits(self, classifier: Classifier, vectors: np.ndarray, cues: np.ndarray) -> np.ndarray:
        scales, (of_cues, of_vector) = classifier.scales, np.hsplit(classifier.weights, [CUES])
        logits = scales * self.margins(vectors) + cues @ of_cues.T
        return logits + vectors @ of_vector.T if of_vector.any() else logits

    def decide(self, logits: np.ndarray, sides: np.ndarray, mood: np.ndarray) -> Matches:
        """Turn logits into mentions. A described topic takes its passages from the found ones."""
        is_about = logits > 0
        is_about[:, self._is_praise] &= (sides != COMPLAINT)[:, None]
        if self._is_described.any():
            is_taken = is_about[:, self._is_described].any(axis=1)
            is_about[is_taken] &= self._is_described
        is_meant = (
            (sides == NEUTRAL) & (mood < UNHAPPY) & is_about[:, self._is_own_matter].any(axis=1)
        )
        is_asked = is_about[:, [topic.kind == "request" for topic in self.topics]].any(axis=1)
        is_about[is_meant | is_asked] &= ~self._is_praise
        return Matches(is_about, np.where(is_meant, COMPLAINT, sides))

    def doubts(self, quick_logits: np.ndarray, sides: np.ndarray) -> np.ndarray:
        """Tell how near to 0 each passage's logits come. Praise is less worth reading."""
        return np.abs(quick_logits).min(axis=1, initial=99) * np.where(sides == PRAISE, 4, 1)

    def reread(self, passages: JudgedPassages, vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the logits of some of the passages, which the encoder reads for it."""
        assert self.encoder
        encoded = self.encoder.encode(passages.text.sentences.take(rows))
        return self.logits(
            self.careful, self.space.refined(vectors[rows], encoded), passages.cues[rows]
        )

    def read(self, passages: JudgedPassages) -> np.ndarray:
        """Return the logit of each passage and topic."""
        vectors = self.space.embed(self.space.terms.read(passages.text.tokens))
        logits = self.logits(self.quick, vectors, passages.cues)
        if self.doubt and len(
            rows := np.flatnonzero(self.doubts(logits, passages.sides) < self.doubt)
        ):
            logits[rows] = self.reread(passages, vectors, rows)
        return logits

    def find(self, passages: JudgedPassages) -> Matches:
        if not self.topics:
            return Matches(np.zeros((len(passages), 0), bool), passages.sides)
        return self.decide(self.read(passages), passages.sides, passages.mood)

    def to_arrays(self) -> Arrays:
        """Return all but the encoder, which has a file of its own."""
        described = json.dumps([asdict(topic) for topic in self.topics]).encode()
        parts = {name: getattr(self, name)._asdict() for name in _PARTS}
        return {
            "topics": np.frombuffer(described, np.uint8),
            "doubt": np.array(self.doubt),
            **self.space.to_arrays(),
            **{f"{part}.{name}": own[name] for part, own in parts.items() for name in own},
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, encoder: SentenceEncoder | None) -> Self:
        parts = {
            part: kind(*(arrays[f"{part}.{name}"] for name in kind._fields))
            for part, kind in _PARTS.items()
        }
        topics = [Topic(**fields) for fields in json.loads(arrays["topics"].tobytes())]
        space, doubt = Space.from_arrays(arrays), float(arrays["doubt"])
        return cls(topics, space, doubt=doubt, encoder=encoder, **parts)


_PARTS: dict[str, Any] = {"centres": Centres, "quick": Classifier, "careful": Classifier}


def untaught(
    topics: list[Topic], scale: float, threshold: np.ndarray | float, size: int
) -> Classifier:
    """Make the classifier of topics that have no labels, for vectors of this size."""
    prior = np.array([(scale, *CUE_WEIGHTS[topic.kind], 0) for topic in topics], np.float32)
    prior = prior.reshape(len(topics), 1 + CUES)
    prior[:, -1] = -threshold
    return Classifier(
        prior[:, 0], np.zeros((len(topics), CUES + size), np.float32), prior
    ).without_labels()
