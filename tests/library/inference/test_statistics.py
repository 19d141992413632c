import numpy as np
import pytest
from scipy import sparse, stats

from wmil.inference import changes, costs


def test_the_tail_is_bounded_closely_from_above():
    cases = np.array([[7, 20, 17, 520], [5, 30, 5, 300], [900, 20_000, 3000, 100_000]], float)
    hits, drawn, marked, size = cases.T
    exact = stats.hypergeom.sf(hits - 1, size, marked, drawn)
    ratio = np.exp(changes.log_tail(hits, drawn, marked, size)) / exact
    assert ((ratio > 0.9999) & (ratio < 1.05)).all()


def test_q_values_of_one_family_are_those_of_benjamini_and_hochberg():
    p_values = np.random.default_rng(0).random(50) ** 4
    found = changes.q_values(np.append(p_values, np.nan), np.zeros(51))
    np.testing.assert_allclose(found[:-1], stats.false_discovery_control(p_values))
    assert np.isnan(found[-1])


def test_steady_series_have_valid_p_values_however_uneven_their_periods():
    rng = np.random.default_rng(0)
    reviews = rng.integers(0, 200, (4000, 20))
    p_values = changes.best_splits(rng.binomial(reviews, 0.03), reviews).p_value
    assert np.mean(p_values < 0.05) < 0.05


def test_three_reviews_against_two_are_not_tested():
    assert np.isnan(changes.best_splits(np.array([[3, 0]]), np.array([[3, 2]])).p_value).all()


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
        effect = costs.estimate_effects(opinions, ratings, items)
        covered.append(np.abs(effect.value - [-1, -0.3]) < costs.Z * effect.variance**0.5)
    assert np.mean(covered) > 0.85


def test_a_small_item_is_moved_towards_the_mean_and_a_large_one_hardly():
    counts, reviews = np.array([2, 300, 20, 50, 10]), np.array([2, 1000, 1000, 1000, 1000])
    shrunk = costs.shrunk_shares(counts, reviews).value
    assert shrunk[0] < 0.4
    assert shrunk[1] == pytest.approx(0.3, abs=0.005)
