import json
import shutil
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

import wmil
from tests.helpers import FIXTURE, KEYS, assert_same_rows, reviews
from wmil.tables import analysis, schemas
from wmil.tables.items import CANDIDATES, Tally

REVIEW = "We arrived on a Friday in June. The staff was rude. The coffee was delicious."


def by_aspect(result, column, review="0"):
    return {r["aspect"]: r[column] for r in result.ratings.to_pylist() if r["review_id"] == review}


def test_each_sentence_gets_its_aspect_and_its_part_of_the_rating(model):
    result = model.analyze([REVIEW])
    sentences = result.sentences.to_pylist()
    assert [s["aspect"] for s in sentences] == [None, "service", "breakfast"]
    assert [s["polarity_label"] for s in sentences] == ["neutral", "negative", "positive"]
    assert [REVIEW[s["start_char"] : s["end_char"]] for s in sentences] == [
        s["text"] for s in sentences
    ]
    for row in result.ratings.to_pylist():
        saliency, added = (
            sum(dict(s[name]).get(row["aspect"], 0) for s in sentences)
            for name in ("saliency", "contribution")
        )
        assert saliency == pytest.approx(1)
        assert row["baseline"] + added == pytest.approx(row["predicted"], abs=1e-5)
    assert result.summaries.select(["aspect", "position"]).to_pydict() == {
        "aspect": ["service", "breakfast"],
        "position": [1, 2],
    }


def test_a_keyword_aspect_is_rated_from_its_own_sentences_or_not_at_all(model):
    result = model.analyze([REVIEW, "The staff was rude.", "The coffee was stale and cold."])
    ratings = [by_aspect(result, "predicted", review)["breakfast"] for review in "012"]
    assert ratings[1] is None
    assert ratings[0] > by_aspect(result, "baseline")["breakfast"] > ratings[2]
    assert [
        "breakfast" in dict(entries) for entries in result.sentences["sentiment"].to_pylist()[:3]
    ] == [False, False, True]


def test_blocks_in_threads_give_what_one_block_gives(model, monkeypatch):
    texts = [review["text"] for review in reviews(100)]
    texts[40] = ["Already split.", "The staff was rude"]
    whole = model.analyze(texts)
    monkeypatch.setattr(analysis, "BLOCK_REVIEWS", 7)
    monkeypatch.setattr(pa, "cpu_count", lambda: 3)
    blocks = model.analyze(texts)
    assert blocks.ratings["review_id"] == whole.ratings["review_id"]
    for name in ("ratings", "sentences", "summaries"):
        assert_same_rows(getattr(blocks, name), getattr(whole, name), KEYS[name])


def test_split_and_unsplit_reviews_mix(model):
    result = model.analyze([REVIEW, REVIEW.replace(". ", ".|").split("|"), ["one. Two", ""]])
    assert by_aspect(result, "predicted", "0") == pytest.approx(by_aspect(result, "predicted", "1"))
    assert result.sentences["text"].to_pylist()[-2:] == ["one. Two", ""]


def test_the_last_of_many_sentences_is_scored_and_keeps_its_polarity(model):
    sentences = model.analyze(
        ["It rained on Monday. " * 300 + "The room was filthy.", "The room was filthy."]
    ).sentences
    last, alone = sentences.to_pylist()[-2:]
    assert (last["position"], last["polarity"]) == (300, pytest.approx(alone["polarity"]))
    assert dict(last["contribution"])["overall"] < 0


@pytest.mark.parametrize("text", ["zxqv wrrk plf", "☝☝ ### ???", "...", "\0"])
def test_unknown_words_score_the_baseline(model, text):
    result = model.analyze([text])
    assert by_aspect(result, "predicted")["overall"] == pytest.approx(
        by_aspect(result, "baseline")["overall"]
    )
    assert np.isfinite(result.sentences.select(["confidence", "polarity"]).to_pandas()).all(
        axis=None
    )


def test_no_reviews_give_empty_tables(model):
    assert model.analyze([]).sentences == schemas.SENTENCES.empty_table()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("text", "list of reviews"),
        (["ok", " <br> "], "Review 1 has no text"),
        ([None], "no text"),
        ([3], "string"),
        (["x" * 500_001], "over 500,000"),
    ],
)
def test_bad_reviews_are_named(model, given, message):
    with pytest.raises((TypeError, wmil.WmilError), match=message):
        model.analyze(given)


def test_loading_needs_neither_spark_nor_luigi():
    code = "import sys, wmil; wmil.load(sys.argv[1]).analyze(['Hi.']); print(*sys.modules)"
    loaded = subprocess.check_output(
        [sys.executable, "-c", code, FIXTURE / "warehouse/model"], text=True
    )
    assert not {"pyspark", "luigi"} & set(loaded.split())


def test_a_missing_damaged_or_newer_model_is_refused(tmp_path):
    with pytest.raises(wmil.WmilError, match="no model"):
        wmil.load(tmp_path)
    folder = shutil.copytree(FIXTURE / "warehouse/model", tmp_path / "model")
    (folder / "scorer.npz").write_bytes((folder / "scorer.npz").read_bytes()[:500])
    with pytest.raises(wmil.WmilError, match="damaged"):
        wmil.load(folder)
    (folder / "model.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(wmil.WmilError, match="Upgrade"):
        wmil.load(folder)


def test_items_are_the_same_however_reviews_are_grouped_and_stay_small(model):
    whole = model.analyze([review["text"] for review in reviews(600, seed=5)])

    def part(remainder):
        tables = (
            t.filter(t["review_id"].cast(pa.int64()).to_numpy() % 3 == remainder)
            for t in vars(whole).values()
        )
        return Tally.of(wmil.Analysis(*tables)).reduced()

    merged = Tally.join([part(remainder) for remainder in (2, 0, 1)]).reduced()
    assert len(merged.quotes) <= 2 * CANDIDATES * len(model.aspects)
    items, expected = merged.to_items("m"), Tally.of(whole).to_items("m")
    assert items.drop_columns("predicted") == expected.drop_columns("predicted")
    assert items["reviews"].to_pylist() == [600] * len(model.aspects)


def test_quotes_skip_near_repeats(model):
    same = ["The staff was rude and hostile to us.", "The staff was rude and hostile to me!"]
    tally = Tally.of(model.analyze([*same * 30, "I found the receptionist dismissive and rude."]))
    (service,) = (row for row in tally.to_items("m").to_pylist() if row["aspect"] == "service")
    assert sorted(quote["text"][:9] for quote in service["complaints"]) == [
        "I found t",
        "The staff",
    ]
    assert service["praise"] == []
