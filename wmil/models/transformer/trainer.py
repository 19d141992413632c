"""Fine-tunes the encoder on a shard: on reviews with their stars, and on a labeller's answers.

A round does not pass over the whole shard. It draws a fixed number of passages, so that its cost
is known beforehand. The learning rate rises briefly and then falls to 0 at the last round's end.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, dropout
from torch.nn.utils import clip_grad_norm_, parameters_to_vector, vector_to_parameters

from wmil.core.bags import Bags, Block
from wmil.core.pooling import Head
from wmil.interfaces import RARE_EVENT_SHIFT, Corpus, State
from wmil.models.devices import best_device, mixed_precision, seeded
from wmil.models.neural.sequences import attend
from wmil.models.transformer.encoder import FrozenEncoder
from wmil.models.transformer.network import Network
from wmil.models.transformer.scorer import TransformerScorer
from wmil.settings import ModelSettings, TrainSettings
from wmil.training import averaging
from wmil.training.sampling import YES, draw_balanced, strata_of

DEFAULT_RATE = 2e-4
OUTPUT_SPEED_UP = 10  # the output layer starts from nothing
WARM_UP = 0.05  # of the whole training
ROUND_PASSAGES = 20_000  # over all shards, the labelled ones included
ANSWERS_A_ROUND = 0.7  # the share of the labeller's answers that a round learns from
YES_REPEATS = 4  # the yeses of a rare event are too few to fill their part of a round just once
STEP_PASSAGES = 48
MAX_REVIEW_PASSAGES = 100  # a longer review would not fit a minibatch


def rating_loss(attention: Tensor, opinion: Tensor, reviews: Block, head: Head) -> Tensor:
    """Return the cross-entropy of the pooled predictions, as `Head.pool` makes them."""
    offsets, device = reviews.bags.offsets, opinion.device
    _, mean_opinion = attend(attention, opinion, offsets)
    gain = torch.tensor(head.gain(np.diff(offsets))[:, None], device=device)
    logits = torch.tensor(head.bias, device=device) + gain * mean_opinion
    targets = torch.tensor(reviews.targets, dtype=logits.dtype, device=device)
    losses = binary_cross_entropy_with_logits(logits, targets.nan_to_num(), reduction="none")
    return losses[~targets.isnan()].mean()


@dataclass(frozen=True)
class TransformerTrainer:
    model: ModelSettings
    settings: TrainSettings
    encoder: FrozenEncoder
    corpus: Corpus
    pretrained: Path | None = None  # only `start` needs it

    @property
    def learning_rate(self) -> float:
        return self.settings.learning_rate or DEFAULT_RATE

    @property
    def _head(self) -> Head:
        """In a balanced sample, a review that says nothing lies in the middle of the scale."""
        bias = -RARE_EVENT_SHIFT * np.array(self.corpus.is_label)
        return Head(np.array(self.corpus.means), bias, self.model.length_exponent)

    def _network_with(self, weights: np.ndarray) -> Network:
        network = Network(self.encoder, len(self.corpus.means), self.model.attention)
        vector_to_parameters(torch.tensor(weights), network.trained().values())
        return network

    def start(self, sample: Iterable[Block]) -> State:
        assert self.pretrained
        with seeded(self.settings.seed):
            network = Network(self.encoder, len(self.corpus.means), self.model.attention)
        network.start_from(self.pretrained)
        weights = parameters_to_vector(network.trained().values()).detach().numpy()
        return {"weights": weights, "squares": np.zeros_like(weights)}

    def _minibatches(
        self, shard: Block, rng: np.random.Generator
    ) -> list[tuple[Block, Block | None]]:
        """Draw this shard's part of a round: for each step some reviews, and some answers."""
        partitions, answers = self.corpus.partitions, self.corpus.answers
        answered = round(ANSWERS_A_ROUND * len(answers or ()) / partitions)
        budget = max(ROUND_PASSAGES / partitions - answered, answered / 2)
        sizes = np.diff(shard.bags.offsets)
        usable = np.flatnonzero(sizes <= max(MAX_REVIEW_PASSAGES, sizes.min()))
        strata = strata_of(shard.targets[usable], self.corpus.is_label)
        repeats = np.where(strata == YES, YES_REPEATS, 1)
        usable, strata = np.repeat(usable, repeats), np.repeat(strata, repeats)
        reviews = rng.permutation(usable[draw_balanced(strata, sizes[usable], budget, rng)])
        steps = int(np.clip((sizes[reviews].sum() + answered) // STEP_PASSAGES, 1, len(reviews)))
        asked = np.array_split(rng.permutation(len(answers or ()))[:answered], steps)
        return [
            (shard.take(some_reviews), answers.take(rows) if answers and len(rows) else None)
            for some_reviews, rows in zip(np.array_split(reviews, steps), asked, strict=True)
        ]

    def _optimizer(self, network: Network, squares: Tensor, steps_done: int) -> torch.optim.AdamW:
        """Make an AdamW that goes on from the averaged squared gradients, and keeps them there."""
        trained = list(network.trained().values())
        groups = [{"params": trained[:-2]}, {"params": trained[-2:]}]
        optimizer = torch.optim.AdamW(groups, weight_decay=self.settings.l2, fused=True)
        for weights, own in zip(trained, squares.split([w.numel() for w in trained]), strict=True):
            optimizer.state[weights] = {
                "step": torch.tensor(float(steps_done), device=weights.device),
                "exp_avg": torch.zeros_like(weights),
                "exp_avg_sq": own.view_as(weights),
            }
        return optimizer

    def _loss(self, network: Network, reviews: Block, answers: Block | None) -> Tensor:
        rows = Bags.concatenate([reviews.bags, answers.bags]) if answers else reviews.bags
        with mixed_precision():
            vectors = network.embed_minibatch(rows)
        vectors = dropout(vectors, self.settings.dropout_for(self.model))
        attention, opinion, tones = network.read(vectors)
        rated = reviews.bags.offsets[-1]
        loss = rating_loss(attention[:rated], opinion[:rated], reviews, self._head)
        if answers:
            loss += cross_entropy(tones[rated:], torch.tensor(answers.targets, device=tones.device))
        return loss

    def train(
        self, state: State, blocks: Iterable[Block], round_number: int, rng: np.random.Generator
    ) -> State:
        minibatches = self._minibatches(Block.concatenate(list(blocks)), rng)
        done, total = (n * len(minibatches) for n in (round_number - 1, self.settings.max_rounds))
        with seeded(int(rng.integers(2**63))):
            network = self._network_with(state["weights"]).to(best_device())
            squares = torch.tensor(state["squares"], device=best_device())
            optimizer = self._optimizer(network, squares, done)
            for step, (reviews, answers) in enumerate(minibatches, done):
                rate = self.learning_rate * min((step + 1) / (WARM_UP * total), 1 - step / total)
                for group, factor in zip(optimizer.param_groups, (1, OUTPUT_SPEED_UP), strict=True):
                    group["lr"] = factor * rate
                optimizer.zero_grad()
                self._loss(network, reviews, answers).backward()
                clip_grad_norm_(network.trained().values(), 1.0)
                optimizer.step()
        weights = parameters_to_vector(network.trained().values()).detach()
        return {"weights": weights.cpu().numpy(), "squares": squares.cpu().numpy()}

    def merge(self, previous: State, results: Iterable[State]) -> State:
        return averaging.merge(previous, results, self.settings.momentum or 0.0)

    def scorer(self, state: State) -> TransformerScorer:
        trained = self._network_with(state["weights"]).trained()
        weights = {name: values.detach().numpy() for name, values in trained.items()}
        return TransformerScorer.of(
            self.encoder, self.model.attention, weights, self._head, bool(self.corpus.answers)
        )
