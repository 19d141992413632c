"""Minibatch SGD for weighted MIR (Eq. 8 and 9, Algorithm 1), for all aspects in one pass.

A feature's row of weights is [Φ of each aspect, O of each aspect], so one memory access serves
every aspect. A minibatch updates only the rows that it touched, L2 penalty included. The weights
are too many for the cache, so rows are prefetched.
"""

from typing import NamedTuple

import numpy as np

from wmil.core.jit import compiled
from wmil.core.pooling import TYPICAL_SENTENCES
from wmil.core.simd import ROWS_AHEAD, adagrad_step, add_scaled, prefetch

SOFTMAX, SIGMOID, MEAN = range(3)
SGD, ADAGRAD, ADAM = range(3)
ADAM_BETAS = (0.9, 0.999)
ADAM_EPSILON = 1e-3  # large, or a rare word's first tiny gradient would take a full step

# Every fast-math licence except assuming that nothing is NaN, which marks a missing rating.
_compiled = compiled(error_model="numpy", fastmath={"reassoc", "contract", "arcp", "nsz", "afn"})


class Recipe(NamedTuple):
    rates: tuple[np.float32, ...]  # one per column of the weights
    bias: np.ndarray
    is_label: np.ndarray  # per aspect: log loss instead of squared error
    attention: int
    optimizer: int
    batch_size: int
    length_exponent: float
    dropout: float
    l2: float


@_compiled
def _backpropagate(
    scores: np.ndarray, targets: np.ndarray, recipe: Recipe, slopes: np.ndarray
) -> None:
    """Fill `slopes` with ∂loss/∂scores for one bag, whose `scores` are [Φ·x, O·x] per sentence.

    The loss is 2(ŷ − y)², which has the log loss's slope at ŷ = ½.
        ∂z/∂s_j = gain · ψ_j
        ∂z/∂e_j = gain · ψ_j · (s_j − Σ ψ s) · ∂log u_j/∂e_j,    where ψ = u / Σ u
    """
    sentences, aspects = len(scores), len(targets)
    gain = (sentences / TYPICAL_SENTENCES) ** recipe.length_exponent
    for phi in range(aspects):
        o = aspects + phi
        if np.isnan(targets[phi]):
            for j in range(sentences):
                slopes[j, phi] = slopes[j, o] = 0
            continue
        peak = scores[0, o]
        for j in range(sentences):
            peak = max(peak, scores[j, o])
        total = pooled = 0.0
        for j in range(sentences):
            if recipe.attention == SOFTMAX:
                weight, log_slope = np.exp(scores[j, o] - peak), 1.0
            elif recipe.attention == SIGMOID:
                weight = 1 / (1 + np.exp(min(-scores[j, o], 60)))
                log_slope = 1 - weight
            else:
                weight, log_slope = 1.0, 0.0
            slopes[j, phi], slopes[j, o] = weight, weight * log_slope
            total += weight
            pooled += weight * scores[j, phi]
        pooled /= total
        predicted = 1 / (1 + np.exp(-recipe.bias[phi] - gain * pooled))
        error = (predicted - targets[phi]) * gain / total
        if not recipe.is_label[phi]:
            error *= 4 * predicted * (1 - predicted)
        for j in range(sentences):
            slopes[j, phi] *= error
            slopes[j, o] *= error * (scores[j, phi] - pooled)


