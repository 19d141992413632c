"""Choose the words that can name a matter, and give each a vector.

Words that share passages get similar vectors: positive pointwise mutual information (PPMI),
reduced by SVD. A vector's length is the word's weight, which is high for a rare word that keeps
to particular contexts. A passage's vector is the sum of its words' vectors.
"""

from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from wmil.features.word_vectors import WordVectors
from wmil.features.words import count_rows
from wmil.text.hashing import HashIndex
from wmil.text.tokens import Tokens
from wmil.text.vocabulary import Vocabulary

MAX_WORDS = 6000
MAX_DIMENSIONS = 200
WORDS_PER_DIMENSION = 15
STEM_LETTERS = 5
STEM_PULL = 0.5  # how far a word moves towards the other words with its stem
MIN_PMI = 0.4
OTHER_WEIGHT = 0.4  # of a passage that is no complaint, in the counts
LENGTH_SLACK = 0.5  # in squared word weights: one weak word does not get a full-length vector
PRETRAINED_WEIGHT = 1.0


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True).clip(1e-9)


def membership(groups: np.ndarray, count: int) -> sparse.csr_array:
    """Return the matrix that sums rows by group. A row whose group is -1 is left out."""
    rows = np.flatnonzero(groups >= 0)
    ones = np.ones(len(rows), np.float32)
    return sparse.csr_array((ones, (groups[rows], rows)), (count, len(groups)))


def word_matrix(index: HashIndex, width: int, tokens: Tokens) -> sparse.csr_array:
    """Return a row per passage, with 1 for each word of the index that it holds."""
    counts, words, offsets = count_rows(index.find(tokens.hashes), tokens.offsets, width)
    shape = len(offsets) - 1, width
    return sparse.csr_array((np.ones_like(counts), words, offsets.astype(np.int32)), shape)


@dataclass(frozen=True)
class WordSpace:
    """A vector for each word, found by the word's hash."""

    hashes: np.ndarray
    vectors: np.ndarray

    @cached_property
    def _index(self) -> HashIndex:
        return HashIndex(self.hashes)

    def read(self, tokens: Tokens) -> sparse.csr_array:
        return word_matrix(self._index, len(self.hashes), tokens)

    def embed(self, words: sparse.csr_array) -> np.ndarray:
        """Return a vector of nearly unit length for each row of `read`."""
        sums = words @ self.vectors
        sums /= np.sqrt(np.einsum("ij,ij->i", sums, sums) + LENGTH_SLACK)[:, None]
        return sums


def _proper_names(texts: pa.Array) -> pa.Array:
    """Find the words that mostly have a capital inside a sentence: places, brands and people."""
    inner = pc.list_slice(pc.utf8_split_whitespace(texts[:50_000]), 1).flatten()
    inner = pc.utf8_trim(inner, '.,:;!?()"')
    uses = pa.table({"word": pc.utf8_lower(inner), "capital": pc.utf8_is_title(inner)})
    if (pc.mean(uses["capital"]).as_py() or 0) > 0.15:  # as in German, where all nouns have one
        return inner[:0]
    shares = uses.group_by("word").aggregate([("capital", "mean")])
    return shares.filter(pc.field("capital_mean") > 0.55)["word"].combine_chunks()


def topical_words(vocabulary: Vocabulary, reviews: int, texts: pa.Array) -> Vocabulary:
    """Leave out numbers, proper names, the commonest words and those of `english.txt`."""
    lines = files(__package__).joinpath("english.txt").read_text().splitlines()
    listed = [word for line in lines if not line.startswith("#") for word in line.split()]
    unwanted = pa.concat_arrays([pa.array(listed), _proper_names(texts)])
    is_word = pc.match_substring_regex(vocabulary.words, r"^(\pL[\pL\pM'’]+|\p{Lo}\pM*)$")
    plain = pc.replace_substring(vocabulary.words, "’", "'")
    is_wanted = pc.and_not(is_word, pc.is_in(plain, unwanted)).to_numpy(False)
    is_wanted &= vocabulary.reviews < reviews / 2
    return Vocabulary(vocabulary.counts.filter(is_wanted)[:MAX_WORDS])


