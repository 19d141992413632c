"""Reviews as bags of sentences, with their tokens and passages."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from wmil.core.ragged import members, unnest
from wmil.errors import DataError
from wmil.settings import VECTORS
from wmil.text.passages import Passages, cut_passages
from wmil.text.sentences import sentence_texts
from wmil.text.tokens import Tokens, tokenise


@dataclass(frozen=True)
class TextBags:
    """Reviews cut into sentences. Review i has `sentences[offsets[i]:offsets[i + 1]]`."""

    sentences: pa.Array
    offsets: np.ndarray
    vectors: dict[str, np.ndarray] = field(default_factory=dict)  # a row per sentence, by origin
    speller: Callable[[pa.Array], pa.Array] | None = None  # changes the tokens, and not the text

    @classmethod
    def from_reviews(cls, reviews: pa.Table) -> "TextBags":
        """Read a table with the columns `text` and `spans`, and any of sentence vectors."""
        sentences, offsets = sentence_texts(reviews["text"], reviews["spans"])
        vectors = {}
        for name in (name for name in reviews.column_names if name.startswith(VECTORS)):
            flat, bounds = unnest(reviews[name])
            if len(np.unique(np.diff(bounds) / np.diff(offsets))) > 1:
                raise DataError("The sentence vectors differ in length. Give all the same.")
            vectors[name] = flat.to_numpy().reshape(len(sentences), -1)
        return cls(sentences, offsets, vectors)

    @classmethod
    def from_lists(cls, lists: pa.Array | pa.ChunkedArray) -> "TextBags":
        return cls(*unnest(lists))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def tokens(self) -> Tokens:
        if "by_passage" in vars(self):  # cuts fall between tokens, so those tokens serve here too
            tokens = self.by_passage.tokens
            return replace(tokens, offsets=tokens.offsets[self.passages.offsets])
        return tokenise(self.speller(self.sentences) if self.speller else self.sentences)

    @cached_property
    def passages(self) -> Passages:
        return cut_passages(self.sentences)

    @cached_property
    def by_passage(self) -> "TextBags":
        """The same reviews, with their passages in the place of their sentences."""
        return TextBags(
            self.passages.texts, self.passages.offsets[self.offsets], speller=self.speller
        )

    def take(self, reviews: np.ndarray) -> "TextBags":
        return self.select(*members(self.offsets, reviews))

    def select(self, sentences: np.ndarray, offsets: np.ndarray) -> "TextBags":
        vectors = {name: rows[sentences] for name, rows in self.vectors.items()}
        return TextBags(self.sentences.take(sentences), offsets, vectors, self.speller)
