"""Correct shares and costs for missed and wrong mentions, from a random sample of labelled reviews.

This is prediction-powered inference. All reviews give the detected share D and its cost, and the
labels what is wrong with them:

    share = D − wrong + missed
    cost  = detected cost − wrong × its effect + missed × its effect

A few hundred labels hold only a handful of such reviews, too few for a normal interval. So the
intervals are simulated, with Clopper and Pearson's bounds for the rates and normal effects.
"""

from typing import NamedTuple

import numpy as np

from wmil.inference.costs import Estimate

DRAWS = 4000
EFFECT_PRIOR = 2  # in reviews: how far an effect keeps to that of the detected complaints


class Labels(NamedTuple):
    """The randomly drawn reviews, for one topic."""

    truth: np.ndarray
    detected: np.ndarray  # by a model that did not learn from the review's label
    weights: np.ndarray  # the inverse of the chance of being drawn
    residuals: np.ndarray  # the rating less what its item and other topics explain, or NaN

    def accuracy(self) -> tuple[float | None, float | None]:
        """Return the precision and the recall, or None for one that no review bears on."""
        hits = self.weights @ (self.truth & self.detected)
        precision, recall = (
            float(hits / (self.weights @ among)) if among.any() else None
            for among in (self.detected, self.truth)
        )
        return precision, recall


class Interval(NamedTuple):
    value: float
    low: float
    high: float


def _effective(weights: np.ndarray) -> np.ndarray:
    """Scale weights so that they add up to Kish's effective number of reviews."""
    return weights * weights.sum() / max(weights @ weights, 1e-12)


def _errors(
    labels: Labels, is_detected: bool, effect: float, noise: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw how often the detected or the other reviews are in error, and those reviews' effect.

    The rates have a row for each of their two bounds. The first draw is the estimate.
    """
    own = labels.detected == is_detected
    weights, is_error = _effective(labels.weights[own]), labels.truth[own] != is_detected
    errors = weights @ is_error
    added = np.array([[1e-3], [1 - 1e-3]])
    rates = rng.beta(errors + added, weights.sum() - errors + 1 - added, (2, DRAWS))
    rates[:, 0] = errors / (weights.sum() + 0.5)
    is_rated = own & (labels.truth != is_detected) & ~np.isnan(labels.residuals)
    weights = _effective(labels.weights[is_rated])
    certainty = weights.sum() + EFFECT_PRIOR
    mean = (weights @ labels.residuals[is_rated] + EFFECT_PRIOR * effect) / certainty
    return rates, mean + noise / np.sqrt(certainty) * np.r_[0, rng.standard_normal(DRAWS - 1)]


def _interval(draws: np.ndarray) -> Interval:
    value, ends = draws[0, 0], np.quantile(draws, [0.025, 0.975], axis=1)
    return Interval(value, min(ends.min(), value), max(ends.max(), value))


def corrected(
    share: Estimate, effect: Estimate, labels: Labels, noise: float
) -> tuple[Interval, Interval]:
    """Return one topic's share and its cost, each with its 95% interval.

    Parameters
    ----------
    share, effect
        As detected.
    noise
        The standard deviation of the residuals.
    """
    rng = np.random.default_rng(0)
    detected, of_detected = (
        own.value + np.sqrt(own.variance) * np.r_[0, rng.standard_normal(DRAWS - 1)]
        for own in (share, effect)
    )
    wrong, of_wrong = _errors(labels, True, float(effect.value) / 2, noise, rng)
    missed, of_missed = _errors(labels, False, float(effect.value), noise, rng)
    wrong, missed = wrong[::-1] * detected, missed * (1 - detected)
    shares = (detected - wrong + missed).clip(0, 1)
    costs = (detected * of_detected - wrong * of_wrong + missed * of_missed).clip(None, 0)
    return _interval(shares), _interval(costs)
