import numpy as np
import pytest

import wmil
from wmil.errors import DivergenceError


@pytest.fixture(scope="module")
def planted():
    """Two aspects. In each bag a marked sentence holds the rating, and the others mislead."""
    rng = np.random.default_rng(0)
    bags, ratings, causes = [], [], []
    for _ in range(1200):
        levels = rng.integers(5, size=rng.integers(3, 7))
        bag, cause = np.eye(7)[levels], rng.permutation(len(levels))[:2]
        bag[cause, [5, 6]] = 1
        bags.append(bag)
        ratings.append(levels[cause] + 1.0)
        causes.append(cause)
    ratings = np.array(ratings)
    return bags, np.where(rng.random(ratings.shape) < 0.2, np.nan, ratings), np.array(causes)


@pytest.mark.parametrize(
    "settings",
    [{}, {"partitions": 8}, {"attention": "sigmoid"}, {"optimizer": "adam"}, {"optimizer": "sgd"}],
)
def test_it_finds_the_sentence_that_caused_each_rating(planted, settings):
    bags, ratings, causes = planted
    model = wmil.SGDWeights(**settings).fit(bags[:1000], ratings[:1000])
    saliencies, predicted = model.predict_weights(bags[1000:])
    assert predicted.shape == (200, 2)
    assert np.allclose([saliency.sum(axis=0) for saliency in saliencies], 1)
    assert np.mean([saliency.argmax(axis=0) for saliency in saliencies] == causes[1000:]) > 0.9
    assert model.score(bags[1000:], ratings[1000:]) > 0.7


def test_early_stopping_keeps_the_best_round(planted):
    model = wmil.SGDWeights().fit(*planted[:2])
    assert len(model.validation_curve_) < model.max_rounds
    assert model.validation_curve_[model.best_round_ - 1] == min(model.validation_curve_)


def test_divergence_names_the_round_and_the_remedy(planted):
    with pytest.raises(DivergenceError, match=r"round \d+.*learning_rate"):
        wmil.SGDWeights(optimizer="sgd", learning_rate=1e30).fit(*planted[:2])


def test_divergence_with_no_rate_set_does_not_ask_to_unset_it(planted):
    bags = [1e4 + bag for bag in planted[0]]
    with pytest.raises(DivergenceError, match="normalize=True") as raised:
        wmil.SGDWeights(normalize=False).fit(bags, planted[1])
    assert "unset" not in str(raised.value)


@pytest.mark.parametrize("density", [0.01, 0.1, 0.3, 0.7, 1])
def test_a_constant_and_a_year_among_other_features_do_no_harm(density):
    rng = np.random.default_rng(0)
    bags = rng.random((500, 3, 200)) * (rng.random((500, 3, 200)) < density)
    bags[..., 0], bags[..., 1] = 0.1, rng.integers(2000, 2025, (500, 3))
    y = bags[..., 1].mean(axis=1)
    model = wmil.SGDWeights().fit(list(bags[:400]), y[:400])
    assert model.score(list(bags[400:]), y[400:]) > 0.5
