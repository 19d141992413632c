"""Where word embeddings start: learned from the words' neighbours, or taken from a file.

Each function gives a row per word number, with zeros for a word that it knows nothing of.
"""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from wmil.core.bags import Bags
from wmil.core.ragged import owners
from wmil.features.sequences import SequenceFeaturiser
from wmil.features.word_vectors import WordVectors

WINDOW = 4
CONTEXT_WORDS = 5000
CONTEXT_SMOOTHING = 0.75  # as in word2vec, or rare neighbours would weigh most


def _leading_directions(matrix: np.ndarray | sparse.csr_array, size: int) -> np.ndarray:
    from sklearn.utils.extmath import randomized_svd  # slow to import, and not needed to score

    left, singular, _ = randomized_svd(matrix, min(size, *matrix.shape), n_iter=3, random_state=0)
    vectors = np.pad(left * np.sqrt(singular), ((0, 0), (0, size - len(singular))))
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.divide(vectors, lengths, out=np.zeros_like(vectors), where=lengths > 1e-6)


def principal_components(vectors: np.ndarray, size: int) -> np.ndarray:
    """Centre the vectors, and shorten them to `size` numbers and to unit length."""
    return _leading_directions(vectors - vectors.mean(axis=0), size)


def from_neighbours(sample: Iterable[Bags], width: int, size: int) -> np.ndarray:
    """Learn word vectors from the words that occur near each other.

    They are the SVD of the positive pointwise mutual information (Levy, Goldberg and Dagan, 2015).
    """
    counts = sparse.csr_array((width, width), dtype=np.float32)
    for bags in sample:
        words, sentence = bags.indices, owners(bags.indptr)
        for distance in range(1, WINDOW + 1):
            is_pair = sentence[distance:] == sentence[:-distance]
            pairs = words[:-distance][is_pair], words[distance:][is_pair]
            weights = np.full(len(pairs[0]), 1 / distance, np.float32)
            counts += sparse.csr_array((weights, pairs), counts.shape)
    counts = (counts + counts.T)[:, :CONTEXT_WORDS].tocoo()
    of_word, of_context = counts.sum(axis=1), counts.sum(axis=0) ** CONTEXT_SMOOTHING
    expected = of_word[counts.row] * of_context[counts.col] / of_context.sum()
    counts.data = np.log(counts.data / expected).clip(0)
    counts.eliminate_zeros()
    return _leading_directions(counts.tocsr(), size)


def from_file(vectors: WordVectors, featuriser: SequenceFeaturiser, size: int) -> np.ndarray:
    """Take the principal components of a file's word vectors, which may have any length."""
    rows = vectors.find(featuriser.vocabulary.counts["hash"].to_numpy())
    known = vectors.table[rows[rows >= 0]]
    table = np.zeros((featuriser.width, known.shape[1]), np.float32)
    table[1:][rows >= 0] = known - known.mean(axis=0)
    return _leading_directions(table, size)
