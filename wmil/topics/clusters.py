"""Group the passages of one side, complaint or praise, into matters.

Nothing here is random. Each frequent word stands for the mean of the passages that hold it. Similar
words are grouped, and k-means moves the groups' centres to the passages near them. These
*prototypes* are narrow, so twins among them are then joined: a matter is a set of prototypes.
"""

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse.csgraph import connected_components

from wmil.topics.topic_set import MIN_SIMILARITY
from wmil.topics.words import membership, unit_rows

MAX_SEED_WORDS = 1500
LOOSE_SEEDS = 0.3  # the share of the words, those with the most scattered passages, that seed none
SEED_SIMILARITY = 0.55
TWIN_SIMILARITY = 0.5
STOCK_SHARE = 0.4  # a prototype is a stock wording if this share of its passages are repeats
STOCK_SIMILARITY = 0.35


def _average_linkage(vectors: np.ndarray, similarity: float) -> np.ndarray:
    """Number the groups whose members' mean cosine is at least `similarity`."""
    if len(vectors) < 2:
        return np.zeros(len(vectors), np.int64)
    distances = (1 - vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].clip(0)
    return fcluster(linkage(distances, "average"), 1 - similarity, "distance") - 1


def nearest(passages: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    """Return each passage's nearest prototype, or -1 where none is near."""
    if not len(prototypes):
        return np.full(len(passages), -1)
    similarity = passages @ prototypes.T
    best = similarity.argmax(axis=1)
    return np.where(similarity[np.arange(len(best)), best] >= MIN_SIMILARITY, best, -1)


def find_prototypes(words: sparse.csr_array, passages: np.ndarray, min_size: int) -> np.ndarray:
    """Return the unit centres of the dense groups that have at least `min_size` passages."""
    uses = words.sum(axis=0)
    seeds = np.argsort(-uses, kind="stable")[:MAX_SEED_WORDS]
    seeds = seeds[uses[seeds] >= min_size]
    if not len(seeds):
        return passages[:0]
    sums = words[:, seeds].T @ passages
    tightness = np.linalg.norm(sums, axis=1) / uses[seeds]
    sums = sums[tightness >= np.quantile(tightness, LOOSE_SEEDS)]
    groups = _average_linkage(unit_rows(sums), SEED_SIMILARITY)
    prototypes = unit_rows(membership(groups, groups.max() + 1) @ sums)
    for _ in range(2):
        members = membership(nearest(passages, prototypes), len(prototypes))
        prototypes = unit_rows(members @ passages)[members.sum(axis=1) >= min_size]
    return prototypes


def join_twins(
    prototypes: np.ndarray, stems: np.ndarray, stem_uses: np.ndarray, repeated: np.ndarray
) -> np.ndarray:
    """Number the prototypes so that those of one matter share a number.

    A wording that many reviews repeat draws a prototype of its own, and bends its words' vectors
    away from those of the matter's other wordings. So such prototypes are also joined in a chain,
    by the words that they share and that other passages seldom use.

    Parameters
    ----------
    stems
        For each prototype and word stem, the number of its passages that hold the stem.
    stem_uses
        The number of all passages that hold each stem.
    repeated
        The share of each prototype's passages whose wording is repeated.
    """
    groups = _average_linkage(prototypes, TWIN_SIMILARITY)
    is_stock = repeated > STOCK_SHARE
    exclusiveness = stems[is_stock].sum(axis=0) / (stem_uses + 1)
    profiles = unit_rows(np.sqrt(stems * exclusiveness))
    is_near = profiles @ profiles.T + prototypes @ prototypes.T > STOCK_SIMILARITY
    is_twin = (groups[:, None] == groups) | (is_near & np.outer(is_stock, is_stock))
    return connected_components(is_twin)[1]
