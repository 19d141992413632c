"""Apply layers to sequences of unequal length, which lie end to end in one tensor."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from wmil.core.ragged import owners

GROUP_COST = 12  # one more step of a group costs about as much as so many padded cells


def on(like: Tensor, array: np.ndarray) -> Tensor:
    return torch.tensor(array, device=like.device)


def _by_length(lengths: np.ndarray) -> Iterator[np.ndarray]:
    """Group the sequences by similar length, the longest first."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        # The padding that is saved if the group ends before each sequence.
        saved = (lengths[order[0]] - lengths[order]) * np.arange(len(order), 0, -1)
        is_worth_it = saved.max() > GROUP_COST * lengths[order[0]]
        end = saved.argmax() if is_worth_it else len(order)
        yield order[:end]
        order = order[end:]


def recur(gru: nn.GRU, inputs: Tensor, offsets: np.ndarray) -> Tensor:
    """Return the GRU's state at each element. Packed sequences are far slower on a CPU."""
    lengths = np.diff(offsets)
    states, cell_of, cells = [], np.empty(len(inputs), np.int64), 0
    for group in _by_length(lengths):
        steps = np.arange(lengths[group[0]])[:, None]
        is_real, element = steps < lengths[group], offsets[group] + steps
        padded = inputs.index_select(0, on(inputs, (element * is_real).ravel()))
        states.append(gru(padded.unflatten(0, element.shape))[0].flatten(0, 1))
        cell_of[element[is_real]] = cells + np.flatnonzero(is_real)
        cells += is_real.size
    return torch.cat(states).index_select(0, on(inputs, cell_of))


def recur_backwards(gru: nn.GRU, inputs: Tensor, offsets: np.ndarray) -> Tensor:
    return recur(gru, inputs.flip(0), offsets[-1] - offsets[::-1]).flip(0)


def windows(inputs: Tensor, offsets: np.ndarray, reach: int) -> Tensor:
    """Put each element beside `reach` neighbours on either side, with zeros past its sequence."""
    owner = owners(offsets)[:, None]
    near = np.arange(len(inputs))[:, None] + np.arange(-reach, reach + 1)
    is_inside = (offsets[owner] <= near) & (near < offsets[owner + 1])
    padded = nn.functional.pad(inputs, (0, 0, 1, 0))
    return padded.index_select(0, on(inputs, ((near + 1) * is_inside).ravel())).view(len(near), -1)


def maxima(values: Tensor, offsets: np.ndarray) -> Tensor:
    return torch.segment_reduce(values, "max", offsets=on(values, offsets))


def attend(log_weights: Tensor, values: Tensor, offsets: np.ndarray) -> tuple[Tensor, Tensor]:
    """Return, for each sequence, the logarithm of its total weight and its weighted mean value."""
    peaks = maxima(log_weights.detach(), offsets)
    weights = torch.exp(log_weights - peaks[on(values, owners(offsets))])
    total, weighted = (
        torch.segment_reduce(terms, "sum", offsets=on(values, offsets))
        for terms in (weights, weights * values)
    )
    return peaks + torch.log(total), weighted / total
