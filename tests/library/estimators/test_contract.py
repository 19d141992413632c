"""The contract that every estimator over bags keeps."""

import pickle

import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

import wmil
from wmil import baselines
from wmil.estimators.ap_weights import best_weights

ESTIMATORS = [
    wmil.SGDWeights(),
    wmil.APWeights(),
    baselines.AverageRating(),
    baselines.Clustering(clusters=3),
    baselines.TfidfRidge(),
    *(
        kind(regressor=name)
        for kind in (baselines.Aggregated, baselines.Instance, baselines.Prime)
        for name in ("lasso", "svr")
    ),
]


@pytest.fixture(params=ESTIMATORS, ids=repr)
def estimator(request):
    return clone(request.param)


@pytest.fixture(scope="module")
def data():
    """A sentence has a word for about each aspect's level. Some ratings are missing."""
    rng = np.random.default_rng(0)
    levels = rng.integers(5, size=(240, 2))
    spoken = [
        (own + rng.choice([-1, 0, 0, 1], (rng.integers(1, 5), 2))).clip(0, 4) for own in levels
    ]
    bags = [np.eye(10)[words + np.array([0, 5])].sum(axis=1) for words in spoken]
    return bags, np.where(rng.random(levels.shape) < 0.15, np.nan, (levels + 1) * np.array([1, 20]))


def test_it_learns_each_aspect_in_its_own_scale(estimator, data):
    bags, y = data
    predicted = estimator.fit(bags[:180], y[:180]).predict(bags[180:])
    assert predicted.shape == (60, 2)
    assert ((predicted >= [1, 20]) & (predicted <= [5, 100])).all()
    if isinstance(estimator, baselines.AverageRating):
        assert predicted[0] == pytest.approx(np.nanmean(y[:180], axis=0))
    else:
        assert estimator.score(bags[180:], y[180:]) > 0.6


def test_sparse_and_dense_bags_give_the_same_model_and_are_left_alone(estimator, data):
    bags, y = data
    matrices = [sparse.csr_matrix(bag, dtype=np.float32) for bag in bags]
    expected = clone(estimator).fit(bags, y).predict(bags)
    assert pickle.loads(pickle.dumps(estimator.fit(matrices, y))).predict(
        matrices
    ) == pytest.approx(expected)
    assert all(
        np.array_equal(matrix.toarray(), bag) for matrix, bag in zip(matrices, bags, strict=True)
    )
    assert estimator.predict(bags[7:8]) == pytest.approx(expected[7:8])


def test_it_works_with_scikit_learn(estimator, data):
    bags, y = data
    with pytest.raises(NotFittedError):
        estimator.predict(bags)
    assert np.isfinite(cross_val_score(estimator, bags, y, cv=2)).all()
    grid = {name: [0.1, 1.0] for name in {"alpha", "l2"} & set(estimator.get_params())}
    assert GridSearchCV(estimator, grid, cv=2).fit(bags, y[:, 0]).predict(bags[:3]).shape == (3,)


@pytest.mark.parametrize("kind", [wmil.SGDWeights, wmil.APWeights])
def test_weights_are_shares_and_the_features_unit_does_not_matter(kind, data):
    bags, y = data
    saliencies, predicted = kind().fit(bags, y).predict_weights(bags)
    assert [saliency.shape for saliency in saliencies] == [(len(bag), 2) for bag in bags]
    assert np.allclose([saliency.sum(axis=0) for saliency in saliencies], 1)
    assert np.vstack(saliencies).min() >= 0
    scaled = [1024 * bag for bag in bags]
    assert kind().fit(scaled, y).predict(scaled) == pytest.approx(predicted, rel=1e-3)


@pytest.mark.parametrize("rating", [0.0, 0.55, 2.0])
def test_the_weights_of_equation_6_are_optimal(rating):
    opinions = np.array([0.2, 0.9, 0.5, 0.6])
    expected = optimize.minimize(
        lambda weights: (rating - opinions @ weights) ** 2 + 0.1 * 4 * weights @ weights,
        np.full(4, 0.25),
        bounds=[(0, 1)] * 4,
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
        tol=1e-12,
    )
    assert best_weights(opinions, np.array([0, 4]), np.array([rating]), 0.1) == pytest.approx(
        expected.x, abs=1e-4
    )


@pytest.mark.parametrize(
    ("bags", "ratings", "message"),
    [
        ([np.ones((1, 2)), np.ones((0, 2))], [1, 2], "Bag 1 has shape"),
        ([np.ones((1, 2)), np.ones((1, 3))], [1, 2], "3 features, not 2"),
        ([np.ones((1, 2))] * 2, [1], "a row for each of 2 bags"),
        ([np.full((1, 2), np.nan)] * 2, [1, 2], "NaN"),
    ],
)
def test_bad_input_is_named(estimator, bags, ratings, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(bags, ratings)


@pytest.fixture(scope="module")
def uniform():
    """Dense features that are not centred. The rating is the mean of two of them."""
    bags = np.random.default_rng(0).random((500, 5, 50))
    return bags, bags[:, :, :2].mean(axis=(1, 2))


@pytest.mark.parametrize(
    ("offset", "unit"), [(0, 1), (1e9, 1), (-3, 1e-6), (np.arange(50), np.logspace(-8, 8, 50))]
)
def test_it_learns_on_features_of_any_offset_and_unit(estimator, uniform, offset, unit):
    bags, y = list(offset + unit * uniform[0]), uniform[1]
    score = estimator.fit(bags[:400], y[:400]).score(bags[400:], y[400:])
    # Instance gives each of five sentences the whole rating, so its R² is at most 1 − (4/5)².
    assert score > {"AverageRating": -0.1, "Instance": 0.3}.get(type(estimator).__name__, 0.5)
