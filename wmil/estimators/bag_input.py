"""Check and pack what an estimator is given: a list of bags, and their ratings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from wmil.core.ragged import offsets_of


def stack_bags(
    bags: Sequence[Any], features: int | None = None
) -> tuple[sparse.csr_array, np.ndarray]:
    """Return one matrix of all the sentences, and each bag's offsets into it."""
    if sparse.issparse(bags) or not len(bags):
        raise ValueError("Give a list of bags, each a matrix with one row per sentence.")
    matrices = [
        bag.tocsr() if sparse.issparse(bag) else np.asarray(bag, np.float64) for bag in bags
    ]
    for number, bag in enumerate(matrices):
        if bag.ndim != 2 or not bag.shape[0]:
            raise ValueError(f"Bag {number} has shape {bag.shape}; it needs one row per sentence.")
        features = features or bag.shape[1]
        if bag.shape[1] != features:
            raise ValueError(f"Bag {number} has {bag.shape[1]} features, not {features}.")
    if any(map(sparse.issparse, matrices)):
        stacked = sparse.vstack(
            [m if sparse.issparse(m) else sparse.csr_array(m) for m in matrices]
        )
    else:
        stacked = np.vstack(matrices)
    # In double precision until they are centred: a large offset would round the signal away.
    rows = sparse.csr_array(stacked, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    if not np.isfinite(rows.data).all():
        raise ValueError("The bags hold NaN or infinity.")
    return rows, offsets_of([bag.shape[0] for bag in matrices])


def as_targets(y: ArrayLike, bags: int) -> np.ndarray:
    """Return the ratings with one column per aspect, and NaN where a bag is not rated."""
    targets = np.asarray(y, np.float64)
    if targets.ndim not in {1, 2} or len(targets) != bags:
        raise ValueError(f"y has shape {targets.shape}; it needs a row for each of {bags} bags.")
    targets = targets.reshape(bags, -1)
    if np.isinf(targets).any() or np.isnan(targets).all(axis=0).any():
        raise ValueError("Each column of y needs some ratings, and none may be infinite.")
    return targets
