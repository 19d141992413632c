"""A trained network."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch

from wmil.core.arrays import Arrays
from wmil.core.bags import Bags
from wmil.core.pooling import Head, SentenceScores
from wmil.models.devices import best_device
from wmil.models.neural.networks import Network, new_network
from wmil.settings import ModelSettings

WORDS_AT_ONCE = 16_000


@dataclass(frozen=True)
class NeuralScorer:
    network: Network

    @property
    def head(self) -> Head:
        return self.network.head

    def score(self, bags: Bags) -> SentenceScores:
        chunk = bags.indptr[bags.offsets[:-1]] // WORDS_AT_ONCE
        bounds = [*np.flatnonzero(np.diff(chunk, prepend=-1)), len(bags)]
        scores = np.empty((2, bags.offsets[-1], len(self.head.bias)), np.float32)
        self.network.eval()
        with torch.inference_mode():
            for start, end in pairwise(bounds):
                found = torch.stack(self.network.score(bags.take(np.arange(start, end))))
                scores[:, bags.offsets[start] : bags.offsets[end]] = found.cpu().numpy()
        return SentenceScores(*scores)

    def to_arrays(self) -> Arrays:
        weights = {name: w.cpu().numpy() for name, w in self.network.state_dict().items()}
        return weights | {"mean": self.head.mean, "bias": self.head.bias}

    @classmethod
    def from_arrays(cls, settings: ModelSettings, arrays: Arrays) -> "NeuralScorer":
        words = len(arrays["embedding.weight"])
        network = new_network(settings, words, arrays["mean"], arrays["bias"])
        network.load_state_dict({name: torch.tensor(arrays[name]) for name in network.state_dict()})
        return cls(network.to(best_device()))
