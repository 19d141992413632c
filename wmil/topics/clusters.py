"""Group the passages of one side, complaint or praise, into matters.

Nothing here is random. Each frequent term stands for the mean of the passages that hold it. Similar
terms are grouped, and k-means moves the groups' centres to the passages near them. These
*prototypes* are narrow, so twins among them are then joined: a matter is a set of prototypes.
"""

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse.csgraph import connected_components

from wmil.topics.space import membership, unit_rows
from wmil.topics.topic_set import MIN_SIMILARITY

MAX_SEED_TERMS = 1500
LOOSE_SEEDS = 0.3  # the share of the terms, those with the most scattered passages, that seed none
SEED_SIMILARITY = 0.55
TWIN_SIMILARITY = 0.58
CORE_SHARE = 0.05  # of its passages, that a core term of a prototype is in
CORE_SIMILARITY = 0.5
# A term links stock wordings if it is in this share of each, and they have this share of its uses.
STOCK_COVER, STOCK_EXCLUSIVENESS = 0.2, 0.65
SLACK = 0.22  # how much less similar than its median passage another may be to a prototype


def _average_linkage(similarity: np.ndarray, least: float) -> np.ndarray:
    """Number the groups whose members' mean cosine is at least `least`."""
    if len(similarity) < 2:
        return np.zeros(len(similarity), np.int64)
    distances = (1 - similarity)[np.triu_indices(len(similarity), 1)].clip(0)
    return fcluster(linkage(distances, "average"), 1 - least, "distance") - 1


def nearest(passages: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    """Return each passage's nearest prototype, or -1 where none is near."""
    if not len(prototypes):
        return np.full(len(passages), -1)
    similarity = passages @ prototypes.T
    best = similarity.argmax(axis=1)
    return np.where(similarity[np.arange(len(best)), best] >= MIN_SIMILARITY, best, -1)


def find_prototypes(
    held: sparse.csr_array, passages: np.ndarray, min_size: int, known: list[int]
) -> np.ndarray:
    """Return the unit centres of the dense groups that have at least `min_size` passages.

    `held` has the passages' terms, and `passages` their vectors. The `known` terms always seed one.
    """
    uses = held.sum(axis=0)
    seeds = np.argsort(-uses, kind="stable")[:MAX_SEED_TERMS]
    seeds = seeds[uses[seeds] >= min_size]
    if not len(seeds):
        return passages[:0]
    sums = held[:, seeds].T @ passages
    tightness = np.linalg.norm(sums, axis=1) / uses[seeds]
    sums = sums[(tightness >= np.quantile(tightness, LOOSE_SEEDS)) | np.isin(seeds, known)]
    groups = _average_linkage(unit_rows(sums) @ unit_rows(sums).T, SEED_SIMILARITY)
    prototypes = unit_rows(membership(groups, groups.max() + 1) @ sums)
    for _ in range(2):
        members = membership(nearest(passages, prototypes), len(prototypes))
        prototypes = unit_rows(members @ passages)[members.sum(axis=1) >= min_size]
    return prototypes


def core_terms(
    prototypes: np.ndarray, counts: np.ndarray, sizes: np.ndarray, vectors: np.ndarray
) -> np.ndarray:
    """Tell, for each prototype and term, whether the term is both near it and common in it."""
    is_common = counts >= np.maximum(CORE_SHARE * sizes, 3)[:, None]
    return is_common & (prototypes @ unit_rows(vectors).T >= CORE_SIMILARITY)


def strictness(
    prototypes: np.ndarray, passages: np.ndarray, members: sparse.csr_array
) -> np.ndarray:
    """Tell how much more than `MIN_SIMILARITY` each prototype asks, the more the tighter it is."""
    groups = np.split(members.indices, members.indptr[1:-1])
    medians = [
        np.median(passages[own] @ centre) if len(own) else 0
        for centre, own in zip(prototypes, groups, strict=False)
    ]
    return (np.array(medians) - SLACK - MIN_SIMILARITY).clip(0)


def stock_links(counts: np.ndarray, uses: np.ndarray, is_stock: np.ndarray) -> np.ndarray:
    """Tell which prototypes are stock wordings that share a term which others seldom use.

    A wording that many reviews repeat draws a prototype of its own, and bends its terms' vectors
    away from those of the matter's other wordings.
    """
    holds = (counts >= STOCK_COVER * counts.max(axis=1, keepdims=True)) & is_stock[:, None]
    is_exclusive = (counts * holds).sum(axis=0) >= STOCK_EXCLUSIVENESS * uses
    shared = holds[:, is_exclusive].astype(np.float32)
    return shared @ shared.T > 0


def join_twins(
    prototypes: np.ndarray,
    counts: np.ndarray,
    uses: np.ndarray,
    distinct: list[int],
    links: np.ndarray,
) -> np.ndarray:
    """Number the prototypes so that those which are near, or have one main term, share a number.

    Parameters
    ----------
    counts, uses
        The passages that hold each term: those of each prototype, and all.
    distinct
        Terms that are known to be different matters, although they may often come together.
    links
        Which prototypes are twins for another reason.
    """
    heads = np.argmax(counts**2 / (uses + 1), axis=1)
    is_distinct, is_alike = np.isin(heads, distinct), heads[:, None] == heads
    similarity = prototypes @ prototypes.T
    similarity[np.outer(is_distinct, is_distinct) & ~is_alike] = -1
    groups = _average_linkage(similarity, TWIN_SIMILARITY)
    groups = connected_components((groups[:, None] == groups) | is_alike)[1]
    for first, second in np.argwhere(np.triu(links)):
        is_joined = np.isin(groups, groups[[first, second]])
        if len(np.unique(heads[is_joined & is_distinct])) <= 1:
            groups[is_joined] = groups[first]
    return np.unique(groups, return_inverse=True)[1]
