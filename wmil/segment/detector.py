"""Recognise the aspects that a passage mentions, also in words that are no keywords.

A passage is the sum of its words' vectors. One logistic regression for each aspect learns from
the keywords and from the CRF, so that a passage can mention several aspects, or none.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from wmil.core.arrays import Arrays
from wmil.core.ragged import owners
from wmil.features.embeddings import from_neighbours
from wmil.features.sequences import SequenceFeaturiser
from wmil.features.words import inverse_frequency
from wmil.segment.words import WordReader
from wmil.text.bags import TextBags

DIMENSIONS = 64
INVERSE_PENALTY = 3.0
# An aspect that has only keywords may take this many passages without a keyword for each one
# with: none if its keywords are in a thousandth of the passages, and five if in a fiftieth.
NARROWEST_RATE, RATE_PER_EXTRA, MOST_EXTRAS = 0.001, 0.004, 5
SWOLLEN = 2  # if the CRF gives an aspect so many times more than that, it is not learned from


def word_vectors(reader: WordReader, sample: TextBags) -> np.ndarray:
    """Learn a vector for each of the reader's words, and weigh it by IDF."""
    featuriser = SequenceFeaturiser(reader.vocabulary)
    vectors = from_neighbours([featuriser.transform(sample)], featuriser.width, DIMENSIONS)[1:]
    weights = inverse_frequency(reader.vocabulary.reviews, reader.reviews)
    return (vectors * weights[:, None]).astype(np.float16)


@dataclass(frozen=True)
class Detector:
    vectors: np.ndarray  # for each word
    weights: np.ndarray  # for each dimension and aspect
    intercepts: np.ndarray
    floors: np.ndarray  # for each aspect: the least log-odds of a passage without a keyword

    @cached_property
    def _table(self) -> np.ndarray:
        return self.vectors.astype(np.float32)

    def embed(self, words: sparse.csr_array) -> np.ndarray:
        sums = words @ self._table
        sums /= np.sqrt(np.einsum("ij,ij->i", sums, sums)).clip(1e-6)[:, None]
        return sums

    def log_odds(self, words: sparse.csr_array) -> np.ndarray:
        return self.embed(words) @ self.weights + self.intercepts

    @classmethod
    def fit(
        cls,
        vectors: np.ndarray,
        reader: WordReader,
        reviews: TextBags,
        sentence_aspects: np.ndarray,
        is_bounded: list[bool],
    ) -> "Detector":
        """Learn from the CRF's aspects. A bounded one may not swell far past its keywords."""
        from sklearn.linear_model import LogisticRegression  # slow to import, and only needed here

        passages, aspects = reader.read(reviews.by_passage), len(is_bounded)
        weights = np.zeros((vectors.shape[1], aspects), np.float32)
        detector = cls(vectors, weights, *np.zeros((2, aspects), np.float32))
        rows, sentence = detector.embed(passages.words), owners(reviews.passages.offsets)
        # A passage that names an aspect need not share the aspect of the rest of its sentence.
        is_alone = np.diff(reviews.passages.offsets)[sentence] == 1
        follows_sentence = is_alone | ~passages.keywords.any(axis=1)
        for aspect, is_named in enumerate(passages.keywords.T):
            is_about = is_named | (follows_sentence & (sentence_aspects[sentence] == aspect))
            extras = np.clip((is_named.mean() - NARROWEST_RATE) / RATE_PER_EXTRA, 0, MOST_EXTRAS)
            room = int(extras * is_named.sum()) if is_bounded[aspect] else len(rows)
            if np.sum(is_about & ~is_named) > SWOLLEN * room:
                is_about = is_named
            if is_about.all() or not is_about.any():
                detector.floors[aspect] = -np.inf if is_about.any() else np.inf
                continue
            model = LogisticRegression(C=INVERSE_PENALTY, class_weight="balanced", tol=1e-3)
            model.fit(rows, is_about)
            weights[:, aspect], detector.intercepts[aspect] = model.coef_[0], model.intercept_[0]
            ranked = np.sort(model.decision_function(rows)[~is_named])[::-1]
            detector.floors[aspect] = np.r_[np.inf, ranked[:-1], -np.inf][min(room, len(ranked))]
        return detector

    def to_arrays(self) -> Arrays:
        return {f"detector_{name}": getattr(self, name) for name in self.__dataclass_fields__}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Detector | None":
        if "detector_weights" not in arrays:
            return None
        return cls(*(arrays[f"detector_{name}"] for name in cls.__dataclass_fields__))
