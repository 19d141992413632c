"""Sentence vectors as rows for the linear model."""

from dataclasses import dataclass

import numpy as np

from wmil.core.arrays import Arrays
from wmil.core.bags import Bags
from wmil.errors import DataError
from wmil.features.encoder import SentenceEncoder
from wmil.features.word_vectors import WordVectors
from wmil.settings import FeatureSettings
from wmil.text.bags import TextBags

Embedder = SentenceEncoder | WordVectors | None  # None: the user supplies the vectors


def _vectors(settings: FeatureSettings, embedder: Embedder, text: TextBags) -> np.ndarray:
    # Format 1 ignored what an encoder declares, so its models cannot use ingestion's vectors.
    is_format_1 = isinstance(embedder, SentenceEncoder) and not embedder.tokeniser.usage.is_declared
    if settings.vector_column in text.vectors and not is_format_1:
        return text.vectors[settings.vector_column]
    if not embedder:
        raise DataError(
            f"This model takes a vector for each sentence, as in the column '{settings.source}'. "
            "Give them in that column, or to analyze(..., vectors=...)."
        )
    return embedder.embed(text)


@dataclass(frozen=True)
class VectorFeaturiser:
    """Centres the vectors, and scales them so that a typical one has length 1."""

    settings: FeatureSettings
    embedder: Embedder
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(
        cls, settings: FeatureSettings, embedder: Embedder, sample: TextBags
    ) -> "VectorFeaturiser":
        vectors = _vectors(settings, embedder, sample).astype(np.float64)
        spread = vectors.std(axis=0) * np.sqrt(vectors.shape[1])
        scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-12)
        return cls(
            settings, embedder, vectors.mean(axis=0).astype(np.float32), scale.astype(np.float32)
        )

    @property
    def width(self) -> int:
        return len(self.centre)

    def transform(self, reviews: TextBags) -> Bags:
        vectors = _vectors(self.settings, self.embedder, reviews)
        if vectors.shape[1] != self.width:
            raise DataError(
                f"These vectors have {vectors.shape[1]} numbers, and the model's have {self.width}."
            )
        # A sentence with no known word has the vector 0, and says nothing.
        rows = (vectors - self.centre) * self.scale * vectors.any(axis=1, keepdims=True)
        indices = np.tile(np.arange(self.width, dtype=np.int32), len(rows))
        return Bags(reviews.offsets, np.arange(len(rows) + 1) * self.width, indices, rows.ravel())

    def to_arrays(self) -> Arrays:
        own = {"centre": self.centre, "scale": self.scale}
        return own | (self.embedder.to_arrays() if self.embedder else {})

    @classmethod
    def from_arrays(cls, settings: FeatureSettings, arrays: Arrays) -> "VectorFeaturiser":
        embedder: Embedder = None
        if settings.space == "encoder":
            embedder = SentenceEncoder.from_arrays(arrays)
        elif settings.space == "word_vectors":
            embedder = WordVectors(arrays["hashes"], arrays["table"])
        return cls(settings, embedder, arrays["centre"], arrays["scale"])
