import itertools
import json

import numpy as np
import pyarrow as pa
import pytest

pytest.importorskip("torch")

import torch

import wmil
from tests.helpers import FIXTURE, FORMAT_2, reviews
from wmil import model_folder
from wmil.core.bags import Block
from wmil.core.ragged import offsets_of
from wmil.evaluation.fitting import fit_featuriser, fit_rater
from wmil.features import embeddings
from wmil.features.sequences import MAX_SENTENCE_WORDS, UNKNOWN
from wmil.features.word_vectors import WordVectors
from wmil.interfaces import Corpus
from wmil.model import Model
from wmil.models.neural import scorer, sequences
from wmil.segment.segmenters import SaliencySegmenter
from wmil.settings import ModelSpec
from wmil.text.bags import TextBags
from wmil.text.sentences import sentence_texts, split_sentences

ASPECTS = {"overall": {"rating": "stars"}, "service": {"rating": "service"}}
OFFSETS = offsets_of([1, 40, 3, 3, *[2] * 60, 17])


@pytest.fixture(scope="module")
def corpus():
    rows = reviews(900)
    texts = pa.array([row["text"] for row in rows])
    text = TextBags(*sentence_texts(texts, split_sentences(texts, ["en"] * len(texts), False)))
    ratings = [[row["stars"], row["service"] or np.nan] for row in rows]
    return text, (np.float32(ratings) - 1) / 4


def spec_of(kind, attention=None, **train):
    model = {"kind": kind, "embedding_size": 32, "hidden_size": 32}
    model |= {"attention": attention} if attention else {}
    return ModelSpec(aspects=ASPECTS, model=model, train={"max_rounds": 12, "patience": 4} | train)


def fit(spec, corpus):
    text, targets = corpus
    featuriser = fit_featuriser(spec, text)
    rater = fit_rater(spec, featuriser, Block(featuriser.transform(text), targets))
    return Model("m", rater, SaliencySegmenter())


@pytest.fixture(scope="module", params=["mir", "dense", "gru", "hsan"])
def trained(request, corpus):
    return fit(spec_of(request.param), corpus)


def test_every_kind_learns_which_sentence_matters(trained):
    rows = reviews(400, seed=7)
    result = trained.analyze([row["text"] for row in rows])
    predicted = result.ratings["predicted"].to_numpy()[::2]
    assert np.corrcoef(predicted, [row["stars"] for row in rows])[0, 1] > 0.55
    sentences = result.sentences.to_pandas()
    sentences["added"] = [dict(entries)["service"] for entries in sentences.contribution]
    harsh, neutral, kind = (
        sentences[sentences.text.str.contains(words)][["polarity", "added"]].mean()
        for words in ("hostile|blamed|apologised", "arrived|flight", "attentive|thoughtful")
    )
    assert (harsh < neutral).all() and (neutral < kind).all()


def test_every_kind_adds_up_on_any_text(trained):
    texts = ["...", "zxqv", ["", "Rude staff."], "word " * 2000, "Fine. " * 500]
    result = trained.analyze(texts)
    sentences = result.sentences.to_pylist(maps_as_pydicts="strict")
    for row in result.ratings.to_pylist():
        own = [s for s in sentences if s["review_id"] == row["review_id"]]
        saliency, added = (
            sum(s[n][row["aspect"]] for s in own) for n in ("saliency", "contribution")
        )
        assert (saliency, row["baseline"] + added) == pytest.approx((1, row["predicted"]), abs=1e-4)
        assert 1 <= row["predicted"] <= 5
    assert all(abs(s["polarity"]) <= 1 for s in sentences)


def test_a_review_is_scored_the_same_alone_and_among_others(trained, monkeypatch):
    texts = [review["text"] for review in reviews(40, seed=3)]
    together = trained.analyze(texts).ratings["predicted"].to_numpy()
    monkeypatch.setattr(scorer, "WORDS_AT_ONCE", 1)
    alone = trained.analyze(texts[::-1]).ratings["predicted"].to_numpy()
    assert alone.reshape(40, -1)[::-1].ravel() == pytest.approx(together, abs=1e-4)


def save(model, folder):
    for name, data in model_folder.to_files(model, {}).items():
        (folder / name).write_bytes(data)


def test_every_kind_survives_its_folder(trained, tmp_path):
    save(trained, tmp_path)
    assert wmil.load(tmp_path).analyze(["Rude staff."]) == trained.analyze(["Rude staff."])
    (weights,) = tmp_path.glob("scorer.*")
    assert weights.suffix == (".npz" if trained.rater.spec.model.kind == "mir" else ".safetensors")
    weights.write_bytes(weights.read_bytes()[:300])
    with pytest.raises(wmil.WmilError, match="damaged"):
        wmil.load(tmp_path)


@pytest.mark.parametrize("kind", ["dense", "gru", "hsan"])
def test_a_network_of_format_1_opens_and_scores_as_it_did(kind):
    review = "The staff was rude. We arrived on a Friday. The room was spotless!"
    result = wmil.load(FIXTURE / "networks" / kind).analyze([review])
    found = result.ratings["predicted"].to_pylist() + result.sentences["polarity"].to_pylist()
    expected = json.loads((FIXTURE / "networks/expected.json").read_text())
    assert found == pytest.approx(expected[kind], abs=1e-4)


