"""Trains a network on a shard.

Embeddings learn by Adagrad, which touches only the words of a minibatch, and the layers by the
configured optimiser. Within a round the rate falls to 0, so that the shards' results, which are
averaged, carry little noise.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector

from wmil.core.bags import Block
from wmil.features import embeddings
from wmil.features.sequences import UNKNOWN
from wmil.interfaces import Corpus, State
from wmil.models.devices import best_device, seeded
from wmil.models.neural.networks import Network, new_network
from wmil.models.neural.scorer import NeuralScorer
from wmil.settings import ModelSettings, TrainSettings
from wmil.training import averaging

OPTIMIZERS = {"adam": torch.optim.Adam, "adagrad": torch.optim.Adagrad, "sgd": torch.optim.SGD}
DEFAULT_RATE = {"adam": 0.004, "adagrad": 0.03, "sgd": 0.01}
DECAY_STEPS = 600  # a round of so many steps has the full decay of 1, and a shorter one its share
EMBEDDING_RATE = 0.05  # at the default `learning_rate`
EMBEDDING_LENGTH = 2.0
ADAGRAD_START = 1e-3
LENGTH_NOISE = 0.3  # in the logarithm of a review's length: batches differ from round to round


def _batches_by_length(block: Block, size: int, rng: np.random.Generator) -> Iterator[Block]:
    """Batch reviews of similar length, since a GRU takes as many steps as the longest has."""
    order = np.argsort(np.diff(block.bags.offsets) * rng.lognormal(0, LENGTH_NOISE, len(block)))
    for start in rng.permutation(np.arange(0, len(block), size)):
        yield block.take(order[start : start + size])


@dataclass(frozen=True)
class NeuralTrainer:
    model: ModelSettings
    settings: TrainSettings
    width: int
    corpus: Corpus
    pretrained: np.ndarray | None = None  # embeddings; only `start` needs them

    @property
    def _optimizer(self) -> str:
        return self.settings.optimizer or "adam"

    @property
    def learning_rate(self) -> float:
        return self.settings.learning_rate or DEFAULT_RATE[self._optimizer]

    def _new_network(self) -> Network:
        return new_network(self.model, self.width, np.array(self.corpus.means), self.corpus.bias)

    def _network_with(self, weights: np.ndarray) -> Network:
        network = self._new_network()
        torch.nn.utils.vector_to_parameters(torch.tensor(weights), network.parameters())
        return network.to(best_device())

    def start(self, sample: Iterable[Block]) -> State:
        vectors = self.pretrained
        if self.model.embeddings == "corpus":
            bags = (block.bags for block in islice(sample, averaging.SAMPLE_BLOCKS))
            vectors = embeddings.from_neighbours(bags, self.width, self.model.embedding_size)
        with seeded(self.settings.seed), torch.no_grad():
            network = self._new_network()
            network.embedding.weight *= 0.1 if vectors is None else 0.02
            if vectors is not None:
                network.embedding.weight += EMBEDDING_LENGTH * torch.tensor(vectors)
            weights = parameters_to_vector(network.parameters()).numpy()
        squares = np.zeros_like(weights)
        squares[: network.embedding.weight.numel()] = ADAGRAD_START
        return {"weights": weights, "squares": squares, "means": np.zeros_like(weights)}

    def _optimizers(
        self, network: Network, moments: dict[str, Tensor], round_number: int
    ) -> list[torch.optim.Optimizer]:
        """Make the optimisers, with their state in `moments` so that it can be averaged."""
        settings, (embedding, *layers) = self.settings, network.parameters()
        decay = min(self._steps / DECAY_STEPS, 1) if settings.decay is None else settings.decay
        rate = self.learning_rate / (1 + decay * (round_number - 1))
        embedding_rate = EMBEDDING_RATE * self.learning_rate / DEFAULT_RATE[self._optimizer]
        of_words = torch.optim.Adagrad([embedding], embedding_rate)
        of_layers = OPTIMIZERS[self._optimizer](layers, rate, weight_decay=settings.l2, fused=True)
        sizes = [parameter.numel() for parameter in network.parameters()]
        for parameter, squares, means in zip(
            network.parameters(),
            moments["squares"].split(sizes),
            moments["means"].split(sizes),
            strict=True,
        ):
            (of_words if parameter is embedding else of_layers).state[parameter] = {
                "step": torch.tensor((round_number - 1.0) * self._steps, device=parameter.device),
                "exp_avg": means.view_as(parameter),
                **dict.fromkeys(["sum", "exp_avg_sq"], squares.view_as(parameter)),
            }
        return [of_words, of_layers]

    @property
    def _steps(self) -> float:
        """The number of minibatches in one round, on a shard of average size."""
        return max(self.corpus.reviews / self.corpus.partitions / self.settings.batch_size, 1)

    def _loss(self, network: Network, batch: Block, rng: np.random.Generator) -> Tensor:
        is_hidden = rng.random(len(batch.bags.indices)) < self.settings.dropout_for(self.model)
        bags = replace(batch.bags, indices=np.where(is_hidden, UNKNOWN, batch.bags.indices))
        targets, is_label = (
            torch.tensor(values, device=best_device())
            for values in (batch.targets, self.corpus.is_label)
        )
        losses = network.losses(bags, targets.nan_to_num(), is_label)
        return (losses * ~targets.isnan()).mean(dim=1).sum()

    def train(
        self, state: State, blocks: Iterable[Block], round_number: int, rng: np.random.Generator
    ) -> State:
        moments = {n: torch.tensor(state[n], device=best_device()) for n in ("squares", "means")}
        with seeded(int(rng.integers(2**63))):
            network = self._network_with(state["weights"])
            optimizers = self._optimizers(network, moments, round_number)
            rates, step = [optimizer.param_groups[0]["lr"] for optimizer in optimizers], 0
            for block in blocks:
                for batch in _batches_by_length(block, self.settings.batch_size, rng):
                    network.zero_grad()
                    self._loss(network, batch, rng).backward()
                    share = min(max(2 * (1 - step / self._steps), 0.02), 1)
                    for optimizer, rate in zip(optimizers, rates, strict=True):
                        optimizer.param_groups[0]["lr"] = share * rate
                        optimizer.step()
                    step += 1
        result = moments | {"weights": parameters_to_vector(network.parameters()).detach()}
        return {name: values.cpu().numpy() for name, values in result.items()}

    def merge(self, previous: State, results: Iterable[State]) -> State:
        return averaging.merge(previous, results, self.settings.momentum or 0.0)

    def scorer(self, state: State) -> NeuralScorer:
        return NeuralScorer(self._network_with(state["weights"]))
