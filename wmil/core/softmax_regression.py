"""Multinomial logistic regression on several blocks of features, dense or sparse."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

Blocks = Sequence[np.ndarray | sparse.csr_array]


class SoftmaxRegression(NamedTuple):
    weights: list[np.ndarray]  # for each block: a row per feature, and a column per class
    bias: np.ndarray

    def logits(self, blocks: Blocks) -> np.ndarray:
        return sum(
            (block @ own for block, own in zip(blocks, self.weights, strict=True)), self.bias
        )

    def probabilities(self, blocks: Blocks) -> np.ndarray:
        return special.softmax(self.logits(blocks), axis=1)


def fit_softmax(blocks: Blocks, targets: np.ndarray, penalty: float) -> SoftmaxRegression:
    """Minimise the summed cross-entropy plus `penalty` · ‖weights‖² / 2.

    `targets` has each row's probabilities of the classes, times the row's weight.
    """
    from scipy.optimize import minimize  # slow to import, and scoring does without

    ends, totals = np.cumsum([block.shape[1] for block in blocks]), targets.sum(axis=1)[:, None]

    def unpacked(flat: np.ndarray) -> SoftmaxRegression:
        *weights, bias = np.vsplit(flat.astype(np.float32).reshape(ends[-1] + 1, -1), ends)
        return SoftmaxRegression(weights, bias)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        logs = special.log_softmax(unpacked(flat).logits(blocks), axis=1)
        errors = np.float32(totals * np.exp(logs) - targets)
        gradient = np.vstack([*(block.T @ errors for block in blocks), errors.sum(axis=0)])
        penalised = np.r_[flat[: -logs.shape[1]], 0 * logs[0]]
        value = penalty * penalised @ penalised / 2 - np.sum(targets * logs, dtype=float)
        return value, gradient.ravel() + penalty * penalised

    start, options = np.zeros((ends[-1] + 1) * targets.shape[1]), {"maxiter": 50, "maxcor": 5}
    return unpacked(minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x)