@_compiled
def _update(
    weights: np.ndarray,
    squares: np.ndarray,
    means: np.ndarray,
    touched: np.ndarray,
    gradients: np.ndarray,
    recipe: Recipe,
    step: int,
) -> None:
    """Apply `gradients[k]` to row `touched[k]`."""
    rates = recipe.rates
    if recipe.l2:
        for k in range(len(touched)):
            add_scaled(gradients, k, weights, touched[k], recipe.l2, rates)
    if recipe.optimizer == ADAGRAD:
        for k in range(len(touched)):
            later = touched[min(k + ROWS_AHEAD, len(touched) - 1)]
            prefetch(weights, later)
            prefetch(squares, later)
            adagrad_step(weights, touched[k], squares, touched[k], gradients, k, rates)
        return
    beta1, beta2 = ADAM_BETAS
    unbias = np.sqrt(1 - beta2**step) / (1 - beta1**step)
    for k, row in enumerate(touched):
        for column, rate in enumerate(rates):
            change = gradients[k, column]
            if recipe.optimizer == ADAM:
                means[row, column] += (1 - beta1) * (change - means[row, column])
                squares[row, column] += (1 - beta2) * (change**2 - squares[row, column])
                size = np.sqrt(squares[row, column]) + ADAM_EPSILON
                change = unbias * means[row, column] / size
            weights[row, column] -= rate * change


@_compiled
def train_block(
    weights: np.ndarray,
    squares: np.ndarray,
    means: np.ndarray,
    bags: tuple[np.ndarray, ...],
    targets: np.ndarray,
    order: np.ndarray,
    dropout_keys: np.ndarray,
    recipe: Recipe,
    step: int,
) -> int:
    """Train on the bags in `order`, in place, and return `step` plus the minibatches taken.

    Dropout hides feature f from bag i when (f + 1) · dropout_keys[i] mod 2³² is small.
    """
    offsets, indptr, indices, values = bags
    rates, width = recipe.rates, len(recipe.rates)
    longest = np.diff(offsets).max()
    scores = np.empty((longest, width), np.float32)
    slopes = np.empty((longest, width), np.float32)
    cells = np.diff(indptr[offsets]).max()
    kept = np.empty(cells, np.uint32)
    kept_values = np.empty(cells, np.float32)
    kept_offsets = np.zeros(longest + 1, np.uint32)
    most_touched = min(len(weights), cells * recipe.batch_size) + 1
    touched = np.empty(most_touched, np.uint32)
    gradients = np.zeros((most_touched, width), np.float32)
    slot_of = np.zeros(len(weights), np.uint32)  # 0: not touched by this minibatch
    threshold = np.uint32(recipe.dropout * 2.0**32)
    boost = np.float32(1 / (1 - recipe.dropout))

    for start in range(0, len(order), recipe.batch_size):
        slots = np.uint32(1)
        for bag in order[start : start + recipe.batch_size]:
            first, key = offsets[bag], dropout_keys[bag]
            sentences = offsets[bag + 1] - first
            count = np.uint32(0)  # unsigned indices need no check for being negative
            for j in range(sentences):
                for cell in range(np.uint64(indptr[first + j]), np.uint64(indptr[first + j + 1])):
                    kept[count], kept_values[count] = indices[cell], values[cell] * boost
                    prefetch(weights, indices[cell])
                    draw = np.uint32((indices[cell] + 1) * key)
                    count = np.uint32(count + np.uint32(draw >= threshold))
                kept_offsets[j + 1] = count
            scores.reshape(-1)[: sentences * width] = 0
            for j in range(sentences):
                for cell in range(kept_offsets[j], kept_offsets[j + 1]):
                    add_scaled(scores, j, weights, kept[cell], kept_values[cell], rates)
            _backpropagate(scores[:sentences], targets[bag], recipe, slopes)
            for j in range(sentences):
                for cell in range(kept_offsets[j], kept_offsets[j + 1]):
                    feature = kept[cell]
                    is_new = slot_of[feature] == 0
                    slot = slots if is_new else slot_of[feature]
                    slot_of[feature], touched[slot] = slot, feature
                    slots = np.uint32(slots + np.uint32(is_new))
                    add_scaled(gradients, slot, slopes, j, kept_values[cell], rates)
        step += 1
        _update(weights, squares, means, touched[1:slots], gradients[1:], recipe, step)
        gradients.reshape(-1)[: slots * width] = 0
        for feature in touched[1:slots]:
            slot_of[feature] = 0
    return step
