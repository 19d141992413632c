"""A passage's *tone*: whether it is a complaint, praise or neither, whatever its review's stars.

Two of its five classes are for opinions that are *turned*: their words say the opposite, as in
"not exactly welcoming", "I wish it were clean" or "better than that awful place". They are learned
from which words stand before a word of praise or of complaint, so no list of such words decides.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse, special

from wmil.core.arrays import Arrays
from wmil.core.jit import compiled
from wmil.core.softmax_regression import SoftmaxRegression
from wmil.features.encoder import SentenceEncoder
from wmil.polarity.lexicon import Lexicon
from wmil.text.bags import TextBags
from wmil.text.hashing import HashIndex

NEGATIVE, NEUTRAL, POSITIVE, TURNED_NEGATIVE, TURNED_POSITIVE = CLASSES = range(5)
TERM_WEIGHT, SCOPE_WEIGHT, LEXICON_WEIGHT = 0.2, 0.3, 0.8
USUAL_TERMS = 9


@compiled
def _scoped_terms(
    terms: np.ndarray, valence: np.ndarray, offsets: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return CSR arrays of each passage's terms, and its sums of positive and negative valence.

    A term before praise has a second column, `width` further, and one before a complaint a third.
    """
    values, columns = np.empty(2 * len(terms), np.float32), np.empty(2 * len(terms), np.int32)
    indptr, sums = np.zeros(len(offsets), np.int32), np.zeros((len(offsets) - 1, 2), np.float32)
    cells = 0
    for passage in range(len(sums)):
        scale = (max(offsets[passage + 1] - offsets[passage], 1) / USUAL_TERMS) ** -0.25
        for at in range(offsets[passage + 1] - 1, offsets[passage] - 1, -1):
            later = sums[passage, 0] - sums[passage, 1]
            if terms[at] >= 0:
                values[cells], columns[cells] = TERM_WEIGHT * scale, terms[at]
                values[cells + 1] = SCOPE_WEIGHT * scale
                columns[cells + 1] = terms[at] + (width if later > 0 else 2 * width)
                cells += 2 if later else 1
            sums[passage, int(valence[at] < 0)] += abs(valence[at])
        indptr[passage + 1] = cells
    return values[:cells], columns[:cells], indptr, sums


@dataclass(frozen=True)
class WordFeatures:
    """The words and pairs that tone is read from, and the lexicon if the language has one."""

    hashes: np.ndarray
    lexicon: Lexicon | None

    @cached_property
    def _index(self) -> HashIndex:
        return HashIndex(self.hashes)

    def of(self, passages: TextBags, valence: np.ndarray, denies: np.ndarray) -> list:
        """Return the blocks of features, given what `Lexicon.read` says of the passages."""
        (hashes, offsets), width = passages.tokens.terms(2), len(self.hashes)
        of_terms = self.lexicon.valence_of(hashes) if self.lexicon else np.zeros(len(hashes), "f4")
        *cells, sums = _scoped_terms(self._index.find(hashes), of_terms, offsets, width)
        totals = np.tanh(np.column_stack([valence, sums, 1.5 * np.abs(valence), 9 * denies]) / 3)
        terms = sparse.csr_array(tuple(cells), (len(offsets) - 1, 3 * width))
        return [terms, (LEXICON_WEIGHT * totals).astype(np.float32)]


class Tone(NamedTuple):
    """What each passage says in itself."""

    opinion: np.ndarray  # the log-odds that it holds an opinion
    direction: np.ndarray  # half the log-odds that this is praise
    turned: np.ndarray  # the probability that its words say the opposite

    @classmethod
    def of(cls, logits: np.ndarray) -> Self:
        odds = special.softmax(logits, axis=1).T + 1e-9
        against, towards = (
            odds[NEGATIVE] + odds[TURNED_NEGATIVE],
            odds[POSITIVE] + odds[TURNED_POSITIVE],
        )
        opinion, direction = (
            np.log((against + towards) / odds[NEUTRAL]),
            np.log(towards / against) / 2,
        )
        return cls(opinion, direction, odds[TURNED_NEGATIVE] + odds[TURNED_POSITIVE])


def doubts(logits: np.ndarray, passages: TextBags) -> np.ndarray:
    """Tell how much there is to gain from the encoder's reading of each passage, for its cost."""
    odds = special.softmax(logits, axis=1)
    sides = odds[:, :TURNED_NEGATIVE].copy()
    sides[:, [NEGATIVE, POSITIVE]] += odds[:, TURNED_NEGATIVE:]
    return (1 - sides.max(axis=1)) / np.sqrt(np.diff(passages.tokens.offsets) + 2)


@dataclass(frozen=True)
class ToneModel:
    """Reads tone from words, and with an encoder where those leave doubt.

    Parameters
    ----------
    quick, careful
        The regressions on `words`, and on those with the encoder's vector, which taught it.
    least_doubt
        From which the encoder reads a passage. It is chosen in training, by the size of the corpus.
    """

    words: WordFeatures
    quick: SoftmaxRegression
    careful: SoftmaxRegression | None = None
    least_doubt: float = np.inf
    encoder: SentenceEncoder | None = None

    def read(self, passages: TextBags, valence: np.ndarray, denies: np.ndarray) -> Tone:
        features = self.words.of(passages, valence, denies)
        logits = self.quick.logits(features)
        if self.careful and self.encoder and self.least_doubt < np.inf:
            rows = np.flatnonzero(doubts(logits, passages) >= self.least_doubt)
            if len(rows):
                encoded = self.encoder.encode(passages.sentences.take(rows))
                logits[rows] = self.careful.logits([*(own[rows] for own in features), encoded])
        return Tone.of(logits)

    def to_arrays(self) -> Arrays:
        """Return all but the lexicon and the encoder, which are stored elsewhere."""
        arrays = {"tone.hashes": self.words.hashes, "tone.least_doubt": np.array(self.least_doubt)}
        arrays["tone.has_lexicon"] = np.array(bool(self.words.lexicon))
        for name, own in {"quick": self.quick, "careful": self.careful}.items():
            for at, values in enumerate([own.bias, *own.weights] if own else []):
                arrays[f"tone.{name}.{at}"] = values
        return arrays

    @classmethod
    def from_arrays(
        cls, arrays: Arrays, lexicon: Lexicon | None, encoder: SentenceEncoder | None
    ) -> Self:
        def regression(name: str, blocks: int) -> SoftmaxRegression:
            bias, *weights = (arrays[f"tone.{name}.{at}"] for at in range(blocks + 1))
            return SoftmaxRegression(weights, bias)

        words = WordFeatures(arrays["tone.hashes"], lexicon if arrays["tone.has_lexicon"] else None)
        careful = regression("careful", 3) if encoder else None
        return cls(
            words, regression("quick", 2), careful, float(arrays["tone.least_doubt"]), encoder
        )
