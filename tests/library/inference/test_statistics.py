import numpy as np
import pytest
from scipy import sparse, stats

from wmil.inference import costs
from wmil.inference.contrasts import contrast, q_values
from wmil.inference.corrections import Labels, corrected


def of_two_periods(counts, exposure):
    members = sparse.csr_array(np.ones((1, len(counts))))
    return contrast(
        np.float32(counts), np.float32(exposure), members, np.array([0]), np.array([1])
    ).at((0, 0))


def test_the_test_of_one_stratum_is_the_exact_binomial():
    assert of_two_periods([[7, 10]], [[20, 500]]).p_value() == pytest.approx(
        2 * stats.binom.sf(6, 17, 20 / 520), rel=1e-3
    )


def test_strata_undo_simpsons_paradox():
    counts, reviews = np.array([[180, 20], [2, 18]]), np.array([[900, 100], [100, 900]])
    assert of_two_periods(counts.sum(axis=0)[None], reviews.sum(axis=0)[None]).p_value() < 1e-9
    within = of_two_periods(counts, reviews)
    assert (within.ratio(), within.p_value()) == pytest.approx((1, 1), abs=0.01)


def test_q_values_are_those_of_benjamini_and_hochberg():
    p_values = np.random.default_rng(0).random(50) ** 4
    np.testing.assert_allclose(q_values(p_values), stats.false_discovery_control(p_values))


@pytest.mark.parametrize("recall", [0.4, 0.9])
def test_corrected_intervals_cover_what_the_detected_ones_miss(recall):
    covered, share, effect = [], 0.04, -1.2
    for seed in range(60):
        rng = np.random.default_rng(seed)
        truth = rng.random(20_000) < share
        detected = rng.random(20_000) < np.where(truth, recall, 0.005)
        ratings = effect * truth + rng.normal(size=20_000)
        fitted = costs.regress(
            sparse.csr_array(detected[:, None] * 1.0), ratings, np.zeros(20_000, int)
        )
        own = fitted.effects.take(0)
        labels = Labels(
            truth[:300],
            detected[:300],
            np.ones(300),
            (fitted.residuals + own.value * detected)[:300],
        )
        found = corrected(costs.shares(detected.sum(), np.array(20_000)), own, labels, 1.0)
        covered.append(
            [
                low <= true <= high
                for (_, low, high), true in zip(found, (share, share * effect), strict=True)
            ]
        )
    assert (np.mean(covered, axis=0) >= 0.9).all()


def test_an_effect_is_told_from_those_of_its_item_and_of_the_complaint_that_goes_with_it():
    covered = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        items = rng.integers(40, size=4000)
        is_shabby = items < 10
        smell = rng.random(4000) < np.where(is_shabby, 0.2, 0.02)
        noise = rng.random(4000) < np.where(smell, 0.5, 0.05)
        ratings = 4 - 0.7 * is_shabby - smell - 0.3 * noise + rng.normal(0, 0.8, 4000)
        opinions = sparse.csr_array(np.column_stack([smell, noise]).astype(float))
        effect = costs.regress(opinions, ratings, items).effects
        covered.append(np.abs(effect.value - [-1, -0.3]) < costs.Z * effect.variance**0.5)
    assert np.mean(covered) > 0.85


def test_an_items_share_counts_as_far_as_its_own_reviews_vouch_for_it():
    lone, few, many = costs.shrunk_shares(np.array([1, 3, 300]), np.array([1, 3, 1000])).value
    assert lone == 0 and few < many == pytest.approx(0.3, abs=0.005)
