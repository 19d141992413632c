"""Sentences as the maximum, minimum and mean of their words' pretrained vectors."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pyarrow as pa

from wmil.core.arrays import Arrays
from wmil.core.jit import compiled
from wmil.errors import DataError
from wmil.text.bags import TextBags
from wmil.text.hashing import HashIndex
from wmil.text.tokens import tokenise
from wmil.text.vocabulary import Vocabulary

# Such files list the commonest words first. These are kept even if no training review has them.
COMMON_WORDS = 50_000


@compiled
def _pool(words: np.ndarray, offsets: np.ndarray, table: np.ndarray) -> np.ndarray:
    pooled = np.zeros((len(offsets) - 1, 3, table.shape[1]), np.float32)
    for sentence in range(len(pooled)):
        known, out = 0, pooled[sentence]
        for word in words[offsets[sentence] : offsets[sentence + 1]]:
            if word >= 0:
                known += 1
                for at, value in enumerate(table[word]):
                    out[0, at] = value if known == 1 else max(out[0, at], value)
                    out[1, at] = value if known == 1 else min(out[1, at], value)
                    out[2, at] += (value - out[2, at]) / known
    return pooled.reshape(len(pooled), 3 * table.shape[1])


@dataclass(frozen=True)
class WordVectors:
    hashes: np.ndarray
    table: np.ndarray

    @cached_property
    def _index(self) -> HashIndex:
        return HashIndex(self.hashes)

    def find(self, hashes: np.ndarray) -> np.ndarray:
        """Return the row of `table` for each word's hash, or -1 for an unknown word."""
        return self._index.find(hashes)

    def embed(self, text: TextBags) -> np.ndarray:
        return _pool(self.find(text.tokens.hashes), text.tokens.offsets, self.table)

    def to_arrays(self) -> Arrays:
        return {"hashes": self.hashes, "table": self.table}

    @classmethod
    def parse(cls, lines: Iterable[str], corpus: Vocabulary) -> "WordVectors":
        """Read word2vec's or GloVe's text format. Of a word's spellings, the first one counts."""
        entries = (line.rstrip().partition(" ") for line in lines)
        entries = (entry for entry in entries if " " in entry[2])  # not word2vec's header
        found: dict[int, np.ndarray] = {}
        read = 0
        while chunk := list(islice(entries, 10_000)):
            words = [word for word, _, _ in chunk]
            tokens = tokenise(pa.array(words))
            single = np.flatnonzero(np.diff(tokens.offsets) == 1)
            hashes = tokens.hashes[tokens.offsets[single]]
            is_wanted = (read + single < COMMON_WORDS) | (corpus.find(hashes) >= 0)
            for at, key in zip(single[is_wanted], hashes[is_wanted].tolist(), strict=True):
                if key not in found and words[at].replace("'", "").isalnum():
                    found[key] = np.array(chunk[at][2].split(), np.float32)
            read += len(chunk)
        hashes = np.array(list(found), np.uint64)
        if not (corpus.find(hashes) >= 0).any():
            raise DataError("it has no word of the reviews")
        return cls(hashes, np.array(list(found.values())))
