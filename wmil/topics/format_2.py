"""Find the topics of a model of format 2, which are groups of shared words."""

import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from wmil.core.arrays import Arrays
from wmil.core.ragged import positions
from wmil.topics.space import membership, unit_rows
from wmil.topics.terms import Terms, indicators
from wmil.topics.topic import COMPLAINT, NEUTRAL, PRAISE, JudgedPassages, Matches, Topic

MIN_SIMILARITY, OTHER_SIDE_PENALTY, SLACK = 0.55, 0.1, 0.5**0.5
RUNNER_UP = 0.9  # a second topic counts if it is this similar, as a share of the first


def _pairs(rows: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.float32), tuple(rows.T[:2])), shape)


@dataclass(frozen=True)
class WordTopics:
    """The arrays of `topics.npz`.

    | Array | Holds |
    |---|---|
    | `hashes`, `numbers`, `vectors` | The terms. A pair hides its two words |
    | `is_ominous` | The terms that make a complaint of a neutral passage |
    | `prototypes`, `owners` | Unit vectors, and the topic of each or −1 |
    | `sides`, `strictness` | Each prototype's side, and how much more similarity it asks |
    | `cores` | Rows of a term and a prototype. A passage needs one of its prototype's terms |
    | `keys` | Rows of a term, the topic that it tells, and whether only as a last resort |
    """

    arrays: Arrays

    @cached_property
    def topics(self) -> list[Topic]:
        return [Topic(**fields) for fields in json.loads(self.arrays["topics"].tobytes())]

    @cached_property
    def _terms(self) -> tuple[Terms, np.ndarray]:
        terms = Terms(self.arrays["hashes"], self.arrays["numbers"])
        return terms, self.arrays["vectors"].astype(np.float32)

    def _held(self, passages: JudgedPassages) -> sparse.csr_array:
        terms, (hashes, offsets) = self._terms[0], passages.text.tokens.terms(2)
        entries = terms.index.find(hashes)
        pairs = np.flatnonzero((positions(offsets) % 2 == 1) & (entries >= 0))
        entries[pairs - 1] = entries[pairs + 1] = -1
        return indicators(np.append(terms.numbers, -1)[entries], offsets, terms.count)

    def find(self, passages: JudgedPassages) -> Matches:
        stored, sides = self.arrays, passages.sides
        if not self.topics:
            return Matches(np.zeros((len(sides), 0), bool), sides)
        held, prototypes, keys = self._held(passages), stored["prototypes"], stored["keys"]
        sides = np.where((sides == NEUTRAL) & (held @ stored["is_ominous"] > 0), COMPLAINT, sides)
        penalties = OTHER_SIDE_PENALTY * (stored["sides"] != np.c_[[COMPLAINT, NEUTRAL, PRAISE]])
        penalties += stored["strictness"]
        penalties[0, stored["sides"] == PRAISE] = 2
        similarity = unit_rows(held @ self._terms[1], SLACK) @ prototypes.T - penalties[sides + 1]
        similarity *= (
            held @ _pairs(stored["cores"], (held.shape[1], len(prototypes)))
        ).toarray() > 0
        least = np.maximum(MIN_SIMILARITY, RUNNER_UP * similarity.max(axis=1, keepdims=True))
        is_about = (similarity >= least) @ membership(stored["owners"], len(self.topics)).T > 0
        for is_last_resort in (False, True):
            own = _pairs(keys[keys[:, 2] == is_last_resort], (held.shape[1], len(self.topics)))
            is_open = (sides == COMPLAINT) & ~(is_last_resort & is_about.any(axis=1))
            is_about |= ((held @ own).toarray() > 0) & is_open[:, None]
        return Matches(is_about, sides)

    def to_arrays(self) -> Arrays:
        return self.arrays
