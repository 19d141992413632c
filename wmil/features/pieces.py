"""Sentences as the word pieces of a pretrained encoder."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from wmil.core.arrays import Arrays
from wmil.core.bags import Bags
from wmil.core.ragged import offsets_of
from wmil.features.usage import Usage
from wmil.text.bags import TextBags

if TYPE_CHECKING:
    from tokenizers import Tokenizer


def as_rows(sequences: list[list[int]], offsets: np.ndarray) -> Bags:
    """Make bags in which a row's `indices` are the pieces of one sequence, in order."""
    pieces = np.fromiter(chain.from_iterable(sequences), np.int32)
    indptr = offsets_of(np.fromiter(map(len, sequences), np.int64))
    return Bags(offsets, indptr, pieces, np.ones(len(pieces), np.float32))


@dataclass(frozen=True)
class PieceTokeniser:
    """Cuts text into pieces. It holds the encoder's `tokenizer.json`, and so needs no hub."""

    definition: bytes
    usage: Usage

    @cached_property
    def _tokenizer(self) -> "Tokenizer":
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_buffer(self.definition)
        tokenizer.no_padding()
        tokenizer.enable_truncation(self.usage.max_tokens)
        return tokenizer

    def transform(self, reviews: TextBags) -> Bags:
        """Give each sentence a row whose `indices` are its pieces in order, at least one."""
        texts = [self.usage.prefix + text for text in reviews.sentences.to_pylist()]
        rows = [found.ids or [0] for found in self._tokenizer.encode_batch_fast(texts)]
        return as_rows(rows, reviews.offsets)

    def to_arrays(self) -> Arrays:
        return {"tokenizer": np.frombuffer(self.definition, np.uint8), **self.usage.to_arrays()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "PieceTokeniser":
        return cls(arrays["tokenizer"].tobytes(), Usage.from_arrays(arrays))


def batches_of_one_length(rows: Bags, most_pieces: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Group rows into matrices of pieces, each with the numbers of its rows.

    Nothing is padded, so no work is wasted and a row's result does not depend on its neighbours.
    """
    lengths, batches = np.diff(rows.indptr), []
    for length in np.unique(lengths):
        alike = np.flatnonzero(lengths == length)
        for numbers in np.array_split(
            alike, min(len(alike), -(-len(alike) * length // most_pieces))
        ):
            pieces = rows.indices[rows.indptr[numbers, None] + np.arange(length)]
            batches.append((numbers, pieces.astype(np.int64)))
    return batches
