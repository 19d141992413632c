"""The compiled kernel against plain numba, scikit-learn and SciPy: beer, one core."""

import runpy
import time
from functools import partial
from itertools import pairwise
from unittest.mock import patch

import numba
import numpy as np
from scipy.special import softmax
from sklearn.linear_model import SGDRegressor
from threadpoolctl import threadpool_limits

from benchmarks import corpora
from wmil.core.bags import Block
from wmil.features.words import WordFeaturiser
from wmil.interfaces import Corpus
from wmil.models.mir import kernel
from wmil.models.mir.trainer import MirTrainer
from wmil.settings import FeatureSettings, ModelSettings, TrainSettings
from wmil.text.vocabulary import Vocabulary, commonest, count_terms
from wmil.training.in_process import BLOCK_REVIEWS

REPEATS = 5
LOOP_REVIEWS = 200  # the loop would take minutes over all of them


def scipy_epoch(bags, targets, batch_size):
    """Algorithm 1 with Adagrad, one aspect at a time."""
    for ratings in targets.T:
        weights = np.zeros((2, bags[0].shape[1]))  # Φ and O
        squares = np.full_like(weights, 0.3)
        for start in range(0, len(bags), batch_size):
            gradient = np.zeros_like(weights)
            for bag, rating in zip(bags[start : start + batch_size], ratings[start:], strict=False):
                if np.isnan(rating):
                    continue
                opinions, saliency = bag @ weights[0], softmax(bag @ weights[1])
                predicted = saliency @ opinions
                slopes = 2 * (predicted - rating) * saliency
                gradient[0] += bag.T @ slopes
                gradient[1] += bag.T @ (slopes * (opinions - predicted))
            squares += gradient**2
            weights -= 0.1 * gradient / np.sqrt(squares)
    return {"weights": weights}


def scikit_learn_epoch(reviews, targets):
    """Plain SGD on the same non-zeros. It has no attention, and so half the weights to learn."""
    models = (SGDRegressor(penalty=None).partial_fit(reviews, ratings) for ratings in targets.T)
    return {"weights": np.array([model.coef_ for model in models])}


@numba.njit(inline="always", fastmath=True)
def add_scaled(target, i, source, j, scale, like):
    for column in range(len(like)):
        target[i, column] += source[j, column] * np.float32(scale)


@numba.njit(inline="always", fastmath=True, error_model="numpy")
def adagrad_step(weights, i, squares, j, gradients, k, rates):
    for column in range(len(rates)):
        gradient = gradients[k, column]
        squares[j, column] += gradient * gradient
        weights[i, column] -= rates[column] * gradient / np.sqrt(squares[j, column])


@numba.njit(inline="always")
def no_prefetch(matrix, i):
    pass


def kernel_with(**replacements):
    """Compile the kernel afresh, with these functions in the place of `wmil.core.simd`'s."""
    with (
        patch.multiple("wmil.core.simd", **replacements),
        patch("wmil.core.jit.compiled", numba.njit),
    ):
        return runpy.run_path(kernel.__file__, run_name=kernel.__name__)["train_block"]


def seconds_for(work, *arguments):
    started = time.process_time()
    result = work(*arguments)
    assert np.isfinite(result["weights"]).all()
    return time.process_time() - started


def main():
    train = corpora.read("beer/train")
    text = corpora.split(train["text"])
    vocabulary = Vocabulary(commonest(count_terms(text.tokens, text.offsets, 2), 5, 200_000))
    bags = WordFeaturiser(FeatureSettings(), vocabulary, len(text)).transform(text)
    targets = ((corpora.ratings_in(train, corpora.ASPECTS["beer"]) - 1) / 4).astype(np.float32)

    settings = TrainSettings()
    corpus = Corpus(len(bags), 1, tuple(np.nanmean(targets, axis=0)), (False,) * 5)
    trainer = MirTrainer(ModelSettings(), settings, len(vocabulary), corpus)
    rng, rows = np.random.default_rng(0), bags.matrix(len(vocabulary))
    few = [rows[start:end] for start, end in pairwise(bags.offsets[: LOOP_REVIEWS + 1])]
    joined = bags.joined().matrix(len(vocabulary))
    whole = Block(bags, targets)  # in blocks, as training reads it
    blocks = [
        whole.take(np.arange(len(bags))[at : at + BLOCK_REVIEWS])
        for at in range(0, len(bags), BLOCK_REVIEWS)
    ]

    def kernel_speed(train_block):
        with patch.object(kernel, "train_block", train_block):
            return len(bags) / seconds_for(trainer.train, trainer.start(blocks), blocks, 1, rng)

    def loop_speed():
        return len(few) / seconds_for(scipy_epoch, few, targets[: len(few)], settings.batch_size)

    def scikit_learn_speed():
        return len(bags) / seconds_for(scikit_learn_epoch, joined, np.nan_to_num(targets))

    programs = {
        "The kernel": partial(kernel_speed, kernel.train_block),
        "No prefetching": partial(kernel_speed, kernel_with(prefetch=no_prefetch)),
        "No vector arithmetic": partial(
            kernel_speed, kernel_with(add_scaled=add_scaled, adagrad_step=adagrad_step)
        ),
        "scikit-learn's SGD": scikit_learn_speed,
        "A SciPy loop over bags": loop_speed,
    }
    with threadpool_limits(1):  # in turns, so that a busy moment hits all alike
        best = np.max([[speed() for speed in programs.values()] for _ in range(REPEATS)], axis=0)
    print("| Program | Reviews a second | The kernel's speed / this |")
    for name, speed in zip(programs, best, strict=True):
        print(f"| {name} | {speed:,.0f} | {best[0] / speed:.2f} |")


if __name__ == "__main__":
    main()
