"""Train the student on the teacher's reading of each passage, and on the reviews' stars."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, mse_loss

from wmil.core.arrays import Arrays
from wmil.core.bags import Block
from wmil.core.pooling import Head, SentenceScores
from wmil.core.ragged import members
from wmil.features.sequences import UNKNOWN
from wmil.models.devices import best_device, seeded
from wmil.models.neural.sequences import maxima, on, windows
from wmil.models.student import REACH, WINDOW
from wmil.models.transformer.trainer import rating_loss

FILTERS, HIDDEN = 128, 64
EPOCHS = 8
LEAST_STEPS = 300  # a small corpus gets more epochs
STEP_PASSAGES = 256
LEARNING_RATE = 3e-3
WORD_DROPOUT, FILTER_DROPOUT = 0.03, 0.1
TONE_WEIGHT, ATTENTION_WEIGHT, STAR_WEIGHT = 4.0, 0.3, 2.0  # in the loss, beside the opinion's 1


class StudentNetwork(nn.Module):
    """Gives each passage an attention and an opinion for every aspect, and perhaps a tone."""

    def __init__(self, word_vectors: np.ndarray, outputs: int) -> None:
        super().__init__()
        size = word_vectors.shape[1]
        start = np.vstack([np.zeros(size), word_vectors * np.sqrt(size) / 2], dtype=np.float32)
        self.embedding = nn.Embedding.from_pretrained(torch.tensor(start), freeze=False)
        self.filters = nn.Linear(WINDOW * size, FILTERS)
        self.hidden, self.output = nn.Linear(FILTERS, HIDDEN), nn.Linear(HIDDEN, outputs)

    def forward(self, words: np.ndarray, offsets: np.ndarray) -> Tensor:
        vectors = windows(self.embedding(on(self.output.bias, words)), offsets, REACH)
        found = dropout(
            maxima(self.filters(vectors), offsets).relu(), FILTER_DROPOUT, self.training
        )
        return self.output(self.hidden(found).relu())


@dataclass(frozen=True)
class Lessons:
    """Reviews as passages of word numbers, with what the teacher says of each passage."""

    reviews: Block
    taught: SentenceScores
    head: Head  # that pools the passages to the stars of this sample, which is balanced

    def loss(self, network: StudentNetwork, chosen: np.ndarray, rng: np.random.Generator) -> Tensor:
        reviews, taught = self.reviews.take(chosen), self.taught
        rows, bags = members(self.reviews.bags.offsets, chosen)[0], reviews.bags
        words = np.where(rng.random(len(bags.indices)) < WORD_DROPOUT, UNKNOWN, bags.indices)
        outputs, aspects = network(words, bags.indptr), reviews.targets.shape[1]
        attention, opinion = outputs[:, :aspects], outputs[:, aspects : 2 * aspects]
        # An opinion matters as far as the teacher attends to it.
        relevance = np.exp(taught.attention[rows]) / taught.opinion.var(axis=0).clip(1e-3)
        loss = (on(outputs, relevance) * (opinion - on(outputs, taught.opinion[rows])) ** 2).mean()
        loss += ATTENTION_WEIGHT * mse_loss(attention, on(outputs, taught.attention[rows]))
        if taught.tone is not None:
            loss += TONE_WEIGHT * mse_loss(outputs[:, -1].tanh(), on(outputs, taught.tone[rows]))
        return loss + STAR_WEIGHT * rating_loss(attention, opinion, reviews, self.head)


def distil(
    lessons: Lessons, word_vectors: np.ndarray, seed: int, report: Callable[[int, int], None]
) -> Arrays:
    """Return the student's weights. `report` is told how many of how many epochs are done."""
    rng, taught = np.random.default_rng(seed), lessons.taught
    steps = int(np.clip(len(taught.opinion) // STEP_PASSAGES, 1, len(lessons.reviews)))
    epochs = max(EPOCHS, -(-LEAST_STEPS // steps))
    with seeded(seed):
        outputs = 2 * taught.opinion.shape[1] + (taught.tone is not None)
        network = StudentNetwork(word_vectors, outputs).to(best_device())
        optimizer = torch.optim.AdamW(network.parameters(), fused=True)
        rate = torch.optim.lr_scheduler.OneCycleLR(
            optimizer, LEARNING_RATE, epochs * steps, pct_start=0.1, cycle_momentum=False
        )
        for epoch in range(epochs):
            for chosen in np.array_split(rng.permutation(len(lessons.reviews)), steps):
                optimizer.zero_grad()
                lessons.loss(network, chosen, rng).backward()
                optimizer.step()
                rate.step()
            report(epoch + 1, epochs)
    weights = {name: values.cpu().numpy() for name, values in network.state_dict().items()}
    return weights | {"embedding.weight": weights["embedding.weight"].astype(np.float16)}
