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
