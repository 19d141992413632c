"""What the CRF sees of a sentence: its words, the MIR features of Figure 2, and its context."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wmil.core.jit import compiled
from wmil.core.ragged import group_sums, owners, positions
from wmil.core.rows import repeat_rows
from wmil.models.rating import Rated
from wmil.segment.chain import row_max
from wmil.segment.crf import Observations
from wmil.segment.hmm import Hmm
from wmil.segment.words import SentenceWords, WordReader
from wmil.settings import MirFeature


def relative_saliency(rated: Rated) -> np.ndarray:
    """Return log ψ against an even share, less what several aspects have in common."""
    offsets = rated.text.offsets
    sizes = repeat_rows(np.diff(offsets).astype(np.float32), offsets)
    logs = np.log(rated.pooled.saliency * sizes[:, None] + 1e-4)
    return logs - logs.mean(axis=1, keepdims=True) if logs.shape[1] > 1 else logs / 2


def mir_features(rated: Rated, names: tuple[MirFeature, ...]) -> list[np.ndarray]:
    """Compute the named features, each with a spread near 1, since all share one L2 penalty."""
    offsets = rated.text.offsets
    review = owners(offsets)
    sw, sp = 2 * relative_saliency(rated), rated.scores.opinion / 3

    def shifted(values: np.ndarray, step: int) -> np.ndarray:
        source = np.arange(len(values)) - step
        is_in_review = (offsets[review] <= source) & (source < offsets[review + 1])
        return np.roll(values, step, axis=0) * is_in_review[:, None]

    makers: dict[MirFeature, Callable[[], np.ndarray]] = {
        "sw": lambda: sw,
        "sp": lambda: sp,
        "sw_prev": lambda: shifted(sw, 1),
        "sp_prev": lambda: shifted(sp, 1),
        "sw_next": lambda: shifted(sw, -1),
        "sp_next": lambda: shifted(sp, -1),
        "cw": lambda: (group_sums(sw, offsets) / np.diff(offsets)[:, None])[review],
        "cp": lambda: 4 * (rated.pooled.predicted[review] - 0.5),
    }
    return [makers[name]() for name in names]


@compiled
def _covered(topics: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Sum each topic over the earlier sentences of a review, and over the later ones, up to 1."""
    width = topics.shape[1]
    covered = np.zeros((len(topics), 2 * width), np.float32)
    for review in range(len(offsets) - 1):
        first, last = offsets[review], offsets[review + 1] - 1
        for step in range(last - first):
            up, down = first + step, last - step
            for k in range(width):
                covered[up + 1, k] = min(covered[up, k] + topics[up, k], 1)
                covered[down - 1, width + k] = min(covered[down, width + k] + topics[down, k], 1)
    return covered


def context_features(text: SentenceWords, hmm: Hmm) -> list[np.ndarray]:
    """Describe each sentence by the HMM's view of it and its review, and by its position."""
    offsets, review = text.offsets, owners(text.offsets)
    scores = hmm.scores(text)
    topics = hmm.fold(np.exp(scores - row_max(scores)[:, None]))
    topics /= topics.sum(axis=1, keepdims=True)
    place = (positions(offsets) + 0.5) / np.diff(offsets)[review] - 0.5
    length = np.log1p(np.diff(text.words.indptr)) - 2.5
    return [
        topics,
        np.log(topics + 5e-5) / 5 + 1,
        _covered(topics, offsets),  # a topic that is covered elsewhere is less likely here
        text.keywords,
        np.column_stack([place, 4 * place**2, length]),
    ]


@dataclass(frozen=True)
class Observer:
    reader: WordReader
    hmm: Hmm | None  # without it: the paper's features alone
    features: tuple[MirFeature, ...]

    def observe(self, rated: Rated) -> Observations:
        text = self.reader.read(rated.text)
        dense = [np.ones((text.words.shape[0], 1)), *mir_features(rated, self.features)]
        if self.hmm:
            dense += context_features(text, self.hmm)
        words = self.reader.weighted(text.words)
        return Observations(words, np.hstack(dense, dtype=np.float32), text.offsets)
