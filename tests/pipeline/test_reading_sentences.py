"""How a model that `wmil run` has trained reads sentences. All the reviews are synthetic."""

import pytest

import wmil
from tests.helpers import reviews

MIXED = "The staff were lovely but the coffee was stale and cold."


@pytest.fixture(scope="module")
def trained(finished):
    return wmil.load(finished.warehouse / "model")


def test_one_sentence_can_praise_one_aspect_and_criticise_another(rerun, cli):
    mixed = "The coffee was delicious but the staff were rude and dismissive."
    row = reviews(1)[0]
    rows = [row | {"review_id": t, "hotel": t, "text": t} for t in (MIXED, mixed)]
    cli("score", rerun.config, rerun.write("new.csv", rows), "--batch", "new")

    assert sorted(rerun.table("sentences", "new")["text"].to_pylist()) == [mixed, MIXED]
    ratings = rerun.table("ratings", "new").to_pandas().set_index(["review_id", "aspect"])
    assert ratings.predicted[mixed, "breakfast"] > 3.5 > 2.5 > ratings.predicted[MIXED, "breakfast"]
    quotes = {
        (item["aspect"], side, quote["text"])
        for item in rerun.table("items", "new").to_pylist()
        for side in ("praise", "complaints")
        for quote in item[side]
    }
    assert quotes == {
        ("service", "praise", "The staff were lovely"),
        ("breakfast", "complaints", "the coffee was stale and cold."),
        ("breakfast", "praise", "The coffee was delicious"),
        ("service", "complaints", "the staff were rude and dismissive."),
    }


def test_a_mixed_sentence_has_the_aspect_that_goes_with_its_polarity(trained):
    (row,) = trained.analyze([MIXED]).sentences.to_pylist()
    assert (row["aspect"], row["polarity"] > 0) in {("service", True), ("breakfast", False)}


def test_contributions_add_up_for_every_aspect_of_a_mixed_review(trained):
    result = trained.analyze([f"We arrived on a Friday. {MIXED} The eggs were great."])
    for row in result.ratings.to_pylist():
        saliency, added = (
            sum(
                dict(entries).get(row["aspect"], 0)
                for entries in result.sentences[name].to_pylist()
            )
            for name in ("saliency", "contribution")
        )
        assert saliency == pytest.approx(1)
        assert row["baseline"] + added == pytest.approx(row["predicted"], abs=1e-5)
    assert result.sentences["aspect"][0].as_py() is None


def test_a_review_is_read_the_same_alone_and_among_others(trained):
    texts = [MIXED, *(review["text"] for review in reviews(12, seed=3)), "But no."]
    together = trained.analyze(texts).sentences
    alone = [row for text in texts for row in trained.analyze([text]).sentences.to_pylist()]
    assert together["aspect"].to_pylist() == [row["aspect"] for row in alone]
    assert together["polarity"].to_pylist() == pytest.approx(
        [r["polarity"] for r in alone], abs=1e-5
    )
