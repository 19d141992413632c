"""Set two lots of reviews side by side, or each group beside the others, like for like."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from wmil.inference.contrasts import FALSE_DISCOVERY_RATE, Contrast, contrast, q_values
from wmil.inference.tally import Panel, Tally

A, B = 0, 1  # the `time` of the two sides
MIN_RATINGS = 10
MIN_OVERLAP = 0.3  # the share of the evidence that must be left when comparing within items


class Comparison(NamedTuple):
    """A value for each topic. The first two have a row for each side."""

    complaints: np.ndarray
    reviews: np.ndarray
    ratio: np.ndarray  # of A's rate to B's among like reviews
    q_value: np.ndarray
    is_within_items: bool  # or else the sides share too few, and only lengths are alike


def _two_sides(counts: np.ndarray, exposure: np.ndarray, panel: Panel) -> Contrast:
    members = panel.tally.members[:1, : len(counts)]
    return contrast(counts, exposure, members, np.array([A]), np.array([B])).at(0)


def compare(tally: Tally) -> Comparison:
    """Test each topic's share for a difference between the two sides."""
    panel = Panel(tally, np.array([A, B, B + 1]))
    reviews = panel.weighed(np.ones(tally.kinds))
    within = np.sum(reviews.prod(axis=1) / reviews.sum(axis=1).clip(1))
    is_within_items = bool(within >= MIN_OVERLAP * reviews.sum(axis=0).prod() / reviews.sum())
    complaints, tracked, ratios, p_values = [], [], [], []
    for topic in range(tally.topics):
        counts, exposure = panel.of(topic)
        complaints.append(counts.sum(axis=0))
        tracked.append(panel.weighed(np.tile(tally.reach[:, topic] > 0, tally.lengths)).sum(axis=0))
        if not is_within_items:
            counts, exposure = (values.sum(axis=0, keepdims=True) for values in (counts, exposure))
        found = _two_sides(counts, exposure, panel)
        ratios.append(found.ratio(prior=0.25)[0])
        p_values.append(
            two_shares_p_value(found, complaints[-1].sum() / max(tracked[-1].sum(), 1))[0]
        )
    voiced, read = (np.reshape(own, (-1, 2)).T.round().astype(int) for own in (complaints, tracked))
    return Comparison(voiced, read, np.array(ratios), q_values(np.array(p_values)), is_within_items)


def two_shares_p_value(found: Contrast, share: np.ndarray | float) -> np.ndarray:
    """Allow for a review's complaining at most once, which makes a large share vary less."""
    return found.overdispersed(np.maximum(1 - share, 0.05)).p_value()


class Standing(NamedTuple):
    """How each group's complaints of one topic stand beside those of the other groups."""

    expected: np.ndarray  # its complaints, if its reviews were like the others' of their length
    p_value: np.ndarray


def standing(counts: np.ndarray, exposure: np.ndarray, groups: np.ndarray) -> Standing:
    total, counts, chance = (
        counts.sum(),
        counts[groups],
        exposure[groups] / max(exposure.sum(), 1e-12),
    )
    own = Contrast(
        counts, np.full(len(counts), total), total * chance, total * chance * (1 - chance)
    )
    return Standing((total - counts) * chance / (1 - chance).clip(1e-9), own.p_value())


def mean_standing(
    reviews: np.ndarray, means: np.ndarray, usual: float, spread: float
) -> np.ndarray:
    """Tell which groups' mean ratings are clearly above the `usual` one (1), or below it (−1)."""
    z = (
        np.nan_to_num(means - usual)
        * np.sqrt(reviews * (reviews >= MIN_RATINGS))
        / max(spread, 1e-9)
    )
    is_clear = (
        q_values(2 * ndtr(-np.abs(z)), np.count_nonzero(reviews >= MIN_RATINGS))
        <= FALSE_DISCOVERY_RATE
    )
    return (np.sign(z) * is_clear).astype(int)
