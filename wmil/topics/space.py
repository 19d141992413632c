"""Give each term a vector.

Terms that share passages get similar vectors: positive pointwise mutual information (PPMI),
reduced by SVD. A vector's length is the term's weight, which is high for a rare term that keeps
to particular contexts. A passage's vector is the sum of its terms' vectors.
"""

import numpy as np
from scipy import sparse

from wmil.features.word_vectors import WordVectors
from wmil.topics.terms import SpelledTerms, Terms

MAX_DIMENSIONS = 160
MIN_DIMENSIONS = 80
TERMS_PER_DIMENSION = 12
MIN_PMI = 0.4
OTHER_WEIGHT = 0.4  # of a passage that is no complaint, in the counts
LENGTH_SLACK = 0.5  # in squared weights: one weak term does not get a full-length vector
RAREST = 0.001
RARE_USES = 8
LEANING_POWER = 0.35
PRETRAINED_WEIGHT = 0.8


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True).clip(1e-9)


def membership(groups: np.ndarray, count: int) -> sparse.csr_array:
    """Return the matrix that sums rows by group. A row whose group is -1 is left out."""
    rows = np.flatnonzero(groups >= 0)
    ones = np.ones(len(rows), np.float32)
    return sparse.csr_array((ones, (groups[rows], rows)), (count, len(groups)))


def embed(held: sparse.csr_array, vectors: np.ndarray) -> np.ndarray:
    """Return a vector of nearly unit length for each row of `Terms.read`."""
    sums = held @ vectors
    sums /= np.sqrt(np.einsum("ij,ij->i", sums, sums) + LENGTH_SLACK)[:, None]
    return sums


def repeats_of(held: sparse.csr_array) -> np.ndarray:
    """Count, for each passage, the passages that have just the same terms."""
    fingerprints = (held @ np.random.default_rng(0).integers(2**40, size=held.shape[1])).round()
    _, wording, counts = np.unique(fingerprints, return_inverse=True, return_counts=True)
    return counts[wording]


def _associations(
    held: sparse.csr_array, weights: np.ndarray
) -> tuple[sparse.csr_array, np.ndarray]:
    """Return the PPMI of all pairs of terms, and each term's mean PPMI with its neighbours."""
    together = (held.T.tocsr() @ (sparse.diags_array(weights) @ held)).tocoo()
    first, second, width = together.row, together.col, held.shape[1]
    with_others = np.where(first == second, 0, together.data)
    totals = np.bincount(first, with_others, width) + 1e-9
    # A term counts as its own neighbour too, so that it lands near the terms that it is used with.
    seen = np.where(first == second, 0.3 * together.data, together.data)
    pmi = np.log((seen + 1) / (totals[first] * totals[second] / totals.sum() + 1)).clip(0)
    strong = pmi > MIN_PMI
    cells = pmi[strong].astype(np.float32), (first[strong], second[strong])
    specificity = np.bincount(first, pmi * with_others, width) / totals
    return sparse.csr_array(cells, together.shape), specificity


def _leading_components(matrix: sparse.csr_array | np.ndarray, count: int) -> np.ndarray:
    """Return U·√S of the matrix's SVD, by the randomised method of Halko et al. (2011)."""
    shape = matrix.shape[1], min(count + 10, *matrix.shape)
    basis = matrix @ np.random.default_rng(0).standard_normal(shape, np.float32)
    for _ in range(2):
        basis = matrix @ (matrix.T @ np.linalg.qr(basis)[0])
    basis = np.linalg.qr(basis)[0]
    projected = matrix.T @ basis
    squares, rotation = np.linalg.eigh(projected.T @ projected)
    return (basis @ rotation * squares.clip(0) ** 0.25)[:, ::-1][:, :count]


def _centred(vectors: np.ndarray, uses: np.ndarray) -> np.ndarray:
    """Remove what all complaints have in common, so that what is left is their subject."""
    vectors = unit_rows(vectors)
    return unit_rows(vectors - np.average(vectors, axis=0, weights=uses + 1e-9))


def _pretrained_vectors(terms: Terms, pretrained: WordVectors, uses: np.ndarray) -> np.ndarray:
    """Give each term the mean vector of its words, or zeros if none of them has one."""
    rows = pretrained.find(terms.hashes)
    entries = membership(np.where(rows >= 0, terms.numbers, -1), terms.count)
    is_known = entries.sum(axis=1) > 0
    sums = entries @ unit_rows(pretrained.table[rows].astype(np.float32))
    return _centred(sums, uses * is_known) * is_known[:, None]


def learn_vectors(
    spelled: SpelledTerms,
    held: sparse.csr_array,
    is_complaint: np.ndarray,
    pretrained: WordVectors | None = None,
) -> np.ndarray:
    """Learn the terms' vectors from the passages that they occur in.

    Parameters
    ----------
    held
        A row per passage, with 1 for each term that it holds.
    is_complaint
        Which passages are negative. They count more, since theirs are the senses that matter most.
    pretrained
        Vectors from another source. They are mixed with those learned here.
    """
    terms, repeats = spelled.terms, repeats_of(held)
    importance = np.where(is_complaint, 1, OTHER_WEIGHT).astype(np.float32)
    brevity = np.minimum(1, 6 / np.diff(held.indptr).clip(1))  # a long passage has many pairs
    pmi, specificity = _associations(held, (importance * brevity / repeats**0.5).astype("f4"))

    uses, complaints = importance @ held, is_complaint.astype(np.float32) @ held
    emphasis = sparse.diags_array(uses**0.25)
    dimensions = int(np.clip(terms.count // TERMS_PER_DIMENSION, MIN_DIMENSIONS, MAX_DIMENSIONS))
    vectors = _centred(_leading_components(emphasis @ pmi @ emphasis, dimensions), complaints)
    if pretrained is not None:
        given = _pretrained_vectors(terms, pretrained, complaints)
        vectors = unit_rows(np.hstack([vectors, PRETRAINED_WEIGHT * given]))

    # A term that was seen too seldom to tell is taken to be specific.
    wordings = (1 / repeats) @ held + 1e-9
    highest = np.quantile(specificity[np.argsort(-uses)[:800]], 0.8)
    specificity = np.minimum((specificity * wordings + highest * 20) / (wordings + 20), highest)
    specificity[list(spelled.names)] = highest
    # A term that is too rare to make a topic must not drown one that does.
    common = held.shape[0] * RAREST
    rarity = np.log(1 + held.shape[0] / (wordings + common)) * (uses / (uses + RARE_USES)) ** 0.5
    leaning = (complaints + 5 * is_complaint.mean()) / (held.sum(axis=0) + 5)
    weights = (
        specificity * rarity * np.maximum(leaning, is_complaint.mean()) ** LEANING_POWER + 1e-9
    )
    weights /= np.average(weights, weights=complaints + 1e-9)
    # Rounded as they will be stored, so that a saved model finds the same mentions.
    return (vectors * weights[:, None]).astype(np.float16).astype(np.float32)
