"""The compiled kernel against a plain NumPy version, and that against finite differences."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit

from wmil.core.bags import Bags, Block
from wmil.interfaces import Corpus
from wmil.models.mir import kernel
from wmil.models.mir.trainer import MirTrainer
from wmil.settings import ModelSettings, TrainSettings
from wmil.training import averaging

WIDTH, IS_LABEL, MEANS = 12, np.array([False, True]), (0.6, 0.3)
BIAS = Corpus(23, 1, MEANS, tuple(IS_LABEL)).bias
ATTENTIONS = ["softmax", "sigmoid", "mean"]


def random_block(count=23):
    rng = np.random.default_rng(1)
    offsets = np.append(0, np.cumsum(rng.integers(1, 6, count)))
    rows = sparse.random_array((offsets[-1], WIDTH), density=0.25, rng=rng, format="csr")
    targets = np.column_stack([rng.random(count), rng.random(count) < 0.3]).astype(np.float32)
    targets[rng.random(targets.shape) < 0.25] = np.nan
    return Block(Bags.from_matrix(rows, offsets), targets)


def dense_bags(block):
    rows = block.bags.matrix(WIDTH).toarray().astype(float)
    return [rows[start:end] for start, end in pairwise(block.bags.offsets)]


def forward(weights, bag, attention):
    opinion, relevance = np.hsplit(bag @ weights, 2)
    raw = {"softmax": np.exp, "sigmoid": expit, "mean": np.ones_like}[attention](relevance)
    saliency, gain = raw / raw.sum(axis=0), (len(bag) / 8) ** 0.3
    return expit(BIAS + gain * (saliency * opinion).sum(axis=0)), saliency, opinion, raw, gain


def loss(weights, bag, targets, attention):
    p = forward(weights, bag, attention)[0]
    log_loss = -targets * np.log(p) - (1 - targets) * np.log(1 - p)
    return np.nansum(np.where(IS_LABEL, log_loss, 2 * (p - targets) ** 2))


def gradient(weights, bag, targets, attention):
    p, saliency, opinion, raw, gain = forward(weights, bag, attention)
    error = np.nan_to_num(gain * (p - targets) * np.where(IS_LABEL, 1, 4 * p * (1 - p)))
    log_slope = {"softmax": 1, "sigmoid": 1 - raw, "mean": 0}[attention]
    spread = opinion - (saliency * opinion).sum(axis=0)
    return bag.T @ np.hstack([error * saliency, error * saliency * spread * log_slope])


def plain_epoch(trainer, state, block, rng):
    settings, bags = trainer.settings, dense_bags(block)
    weights, squares, means = (
        state.get(name, state["weights"]).reshape(WIDTH, 4).astype(float)
        for name in ("weights", "squares", "means")
    )
    order = rng.permutation(len(block))
    keys = rng.integers(2**32, size=len(block), dtype=np.uint32).astype(np.int64) | 1
    rates = np.array(trainer.recipe(1).rates)
    for step, start in enumerate(range(0, len(block), settings.batch_size), 1):
        total, touched = np.zeros_like(weights), np.zeros(WIDTH, bool)
        for at in order[start : start + settings.batch_size]:
            kept = np.arange(1, WIDTH + 1) * keys[at] % 2**32 >= int(
                settings.dropout_for(trainer.model) * 2**32
            )
            bag = bags[at] * kept / (1 - settings.dropout_for(trainer.model))
            total += gradient(weights, bag, block.targets[at], trainer.model.attention)
            touched |= bag.any(axis=0)
        change = (total + settings.l2 * weights)[touched]
        if settings.optimizer == "adagrad":
            squares[touched] += change**2
            change /= np.sqrt(squares[touched])
        elif settings.optimizer == "adam":
            means[touched] = 0.9 * means[touched] + 0.1 * change
            squares[touched] = 0.999 * squares[touched] + 0.001 * change**2
            change = means[touched] / (np.sqrt(squares[touched]) + kernel.ADAM_EPSILON)
            change *= np.sqrt(1 - 0.999**step) / (1 - 0.9**step)
        weights[touched] -= rates * change
    return weights


def make_trainer(attention, **settings):
    corpus = Corpus(23, 1, MEANS, tuple(IS_LABEL))
    return MirTrainer(ModelSettings(attention=attention), TrainSettings(**settings), WIDTH, corpus)


def random_weights(attention):
    weights = np.random.default_rng(2).normal(size=(WIDTH, 4))
    return weights * [1, 1, 0, 0] if attention == "mean" else weights


@pytest.mark.parametrize("attention", ATTENTIONS)
def test_the_plain_gradient_matches_finite_differences(attention):
    block, weights = random_block(), random_weights(attention)
    for bag, targets in zip(dense_bags(block)[:8], block.targets, strict=False):
        slopes = [
            (
                loss(weights + nudge, bag, targets, attention)
                - loss(weights - nudge, bag, targets, attention)
            )
            / 2e-6
            for nudge in 1e-6 * np.eye(weights.size).reshape(-1, *weights.shape)
        ]
        assert gradient(weights, bag, targets, attention).ravel() == pytest.approx(slopes, abs=1e-6)


@pytest.mark.parametrize("optimizer", ["sgd", "adagrad", "adam"])
@pytest.mark.parametrize("attention", ATTENTIONS)
def test_the_kernel_matches_the_plain_version(attention, optimizer):
    trainer = make_trainer(attention, optimizer=optimizer, learning_rate=0.3, batch_size=5, l2=0.05)
    state = trainer.start([random_block()]) | {
        "weights": random_weights(attention).astype(np.float32).ravel()
    }
    expected = plain_epoch(trainer, state, random_block(), np.random.default_rng(3))
    result = trainer.train(state, [random_block()], 1, np.random.default_rng(3))
    assert result["weights"] == pytest.approx(expected.ravel(), abs=2e-4)
    assert result["weights"] != pytest.approx(state["weights"], abs=0.01)


@pytest.mark.parametrize("attention", ATTENTIONS)
def test_scoring_predicts_what_training_assumed(attention):
    block, weights = random_block(), random_weights(attention)
    scorer = make_trainer(attention).scorer({"weights": weights.astype(np.float32).ravel()})
    pooled = scorer.head.pool(scorer.score(block.bags), block.bags.offsets)
    expected = [forward(weights, bag, attention)[0] for bag in dense_bags(block)]
    assert pooled.predicted == pytest.approx(np.array(expected), abs=1e-5)


def test_the_rate_decays():
    trainer = make_trainer("softmax", optimizer="sgd", learning_rate=1, decay=0.5)
    assert [trainer.recipe(number).rates[0] for number in (1, 3)] == [1, 0.5]


def test_merge_averages_and_adds_momentum():
    def state(weights, **more):
        return {name: np.float32([value]) for name, value in {"weights": weights, **more}.items()}

    results = [state(2, squares=1), state(4, squares=3)]
    assert averaging.merge(state(1), results, 0) == state(3, squares=2)
    assert averaging.merge(state(1), results, 0.5) == state(3, squares=2, velocity=0)
    assert averaging.merge(state(1, velocity=4), results, 0.5) == state(5, squares=2, velocity=4)
