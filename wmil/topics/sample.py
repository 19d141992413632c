"""Read the sample that topics are learned from: its terms, its space and its vectors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow.compute as pc
from scipy import sparse

from wmil.core.softmax_regression import SoftmaxRegression, fit_softmax
from wmil.features.encoder import SentenceEncoder
from wmil.text.names import find_names
from wmil.topics.space import Space
from wmil.topics.terms import choose_terms
from wmil.topics.topic import CLEAR_COMPLAINT, COMPLAINT, NEUTRAL, JudgedPassages

# The text that the encoder reads to learn from, which takes it about a minute of one core.
COMPLAINT_BYTES, OTHER_BYTES = 1_000_000, 400_000
MIN_STEMS = 20


@dataclass(frozen=True)
class Sample:
    """Passages of random reviews, as a space sees them.

    Parameters
    ----------
    held
        A row per passage, with 1 for each term that it holds.
    stems
        The number of the terms that are words. The pairs come after them.
    names
        The words of the sample that are names of people.
    read, encoded
        The numbers of the passages that the encoder has read, and its vectors. Without an encoder
        they are the passages that it would have read, and None.
    """

    passages: JudgedPassages
    language: str
    encoder: SentenceEncoder | None
    space: Space
    held: sparse.csr_array
    stems: int
    names: set[str]
    read: np.ndarray
    encoded: np.ndarray | None

    @cached_property
    def sides(self) -> np.ndarray:
        """The passages' sides, with a mild complaint taken as neutral."""
        return _clear_sides(self.passages)

    @cached_property
    def side_model(self) -> SoftmaxRegression:
        """Tells from its terms which side a text takes: complaint, neither or praise."""
        sides = np.eye(3)[self.passages.sides[self.read] + 1]
        return fit_softmax([self.held[self.read]], sides, 2.0)

    @cached_property
    def vectors(self) -> np.ndarray:
        """Every passage's vector from the table of terms."""
        return self.space.embed(self.held)

    @cached_property
    def refined(self) -> np.ndarray:
        """The best vectors that there are of the passages in `read`."""
        quick = self.vectors[self.read]
        return quick if self.encoded is None else self.space.refined(quick, self.encoded)


def _clear_sides(passages: JudgedPassages) -> np.ndarray:
    return np.where(passages.polarity <= CLEAR_COMPLAINT, COMPLAINT, passages.sides.clip(NEUTRAL))


def _affordable(passages: JudgedPassages) -> np.ndarray:
    """Choose the first complaints and the first other passages, as far as the budgets go."""
    sizes = pc.binary_length(passages.text.sentences).to_numpy()
    is_complaint = _clear_sides(passages) == COMPLAINT
    complaints, others = np.cumsum(sizes * is_complaint), np.cumsum(sizes * ~is_complaint)
    for_others = OTHER_BYTES + max(0, COMPLAINT_BYTES - complaints[-1])
    return np.flatnonzero(
        np.where(is_complaint, complaints <= COMPLAINT_BYTES, others <= for_others)
    )


def read_sample(
    passages: JudgedPassages, language: str, encoder: SentenceEncoder | None
) -> Sample | None:
    """Learn a space from the passages, or return None if they have too few words."""
    text = passages.text
    names = find_names(text.sentences, text.tokens, language)
    terms, stems = choose_terms(text, names)
    if stems < MIN_STEMS:
        return None
    held, read = terms.read(text.tokens), _affordable(passages)
    encoded = encoder.encode(text.sentences.take(read)) if encoder else None
    known = None if encoded is None else (read, encoded)
    space = Space.learn(terms, stems, held, _clear_sides(passages) == COMPLAINT, known)
    return Sample(passages, language, encoder, space, held, stems, names, read, encoded)
