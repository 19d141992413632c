"""Each measure on an example small enough to work out by hand."""

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats
from sklearn.metrics import f1_score

from tests.helpers import reviews
from wmil.evaluation import sentences
from wmil.evaluation.ratings import rating_errors
from wmil.segment.segmenters import decide
from wmil.segment.selection import importance, search_features
from wmil.settings import ModelSpec
from wmil.text.bags import TextBags


def values(measures):
    return {(m.task, m.metric): m.value for m in measures}


def test_rating_errors_are_in_the_users_scale_with_a_paired_test():
    spec = ModelSpec(aspects={"a": {"rating": "a"}, "b": {"rating": "b", "scale": [0, 10]}})
    targets = np.array([[0, 1], [0.5, np.nan], [1, np.nan]])
    predictions = {"wmil": np.array([[0.25, 0.8], [0.5, 0], [1, 0]]), "other": np.full((3, 2), 0.5)}
    found = {(m.model, m.aspect, m.metric): m for m in rating_errors(spec, predictions, targets)}
    assert found["wmil", "a", "MAE"].value == pytest.approx(1 / 3)
    assert (found["wmil", "b", "MSE"].value, found["wmil", "b", "MSE"].count) == (
        pytest.approx(4),
        1,
    )
    assert found["wmil", "(all)", "MSE"].value == pytest.approx((1 / 3 + 4) / 2)
    assert found["other", "a", "MSE"].p_value == pytest.approx(
        stats.ttest_rel([4, 0, 4], [1, 0, 0]).pvalue
    )
    assert found["wmil", "a", "MSE"].p_value is None


def test_segmentation_and_summaries():
    # Right; wrong; null where there is an aspect; rightly null; not labelled.
    marginals = np.array(
        [[0.9, 0.1, 0], [0.4, 0.6, 0], [0, 0.1, 0.9], [0.05, 0, 0.95], [0.5, 0.4, 0.1]]
    )
    allowed = np.array([[1, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1]], bool)
    found = sentences.segmentation_scores(decide(marginals, np.zeros(5)), allowed, np.array([0, 5]))
    assert values(found) == pytest.approx(
        {
            ("segmentation", "accuracy"): 1 / 3,
            ("segmentation", "null for no aspect"): 1,
            ("summary", "accuracy, every aspect"): 1 / 2,
            ("summary", "accuracy"): 1 / 2,
            ("summary", "per aspect mentioned"): 1,
            ("summary", "AUC"): (1 + 1 / 2) / 2,
        }
    )


def test_the_spot_score_finds_the_thresholds_but_not_in_noise():
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=900)
    assert sentences.spot_score(5 + classes + rng.random(900) / 2, classes).value > 0.97
    assert sentences.spot_score(rng.random(900), classes).value < 0.4
    polarity = classes + rng.normal(size=900)
    expected = f1_score(classes, np.digitize(polarity, [0.4, 1.7]), average="macro")
    assert sentences._macro_f1(
        polarity, classes, np.array([0.4]), np.array([1.7])
    ) == pytest.approx([expected])


def test_attention_agreement():
    saliency = np.array([0.0, 0.125, 0.3, 0.575])  # round(4ψ + 1) is 1, 2, 2, 3
    found = values(
        sentences.attention_agreement(
            "a", saliency, np.array([1, 2, 3, 5]), np.array([0.9, 0.4, 0.8, 0.55])
        )
    )
    assert (found["attention", "exact"], found["attention", "within one"]) == (0.5, 0.75)
    assert found["attention", "within one, confidence ≥ 0.5"] == pytest.approx(2 / 3)
    assert found["attention", "within one, confidence ≥ 0.8"] == 1


def test_the_most_salient_sentence_matters_more_than_a_random_one(model):
    text = TextBags.from_lists(
        pa.array([review["text"].split(". ") for review in reviews(400, seed=7)])
    )
    found = values(m for m in sentences.faithfulness(model.rater, text, 0) if m.aspect == "service")
    assert (
        found["faithfulness", "without the most salient"]
        > 1.3 * found["faithfulness", "without a random one"]
    )


def test_feature_search_keeps_what_helps_and_ranks_it():
    tried = search_features(
        lambda features: sum({"sw": 3, "cp": 2}.get(name, -0.1) for name in features)
    )
    assert max(tried, key=tried.get) == ("sw", "cp")
    assert importance(tried)["sw"] == 1 > importance(tried)["sp"]