def stems_of(words: list[str]) -> np.ndarray:
    """Number the words so that those which start alike, as inflections do, share a number."""
    known = set(words)
    bases = (word[:-1] if len(word) > 3 and word[:-1] in known else word for word in words)
    return np.unique([base[:STEM_LETTERS] for base in bases], return_inverse=True)[1]


def repeats_of(words: sparse.csr_array) -> np.ndarray:
    """Count, for each passage, the passages that have just the same words."""
    fingerprints = (words @ np.random.default_rng(0).integers(2**40, size=words.shape[1])).round()
    _, wording, counts = np.unique(fingerprints, return_inverse=True, return_counts=True)
    return counts[wording]


def _associations(
    words: sparse.csr_array, weights: np.ndarray
) -> tuple[sparse.csr_array, np.ndarray]:
    """Return the PPMI of all pairs of words, and each word's mean PPMI with its neighbours."""
    together = (words.T.tocsr() @ (sparse.diags_array(weights) @ words)).tocoo()
    first, second, width = together.row, together.col, words.shape[1]
    with_others = np.where(first == second, 0, together.data)
    totals = np.bincount(first, with_others, width) + 1e-9
    # A word counts as its own neighbour too, so that it lands near the words that it is used with.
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


def learn_space(
    vocabulary: Vocabulary,
    words: sparse.csr_array,
    is_complaint: np.ndarray,
    pretrained: WordVectors | None = None,
) -> WordSpace:
    """Learn the words' vectors from the passages that they occur in.

    Parameters
    ----------
    vocabulary
        The words, commonest first.
    words
        A row per passage, with 1 for each word that it holds.
    is_complaint
        Which passages are negative. They count more, since theirs are the senses that matter most.
    pretrained
        Vectors from another source. They are mixed with those learned here.
    """
    hashes, repeats = vocabulary.counts["hash"].to_numpy(), repeats_of(words)
    importance = np.where(is_complaint, 1, OTHER_WEIGHT).astype(np.float32)
    brevity = np.minimum(1, 6 / np.diff(words.indptr).clip(1))  # a long passage has many pairs
    pmi, specificity = _associations(words, (importance * brevity / repeats**0.5).astype("f4"))

    uses, complaints = importance @ words, is_complaint.astype(np.float32) @ words
    emphasis = sparse.diags_array(uses**0.25)
    dimensions = int(np.clip(len(hashes) // WORDS_PER_DIMENSION, 20, MAX_DIMENSIONS))
    vectors = _centred(_leading_components(emphasis @ pmi @ emphasis, dimensions), complaints)
    if pretrained is not None:
        rows = HashIndex(pretrained.hashes).find(hashes)
        given = _centred(pretrained.table[rows].astype(np.float32), complaints * (rows >= 0))
        given[rows < 0] = 0
        vectors = unit_rows(np.hstack([vectors, PRETRAINED_WEIGHT * given]))

    wordings = (1 / repeats) @ words + 1e-9
    stems = stems_of(vocabulary.words.to_pylist())
    of_stem = unit_rows(membership(stems, stems.max() + 1) @ (vectors * uses[:, None] ** 0.5))
    vectors = unit_rows(vectors + (STEM_PULL + 10 / wordings)[:, None] * of_stem[stems])

    # A word that was seen too seldom to tell is taken to be specific.
    highest = np.quantile(specificity[:1000], 0.8)
    specificity = np.minimum((specificity * wordings + highest * 20) / (wordings + 20), highest)
    weights = specificity * np.log(1 + words.shape[0] / wordings) + 1e-9
    weights /= np.average(weights, weights=complaints + 1e-9)
    # Rounded as they will be stored, so that a saved model finds the same mentions.
    return WordSpace(hashes, (vectors * weights[:, None]).astype(np.float16).astype(np.float32))
