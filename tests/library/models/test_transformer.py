from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

pytest.importorskip("torch")

import torch

from tests.helpers import as_text
from tests.tiny_models import tiny_encoder, tiny_labeller
from wmil.core.bags import Block
from wmil.core.ragged import as_lists
from wmil.evaluation.fitting import fit_featuriser
from wmil.interfaces import Corpus
from wmil.models.transformer import kind
from wmil.models.transformer.encoder import FrozenEncoder, load_layers
from wmil.models.transformer.labeller import Labeller
from wmil.models.transformer.network import Network
from wmil.models.transformer.questions import as_answers, choose_questions
from wmil.settings import ModelSpec
from wmil.training.sampling import SAMPLE_REVIEWS, KeyedSample

ASPECTS = {"overall": {"rating": "stars"}}
RNG = np.random.default_rng


@pytest.mark.parametrize("is_decoder", [False, True])
def test_a_labeller_answers_alike_alone_and_among_others(tmp_path, is_decoder):
    labeller = Labeller(tiny_labeller(tmp_path, is_decoder))
    passages = ["The staff was rude.", "Coffee", "The room was clean.", "staff " * 5000]
    together = labeller.ask(passages)
    assert together.shape == (4, 3) and together.std(axis=0).all()
    assert np.vstack([labeller.ask([one]) for one in passages]) == pytest.approx(together, abs=0.05)


def test_questions_are_distinct_and_favour_the_rare_stars():
    text = as_text([[f"Review number {n}.", "The same words."] for n in range(2000)])
    targets = np.float32(np.arange(2000) >= 100)[:, None]
    passages, stars = choose_questions(text, targets, (False,), 100, 0)
    assert len(set(passages.to_pylist())) == 100
    assert np.mean(stars < 0) > 0.15


def test_the_sample_is_bounded_and_balanced_whatever_the_corpus():
    targets = RNG(0).choice([0, 0.5, 1], (10**6, 1), p=[0.03, 0.07, 0.9])
    sample = KeyedSample.balanced(targets[:10_000], (False,), len(targets))
    drawn = targets[sample.holds(RNG(1).integers(2**63, size=len(targets)), targets)]
    assert np.unique(drawn, return_counts=True)[1] == pytest.approx(SAMPLE_REVIEWS / 3, rel=0.15)


@pytest.mark.parametrize(
    ("declared", "pool"),
    [
        ("mean_tokens", lambda states: states.mean(dim=0)),
        ("cls_token", lambda states: states[0]),
        ("max_tokens", lambda states: states.amax(dim=0)),
        ("lasttoken", lambda states: states[-1]),
    ],
)
def test_the_transformer_pools_as_its_files_declare(tmp_path, declared, pool):
    encoder = FrozenEncoder.from_folder(tiny_encoder(tmp_path, declared))
    network = Network(encoder, 1, "sigmoid")
    network.start_from(tmp_path)
    rows = encoder.transform(as_text([["The staff was rude", *["Coffee", "The eggs"] * 3]]))
    with torch.no_grad():
        layers, pieces = load_layers(tmp_path), np.split(rows.indices, rows.indptr[1:-1])
        expected = torch.stack([pool(layers(torch.tensor(row[None]))[0][0]) for row in pieces])
        assert torch.allclose(network.embed(rows), expected, atol=0.01)
        assert torch.allclose(network.embed_minibatch(rows), expected, atol=0.01)


def test_the_transformer_learns_tones_from_answers_alone(tmp_path):
    model = {"kind": "transformer", "pretrained": str(tiny_encoder(tmp_path))}
    spec = ModelSpec(aspects=ASPECTS, model=model, train={"learning_rate": 3e-3, "max_rounds": 1})
    text = as_text([["We arrived"]] * 300)
    featuriser, said = fit_featuriser(spec, text, tmp_path), ["rude", "the room", "delicious"]
    logits = as_lists(np.tile(8 * np.eye(3), (700, 1)))
    asked = pa.table({"text": said * 700, "stars": np.zeros(2100), "logits": logits})
    corpus = replace(Corpus(300, 1, (0.5,), (False,)), answers=as_answers(featuriser, asked))
    trainer = kind.new_trainer(spec, featuriser, corpus, tmp_path)
    shard = Block(featuriser.transform(text), np.full((300, 1), 0.5, np.float32))
    scorer = trainer.scorer(trainer.train(trainer.start([]), [shard], 1, RNG(0)))
    assert scorer.score(featuriser.transform(as_text([said]))).tone == pytest.approx(
        [-1, 0, 1], abs=0.3
    )
