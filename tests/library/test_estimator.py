import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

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


def test_sparse_bags_and_other_units_give_the_same_model(planted):
    bags, ratings, _ = planted
    scaled = [sparse.csr_matrix(1000 * bag) for bag in bags]
    expected = wmil.SGDWeights(max_rounds=2).fit(bags, ratings).predict(bags)
    assert wmil.SGDWeights(max_rounds=2).fit(scaled, 20 * ratings).predict(scaled) == pytest.approx(
        20 * expected, rel=1e-3
    )
    assert scaled[0].max() == 1000


def test_it_works_with_scikit_learn(planted):
    bags, ratings, _ = planted
    assert clone(wmil.SGDWeights(l2=0.5)).l2 == 0.5
    assert cross_val_score(wmil.SGDWeights(), bags, ratings[:, 0], cv=2).min() > 0.6
    assert wmil.SGDWeights(max_rounds=1).fit(bags, ratings[:, 0]).predict(bags[:3]).shape == (3,)
    with pytest.raises(NotFittedError):
        wmil.SGDWeights().predict(bags)


def test_early_stopping_keeps_the_best_round(planted):
    model = wmil.SGDWeights().fit(*planted[:2])
    assert len(model.validation_curve_) < model.max_rounds
    assert model.validation_curve_[model.best_round_ - 1] == min(model.validation_curve_)


def test_divergence_names_the_round_and_the_remedy(planted):
    with pytest.raises(DivergenceError, match=r"round \d+.*learning_rate"):
        wmil.SGDWeights(optimizer="sgd", learning_rate=1e30).fit(*planted[:2])


@pytest.mark.parametrize(
    ("bags", "ratings", "message"),
    [
        ([np.ones((1, 2)), np.ones((0, 2))], [1, 2], "Bag 1 has shape"),
        ([np.ones((1, 2)), np.ones((1, 3))], [1, 2], "3 features, not 2"),
        ([np.ones((1, 2))] * 2, [1], "a row for each of 2 bags"),
        ([np.full((1, 2), np.nan)] * 2, [1, 2], "NaN"),
    ],
)
def test_bad_input_is_named(bags, ratings, message):
    with pytest.raises(ValueError, match=message):
        wmil.SGDWeights().fit(bags, ratings)
