"""A linear-chain conditional random field (Eq. 11), trained on partial labels."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from wmil.core.ragged import members
from wmil.segment.chain import Chain, posterior

Structure = Literal["logreg", "crf-u", "crf-d"]


@dataclass(frozen=True)
class Observations:
    """Sentences as sparse word features and a few dense ones, grouped into reviews."""

    words: sparse.csr_array
    dense: np.ndarray
    offsets: np.ndarray

    def take(self, reviews: np.ndarray) -> tuple["Observations", np.ndarray]:
        """Return these reviews, and the numbers of their sentences."""
        sentences, offsets = members(self.offsets, reviews)
        return Observations(self.words[sentences], self.dense[sentences], offsets), sentences


@dataclass(frozen=True)
class Crf:
    word_weights: np.ndarray
    dense_weights: np.ndarray
    chain: Chain

    def to_matrix(self) -> np.ndarray:
        """Stack all the weights, with one column per state."""
        return np.vstack([self.word_weights, self.dense_weights, *self.chain])

    @classmethod
    def from_matrix(cls, weights: np.ndarray, dense_features: int) -> "Crf":
        words, chain = Chain.split_off(weights)
        return cls(words[:-dense_features], words[-dense_features:], chain)

    def scores(self, seen: Observations) -> np.ndarray:
        return seen.words @ self.word_weights + seen.dense @ self.dense_weights

    def marginals(self, seen: Observations) -> np.ndarray:
        return posterior(self.scores(seen), seen.offsets, self.chain).marginals

    def loss(self, seen: Observations, allowed: np.ndarray) -> tuple[float, "Crf"]:
        """Return −log P(every sentence is in one of its `allowed` states), and its gradient."""
        scores = self.scores(seen)
        free = posterior(scores, seen.offsets, self.chain)
        held = posterior(np.where(allowed, scores, -np.inf), seen.offsets, self.chain)
        excess = (free.marginals - held.marginals).astype(scores.dtype)
        chain = Chain(*(a - b for a, b in zip(free.counts, held.counts, strict=True)))
        gradient = Crf(seen.words.T @ excess, seen.dense.T @ excess, chain)
        return free.log_partition - held.log_partition, gradient


def _constrain(chain: Chain, structure: Structure) -> Chain:
    """Project a chain, or its gradient, onto the potentials that the structure permits."""
    if structure == "crf-d":
        return chain
    if structure == "crf-u":
        return chain._replace(transitions=(chain.transitions + chain.transitions.T) / 2)
    return Chain(*map(np.zeros_like, chain))


def fit_crf(
    seen: Observations,
    allowed: np.ndarray,
    structure: Structure,
    l2: float,
    steps: int = 100,
    prior: Crf | None = None,
) -> Crf:
    """Minimise the loss + l2 · ‖w − prior‖² / 2 by L-BFGS."""
    from scipy import optimize  # slow to import, and scoring does not need it

    states = allowed.shape[1]
    used = np.flatnonzero(np.bincount(seen.words.indices, minlength=seen.words.shape[1]))
    compact = Observations(seen.words[:, used], seen.dense, seen.offsets)
    centre = np.zeros((seen.words.shape[1] + seen.dense.shape[1] + states + 2, states))
    if prior:
        centre = prior.to_matrix().astype(np.float64)
    moving = np.append(used, np.arange(seen.words.shape[1], len(centre)))
    # Rare and common features differ in curvature by orders of magnitude. Dividing by its
    # square root lets L-BFGS converge in tens of steps instead of hundreds.
    masses = [compact.words.power(2).sum(axis=0), np.sum(seen.dense**2, axis=0)]
    masses.append(np.full(states + 2, len(seen.offsets)))
    scale = 1 / np.sqrt(0.05 * np.concatenate(masses) + l2)[:, None]

    def unpack(weights: np.ndarray) -> Crf:
        crf = Crf.from_matrix(weights.astype(seen.dense.dtype), seen.dense.shape[1])
        return replace(crf, chain=_constrain(crf.chain, structure))

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        change = flat.reshape(-1, states) * scale
        loss, slope = unpack(centre[moving] + change).loss(compact, allowed)
        gradient = replace(slope, chain=_constrain(slope.chain, structure)).to_matrix()
        return loss + l2 * np.sum(change**2) / 2, ((gradient + l2 * change) * scale).ravel()

    options = {"maxiter": steps, "ftol": 1e-5, "maxcor": 6}
    start = np.zeros(len(moving) * states)
    with threadpool_limits(1):  # on products this small, threads mostly wait for each other
        found = optimize.minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
    centre[moving] += found.x.reshape(-1, states) * scale
    return unpack(centre)
