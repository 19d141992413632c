"""What a topic is, what it is looked for in, and what is found."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from wmil.core.arrays import Arrays
from wmil.core.ragged import members, owners
from wmil.text.bags import TextBags

COMPLAINT, NEUTRAL, PRAISE = -1, 0, 1  # the sides that a passage can take
NO_TOPIC = ("none", "other")  # labels that are no ids; the second is for a matter without a topic
# In a label: that the topics which it does not name were not looked for, and the prefix of a no.
UNREAD, NOT = "?", "not:"
USUAL_WORDS = 9
CLEAR_COMPLAINT = -0.6  # topics are found in passages this harsh, and a harsher one counts the same


@dataclass(frozen=True)
class Topic:
    """An entry of the codebook. Its fields up to `reach` are the columns of the table `topics`."""

    topic: str  # the id, which a retrained model keeps
    name: str
    kind: Literal["complaint", "request", "praise", "own"]
    aspect: str | None
    phrases: list[str]
    # How many complaints it finds for each one that the first topic with its id found.
    reach: float = 1.0
    description: str = ""
    definition: str | None = None  # of a described topic: a hash of what it was learned from


@dataclass(frozen=True)
class JudgedPassages:
    """The passages of some reviews, with what the rating model says of them.

    Parameters
    ----------
    text
        The reviews, with passages in the place of sentences.
    polarity, sides
        From −1 to 1, and as `COMPLAINT`, `NEUTRAL` or `PRAISE`.
    mood
        The predicted rating of each passage's review, from 0 to 1.
    """

    text: TextBags
    polarity: np.ndarray
    sides: np.ndarray
    mood: np.ndarray

    def __len__(self) -> int:
        return len(self.sides)

    @cached_property
    def review_of(self) -> np.ndarray:
        return owners(self.text.offsets)

    @cached_property
    def cues(self) -> np.ndarray:
        """A row per passage: its polarity, the logarithm of its relative length, and 1."""
        length = np.log((np.diff(self.text.tokens.offsets) + 1) / (USUAL_WORDS + 1))
        polarity = self.polarity.clip(CLEAR_COMPLAINT)
        return np.column_stack([polarity, length, np.ones(len(self))]).astype(np.float32)

    @classmethod
    def of_complaints(cls, texts: Sequence[str]) -> "JudgedPassages":
        """Take each text for a review of one clear complaint."""
        text, ones = TextBags(pa.array(texts), np.arange(len(texts) + 1)), np.ones(len(texts))
        return cls(text, -0.5 * ones, np.full(len(texts), COMPLAINT), 0 * ones)

    def take(self, reviews: np.ndarray) -> "JudgedPassages":
        rows, offsets = members(self.text.offsets, reviews)
        text = self.text.select(rows, offsets)
        return JudgedPassages(text, self.polarity[rows], self.sides[rows], self.mood[rows])


class Matches(NamedTuple):
    """Which topics each passage is about, and the side that it takes on them."""

    is_about: np.ndarray
    sides: np.ndarray

    def counted(self, topics: list[Topic]) -> np.ndarray:
        """Keep the mentions that take their topic's side. Those of a request may take any."""
        wanted = [PRAISE if topic.kind == "praise" else COMPLAINT for topic in topics]
        is_request = np.array([topic.kind == "request" for topic in topics], bool)
        return self.is_about & ((self.sides[:, None] == wanted) | is_request)


class TopicSet(Protocol):
    """A model's topics: a `Codebook`, or the `WordTopics` that format 2 stored."""

    @property
    def topics(self) -> list[Topic]: ...

    def find(self, passages: JudgedPassages) -> Matches: ...

    def to_arrays(self) -> Arrays: ...
