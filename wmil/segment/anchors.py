"""Keep each aspect to its subject, even one that few reviews discuss."""

import numpy as np
import pyarrow as pa

from wmil.features.encoder import SentenceEncoder
from wmil.segment.words import SentenceWords
from wmil.settings import Aspect
from wmil.text.tokens import tokenise
from wmil.text.vocabulary import Vocabulary

# The sentences of a sound aspect reach 0.36 to 1 on hotels and beer, and leftovers 0.15 to 0.21.
MIN_LIKENESS = 0.3
MIN_NAMED = 10
CANDIDATES, MAX_RELATED, MIN_SIMILARITY = 4000, 8, 0.6
DESCRIPTIVE_SHARE = 0.05  # a word of a description that is in more of the reviews is a general one


def has_drifted(text: SentenceWords, aspects: np.ndarray, word_vectors: np.ndarray) -> np.ndarray:
    """Tell, for each aspect, whether most of its sentences are unlike those that name it.

    Parameters
    ----------
    aspects
        The number of each sentence's aspect.
    """
    vectors = text.words @ word_vectors.astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6)
    vectors -= vectors.mean(axis=0)
    drifted = np.zeros(text.keywords.shape[1], bool)
    for aspect, is_named in enumerate(text.keywords.T):
        others = vectors[(aspects == aspect) & ~is_named]
        if MIN_NAMED <= is_named.sum() < len(others):
            named = vectors[is_named].mean(axis=0)
            drifted[aspect] = others.mean(axis=0) @ named < MIN_LIKENESS * named @ named
    return drifted


def related_words(
    name: str, aspect: Aspect, words: Vocabulary, reviews: int, encoder: SentenceEncoder | None
) -> tuple[str, ...]:
    """List the corpus's words that mean what an aspect's name, keywords or description do.

    Without an encoder, these are the less common words of the description.
    """
    described = words.find(tokenise(pa.array([aspect.description or ""])).hashes)
    described = described[described >= 0]
    described = described[words.reviews[described] < DESCRIPTIVE_SHARE * reviews]
    if not encoder:
        return tuple(words.words.take(described).to_pylist())
    anchors = encoder.encode(pa.array([*(aspect.keywords or [name.replace("_", " ")])]))
    candidates = np.union1d(np.arange(min(CANDIDATES, len(words))), described)
    vectors = encoder.encode(words.words.take(candidates))
    similarity = (vectors @ anchors.T).max(axis=1)
    if aspect.description:  # a word is further from a sentence than from another word
        whole = vectors @ encoder.encode(pa.array([aspect.description]))[0]
        similarity = np.maximum(similarity, whole + 0.15 + 0.2 * np.isin(candidates, described))
    best = np.argsort(-similarity)[:MAX_RELATED]
    return tuple(words.words.take(candidates[best[similarity[best] >= MIN_SIMILARITY]]).to_pylist())
