import tomllib

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.helpers import reviews
from wmil.evaluation.comparison import ALL

pytestmark = pytest.mark.usefixtures("spark")
SENTENCES = {
    "The staff was rude.": (["service"], "negative", 5),
    "The coffee was delicious.": (["breakfast"], "positive", 1),
    "It rained on Monday.": ([], "neutral", 1),
    "The manager was outstanding.": (["service"], "positive", 4),
}


@pytest.fixture
def labelled(rerun):
    labels, polarity, attention = map(list, zip(*SENTENCES.values(), strict=True))
    review = {
        "sentences": list(SENTENCES),
        "labels": labels,
        "polarity": polarity,
        "service": attention,
    }
    pq.write_table(pa.Table.from_pylist([review] * 30), rerun.folder / "labels.parquet")
    return rerun.configure(segment={"labels": "labels.parquet", "l2": 1})


def results(project):
    return pd.read_parquet(project.warehouse / "evaluation.parquet")


def test_evaluate_compares_every_baseline_on_a_sample_and_says_so(rerun, cli):
    assert (
        "600 of the 1,200 rated reviews" in cli("evaluate", rerun.config, "--max-reviews", 600).out
    )
    errors = results(rerun).query("metric == 'MSE' and aspect == 'overall'").set_index("model")
    assert set(errors.index) == {"wmil", *ALL, "Rev-LR", "Rev-CNN"}
    assert set(errors["count"]) == {120}
    assert errors.value["wmil"] < 0.8 * errors.value["always the mean"]
    assert errors.p_value["always the mean"] < 0.01
    assert set(results(rerun).task) == {"rating", "faithfulness"}


def test_evaluate_by_folds_or_on_a_test_file(rerun, cli):
    cli("evaluate", rerun.config, "--quick", "--folds", 3)
    assert results(rerun)["count"].max() == 1200
    test = rerun.write("test.csv", reviews(70, seed=9))
    assert (
        "wmil, on all reviews"
        in cli("evaluate", rerun.config, "--quick", "--test", test, "--max-reviews", 300).out
    )
    assert results(rerun)["count"].max() == 70
    cli("evaluate", rerun.config, "--test", rerun.folder / "nothing.csv", status=3)


def test_labels_of_sentences_add_their_measures(labelled, cli):
    cli("evaluate", labelled.config, "--quick", "--attention", labelled.folder / "labels.parquet")
    found = results(labelled).query("task != 'rating'").groupby(["task", "metric"]).value.mean()
    assert found["segmentation", "accuracy"] == found["summary", "AUC"] == 1
    assert found["polarity", "macro-F1"] > 0.8
    assert found["attention", "within one"] >= 0.5


def test_tune_reuses_the_features_and_prints_settings_that_are_already_trained(labelled, cli):
    labelled.configure(train={"learning_rate": 0.05}, segment={"labels": "labels.parquet", "l2": 1})
    best = tomllib.loads(cli("tune", labelled.config).out)
    assert not {"ingest all", "vocabulary", "features"} & set(labelled.stages_run())
    assert best["train"]["learning_rate"] == 0.1
    assert best["segment"]["features"] == []  # these labels are perfect without any
    cli("train", labelled.configure(**best).config)
    assert labelled.stages_run() == ["segment"]
