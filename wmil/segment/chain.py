"""Forward-backward over the sentences of many reviews. The CRF and the HMM both use it."""

from typing import NamedTuple

import numpy as np

from wmil.core.jit import compiled


class Chain(NamedTuple):
    """The log-potentials of a linear chain that do not depend on the sentences."""

    transitions: np.ndarray  # [from, to]
    first: np.ndarray
    last: np.ndarray

    @classmethod
    def split_off(cls, matrix: np.ndarray) -> tuple[np.ndarray, "Chain"]:
        """Undo `np.vstack([rows, *chain])`."""
        start = len(matrix) - matrix.shape[1] - 2
        return matrix[:start], cls(matrix[start:-2], matrix[-2], matrix[-1])


class Posterior(NamedTuple):
    marginals: np.ndarray  # per sentence and state
    counts: Chain  # expected uses of each potential, summed over the reviews
    log_partition: float  # summed over the reviews


@compiled(error_model="numpy", fastmath={"reassoc", "contract", "arcp"})
def _forward_backward(
    marginals: np.ndarray, offsets: np.ndarray, transitions: np.ndarray
) -> tuple[np.ndarray, float]:
    """Turn potentials into marginals in place. Returns transition counts and log Z."""
    states = len(transitions)
    reach = np.ones_like(marginals)  # reach[t, k] = Σ_j α[t − 1, j] · transitions[j, k]
    pairs = np.zeros((states, states))
    ratio = np.empty(states)
    log_partition = 0.0
    for review in range(len(offsets) - 1):
        first, end = offsets[review], offsets[review + 1]
        for t in range(first, end):
            total = 0.0
            for k in range(states):
                if t > first:
                    incoming = 0.0
                    for j in range(states):
                        incoming += marginals[t - 1, j] * transitions[j, k]
                    reach[t, k] = incoming
                marginals[t, k] *= reach[t, k]
                total += marginals[t, k]
            for k in range(states):
                marginals[t, k] /= total
            log_partition += np.log(total)
        # P(j at t, k at t + 1) = α[t, j] · transitions[j, k] · P(k at t + 1) / reach[t + 1, k]
        for t in range(end - 2, first - 1, -1):
            for k in range(states):
                ratio[k] = marginals[t + 1, k] / reach[t + 1, k]
            for j in range(states):
                total = 0.0
                for k in range(states):
                    joint = marginals[t, j] * transitions[j, k] * ratio[k]
                    pairs[j, k] += joint
                    total += joint
                marginals[t, j] = total
    return pairs, log_partition


def posterior(scores: np.ndarray, offsets: np.ndarray, chain: Chain) -> Posterior:
    """Compute the marginals from log-potentials per sentence and state. −∞ forbids a state."""
    firsts, lasts = offsets[:-1], offsets[1:] - 1
    marginals = np.array(scores, np.float64, order="C")
    marginals[firsts] += chain.first
    marginals[lasts] += chain.last
    peak = row_max(marginals)
    marginals -= peak[:, None]
    np.exp(marginals, out=marginals)
    # Clipped, so that a line search's wild guess cannot make a state unreachable.
    transitions = np.exp(chain.transitions.clip(-100, 100), dtype=np.float64)
    pairs, log_partition = _forward_backward(marginals, offsets, transitions)
    counts = Chain(pairs, marginals[firsts].sum(axis=0), marginals[lasts].sum(axis=0))
    return Posterior(marginals, counts, log_partition + peak.sum())


def row_max(matrix: np.ndarray) -> np.ndarray:
    """Return `max(axis=1)`, several times faster than NumPy does when the rows are short."""
    peak = matrix[:, 0].copy()
    for column in matrix.T[1:]:
        np.maximum(peak, column, out=peak)
    return peak
