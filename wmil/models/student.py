"""Read with the *student* of a model of format 2: a small convolution over word vectors.

A filter over five words is linear in each of them. So what every word adds to every filter, from
each place in the window, is worked out once, and reading a word takes five rows of that table.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wmil.core.arrays import Arrays
from wmil.core.bags import Bags
from wmil.core.jit import compiled
from wmil.core.pooling import SentenceScores
from wmil.features.sequences import SequenceFeaturiser
from wmil.models.blend import Blend
from wmil.text.bags import TextBags

REACH = 2  # a filter sees so many words on either side
WINDOW = 2 * REACH + 1


@compiled(fastmath=True)
def _convolve(words: np.ndarray, offsets: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Return each filter's maximum over each passage. `table` is by word, place and filter."""
    filters = table.shape[2]
    maxima = np.full((len(offsets) - 1, filters), -1e30, np.float32)
    total = np.empty(filters, np.float32)
    for passage in range(len(maxima)):
        start, end, best = offsets[passage], offsets[passage + 1], maxima[passage]
        for centre in range(start, end):
            total[:] = 0
            for at in range(max(start, centre - REACH), min(end, centre + REACH + 1)):
                row = table[words[at], at - centre + REACH]
                for k in range(filters):
                    total[k] += row[k]
            for k in range(filters):
                best[k] = max(best[k], total[k])
    return maxima


@dataclass(frozen=True)
class Student:
    words: SequenceFeaturiser
    weights: Arrays
    blend: Blend

    @property
    def has_tone(self) -> bool:
        return len(self.weights["output.bias"]) % 2 == 1

    @cached_property
    def _table(self) -> np.ndarray:
        vectors, filters = self.weights["embedding.weight"], self.weights["filters.weight"]
        by_place = filters.reshape(len(filters), WINDOW, -1).transpose(2, 1, 0)
        return np.tensordot(vectors.astype(np.float32), by_place, axes=1)

    def score(self, bags: Bags) -> SentenceScores:
        weights = self.weights
        found = np.maximum(
            _convolve(bags.indices, bags.indptr, self._table) + weights["filters.bias"], 0
        )
        hidden = np.maximum(found @ weights["hidden.weight"].T + weights["hidden.bias"], 0)
        outputs = hidden @ weights["output.weight"].T + weights["output.bias"]
        aspects = outputs.shape[1] // 2
        tone = np.tanh(outputs[:, -1]) if self.has_tone else None
        return SentenceScores(outputs[:, :aspects], outputs[:, aspects : 2 * aspects], tone)

    def joined_with(self, linear: SentenceScores, passages: TextBags) -> SentenceScores:
        """Read the passages, and blend the result with the linear model's."""
        return self.blend.scores(linear, self.score(self.words.transform(passages)))

    def to_arrays(self) -> Arrays:
        return self.words.to_arrays() | self.weights | {"blend": np.array(self.blend)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Student":
        weights = {name: values for name, values in arrays.items() if "." in name}
        words = SequenceFeaturiser.from_arrays(arrays)
        return cls(words, weights, Blend(*arrays["blend"]))
