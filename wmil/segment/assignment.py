"""Match a review's sentences to aspects. Each result holds a sentence per review and aspect."""

from itertools import pairwise

import numpy as np

from wmil.core.ragged import owners

NONE = -1


def match_aspects(fit: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Give each aspect a different sentence, for the greatest total fit (Hungarian algorithm).

    In a review with fewer sentences than aspects, the aspects left over get `NONE`.
    """
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    chosen = np.full((len(offsets) - 1, fit.shape[1]), NONE)
    for review, (start, end) in enumerate(pairwise(offsets.tolist())):
        sentences, aspects = linear_sum_assignment(fit[start:end], maximize=True)
        chosen[review, aspects] = start + sentences
    return chosen


def diversify(fit: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Give each sentence its best aspect, except that every aspect must occur once (Eq. 12)."""
    aspects = fit.argmax(axis=1)
    # Sentences left free score their maximum, so the matching minimises what is given up.
    chosen = match_aspects(fit - fit.max(axis=1, keepdims=True), offsets)
    aspects[chosen[chosen != NONE]] = np.nonzero(chosen != NONE)[1]
    return aspects


def best_of_own(fit: np.ndarray, aspects: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Pick each aspect's best sentence among those given to it, or `NONE` if it has none."""
    chosen = np.full((len(offsets) - 1, fit.shape[1]), NONE)
    sentences = np.flatnonzero(aspects != NONE)
    cells = owners(offsets)[sentences] * fit.shape[1] + aspects[sentences]
    own_fit = fit[sentences, aspects[sentences]]
    best = np.full(chosen.size, -np.inf)
    np.maximum.at(best, cells, own_fit)
    winners = np.flatnonzero(own_fit == best[cells])
    won, first = np.unique(cells[winners], return_index=True)
    chosen.ravel()[won] = sentences[winners[first]]
    return chosen


def one_for_every_aspect(fit: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Pick a sentence for every aspect. A review that is too short lends one to several."""
    chosen = match_aspects(fit, offsets)
    for review in np.flatnonzero((chosen == NONE).any(axis=1)):
        best = offsets[review] + fit[offsets[review] : offsets[review + 1]].argmax(axis=0)
        chosen[review] = np.where(chosen[review] == NONE, best, chosen[review])
    return chosen
