"""The tone model, with and without the encoder. All the reviews are synthetic."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from benchmarks.checklist import share_rated_well, shares_right
from tests.helpers import as_text, fitted_rater, reviews
from wmil.evaluation.polarity import cross_validated_f1
from wmil.kinds import ENGLISH_ENCODER
from wmil.model import Model
from wmil.model_folder import from_files, to_files
from wmil.polarity.learning import Polarities
from wmil.polarity.tone import NEGATIVE, NEUTRAL, POSITIVE
from wmil.segment.segmenters import SaliencySegmenter
from wmil.text.spelling import Speller
from wmil_jobs.sources.pretrained import fetch_encoder

ROWS = reviews(600)
SPLIT = [row["text"].split(". ") for row in ROWS]
STARS = np.array([row["stars"] for row in ROWS], np.float32)
TARGETS = (STARS[:, None] - 1) / 4


@pytest.fixture(scope="module")
def rater():
    return fitted_rater(SPLIT, STARS)


@pytest.fixture(scope="module", params=["no download", "encoder"])
def suited(request, rater):
    encoder = fetch_encoder(ENGLISH_ENCODER) if request.param == "encoder" else None
    return Model("m", rater.suited_to(as_text(SPLIT), TARGETS, 1, encoder), SaliencySegmenter())


def labels(model, review):
    return model.analyze([review]).sentences["polarity_label"].to_pylist()


def test_each_way_of_writing_is_read_rightly(suited):
    shares = shares_right(suited)
    assert min(shares.values()) >= 0.6 and np.mean([*shares.values()]) >= 0.85, shares
    assert share_rated_well(suited) >= 0.7


@pytest.mark.parametrize("opinion", ["Filthy, noisy and rude.", "Spotless and wonderful!"])
def test_a_fact_is_neutral_whatever_the_mood_of_its_review(suited, opinion):
    review = ["I booked in March.", *[opinion] * 3, "We came by train."]
    assert labels(suited, review)[::4] == ["neutral", "neutral"]


@pytest.mark.parametrize("mark", "´`‘ʼ’")
def test_every_apostrophe_gives_the_same_result(suited, mark):
    plain, odd = (suited.analyze([f"The room wasn{each}t clean."]) for each in ("'", mark))
    assert odd.sentences["polarity_label"].to_pylist() == ["negative"]
    assert odd.ratings["predicted"] == plain.ratings["predicted"]


def test_a_saved_model_reads_alike(suited):
    texts = ["Not what I would call cosy 🙁", "Sooo goood. We came in May."]
    loaded = from_files(to_files(suited, {}).__getitem__, "memory")
    assert loaded.analyze(texts).sentences == suited.analyze(texts).sentences


def test_a_stretched_word_takes_its_commonest_form_in_the_corpus():
    corpus = as_text([["good god"], ["good so"], ["www"]])
    speller = Speller.of(corpus.tokens, corpus.offsets)
    assert speller(pa.array(["Sooo goooood", "www", "zoo"])).to_pylist() == [
        "So good",
        "www",
        "zoo",
    ]


def test_labels_teach_the_words_of_a_field_and_are_measured_on_other_reviews(rater):
    words = {NEGATIVE: "corked", NEUTRAL: "decanted", POSITIVE: "moreish"}
    lines = [
        [f"The bottle that we had at {at} was {word}." for word in words.values()]
        for at in range(24)
    ]
    labelled = Polarities(as_text(lines), np.tile(list(words), len(lines)))
    taught = rater.suited_to(as_text(SPLIT), TARGETS, labelled=labelled)
    model = Model("m", taught, SaliencySegmenter())
    assert labels(model, [f"The wine was {word}." for word in words.values()]) == [
        "negative",
        "neutral",
        "positive",
    ]
    before, after = cross_validated_f1(taught, as_text(SPLIT), TARGETS, 1, labelled)
    assert before < 0.5 < 0.9 < after
    shuffled = replace(labelled, classes=np.random.default_rng(0).permutation(labelled.classes))
    assert cross_validated_f1(taught, as_text(SPLIT), TARGETS, 1, shuffled)[1] < 0.6


def test_a_doubtful_sentence_that_recurs_whatever_the_rating_is_a_fact(suited):
    assert labels(suited, ["My sister booked the trip for her birthday."]) == ["neutral"]