@pytest.mark.parametrize("kind", ["dense", "gru", "hsan", "taught", "transformer"])
def test_a_model_of_format_2_opens_and_scores_as_it_did(kind):
    review = (
        "The staff was rude, but the coffee was delicious. We arrived on a Friday. "
        "The room was spotless!"
    )
    result = wmil.load(FORMAT_2 / "kinds" / kind).analyze([review])
    found = result.ratings["predicted"].to_pylist() + result.sentences["polarity"].to_pylist()
    expected = json.loads((FORMAT_2 / "kinds/expected.json").read_text())
    # A transformer computes in bfloat16 on processors that have it.
    assert found == pytest.approx(expected[kind], abs=0.03 if kind == "transformer" else 1e-4)


def test_without_pytorch_the_message_names_the_extra(tmp_path, monkeypatch, corpus, project, cli):
    save(fit(spec_of("dense", max_rounds=1), corpus), tmp_path)
    assert json.loads((tmp_path / "model.json").read_text())["settings"]["model"]["kind"] == "dense"
    monkeypatch.setattr("wmil.core.extras.find_spec", lambda name: None)
    with pytest.raises(wmil.WmilError, match=r"extra `neural`.*torch"):
        wmil.load(tmp_path)
    project.configure(model={"kind": "hsan"}).write("reviews.csv", reviews(30))
    assert "extra `neural`" in cli("run", project.config, status=2).err
    assert project.stages_run() == []


@pytest.mark.parametrize(
    ("kind", "attention", "optimizer"),
    [("hsan", "softmax", "adagrad"), ("hsan", "mean", "sgd"), ("gru", "sigmoid", "adam")],
)
def test_a_round_is_repeatable_and_leaves_its_state_alone(corpus, kind, attention, optimizer):
    spec, (text, targets) = spec_of(kind, attention, optimizer=optimizer), corpus
    featuriser = fit_featuriser(spec, text)
    block = Block(featuriser.transform(text), targets).take(np.arange(60))
    trainer = spec.model.traits.load().new_trainer(
        spec, featuriser, Corpus(60, 1, (0.6, 0.6), (False, False))
    )
    state = trainer.start([block])
    one, other = (trainer.train(state, [block], 2, np.random.default_rng(1)) for _ in range(2))
    for name, values in trainer.start([block]).items():
        assert np.array_equal(state[name], values)
        assert one[name] == pytest.approx(other[name], abs=1e-5)
    assert (one["weights"] != state["weights"]).mean() > 0.2
    assert (one["squares"] != state["squares"]).any()  # the optimiser's state travels too


def test_grouping_by_length_matches_one_sequence_at_a_time():
    torch.manual_seed(0)
    gru, inputs = torch.nn.GRU(3, 4), torch.randn(OFFSETS[-1], 3)
    each = [inputs[start:end] for start, end in itertools.pairwise(OFFSETS)]
    forwards = torch.cat([gru(one)[0] for one in each])
    backwards = torch.cat([gru(one.flip(0))[0].flip(0) for one in each])
    torch.testing.assert_close(sequences.recur(gru, inputs, OFFSETS), forwards)
    torch.testing.assert_close(sequences.recur_backwards(gru, inputs, OFFSETS), backwards)


def test_windows_stop_at_the_end_of_a_sentence():
    found = sequences.windows(torch.tensor([[1.0], [2], [3]]), np.array([0, 2, 3]), reach=1)
    assert found.tolist() == [[0, 1, 2], [1, 2, 0], [0, 3, 0]]


def test_sentences_become_their_words_in_order(corpus):
    featuriser = fit_featuriser(spec_of("gru"), corpus[0])
    given = [["rude zxqv staff", "...", "staff " * 300]]
    bags = featuriser.transform(TextBags.from_lists(pa.array(given)))
    rude, staff = (
        featuriser.vocabulary.words.index(word).as_py() + 1 for word in ("rude", "staff")
    )
    assert bags.indices.tolist() == [rude, UNKNOWN, staff, UNKNOWN, *[staff] * MAX_SENTENCE_WORDS]


def test_embeddings_bring_like_words_together(corpus):
    featuriser = fit_featuriser(spec_of("gru"), corpus[0])
    lines = ["rude 1 0.1 0", "hostile 1 0 0.1", "Friday 0 1 0", "coffee 0 0 1"]
    file = WordVectors.parse(lines, featuriser.vocabulary)
    words = featuriser.vocabulary.words
    rude, hostile, friday = (words.index(w).as_py() + 1 for w in ("rude", "hostile", "friday"))
    learned = embeddings.from_neighbours([featuriser.transform(corpus[0])], featuriser.width, 16)
    for vectors in (learned, embeddings.from_file(file, featuriser, 16)):
        assert vectors.shape == (featuriser.width, 16)
        assert vectors[rude] @ vectors[hostile] > 0.5 + vectors[rude] @ vectors[friday]
