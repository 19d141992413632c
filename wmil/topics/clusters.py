"""Group passages around centres. Nothing here is random, so a similar sample gives similar ones."""

import heapq

import numpy as np
from scipy import sparse

from wmil.topics.space import membership, unit_rows

MAX_SEEDS = 1200
NEAR = 0.65  # a passage is near a centre from this share of the typical similarity
STEPS = 3


def _cover(similarity: np.ndarray, weights: np.ndarray, count: int, least: float) -> list[int]:
    """Choose rows one by one, each adding most to the columns' best values: facility location.

    A row's gain can only fall, so only the best row is computed anew.
    """
    best, chosen = np.zeros(similarity.shape[1], np.float32), list[int]()
    queue = sorted(zip((-similarity @ weights).tolist(), range(len(similarity)), strict=True))
    while queue and len(chosen) < count and -queue[0][0] >= least:
        row = heapq.heappop(queue)[1]
        gain = float((similarity[row] - best).clip(0) @ weights)
        if gain < least or (queue and gain < -queue[0][0]):
            heapq.heappush(queue, (-gain, row))
        else:
            chosen.append(row)
            np.maximum(best, similarity[row], out=best)
    return chosen


def _assign(vectors: np.ndarray, centres: np.ndarray, near: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each passage's nearest centre, or −1 where none is `near`, and its similarity."""
    similarity = np.column_stack([np.full(len(vectors), near), vectors @ centres.T])
    return similarity.argmax(axis=1) - 1, similarity.max(axis=1)


def cluster(
    vectors: np.ndarray, held: sparse.csr_array, weights: np.ndarray, count: int, min_size: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """Find up to `count` dense groups of passages.

    Each common term proposes the mean of its passages. Those that cover the passages best are
    kept, so that a common matter does not take the places of rare ones, as it does in k-means.

    Returns
    -------
    The unit centres, each passage's centre or −1, and a passage's typical similarity to its own.
    """
    uses = held.sum(axis=0)
    seeds = np.argsort(-uses, kind="stable")[: min(MAX_SEEDS, np.sum(uses >= min_size))]
    if not len(seeds):
        return vectors[:0], np.full(len(vectors), -1), 1.0
    centres = unit_rows((held[:, seeds] * weights[:, None]).T @ vectors)
    similarity = centres @ vectors.T
    near = NEAR * max(np.median(similarity.max(axis=0)), 0.1)
    similarity -= near
    centres = centres[_cover(similarity.clip(0, out=similarity), weights, count, 0.15 * min_size)]
    nearest, best = _assign(vectors, centres, near)
    for _ in range(STEPS):
        moved = unit_rows(membership(nearest, len(centres), weights * best**2) @ vectors)
        centres = moved[np.bincount(nearest + 1, minlength=len(centres) + 1)[1:] >= min_size]
        nearest, best = _assign(vectors, centres, near)
    return centres, nearest, float(np.median(best))
