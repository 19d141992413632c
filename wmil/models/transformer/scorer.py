"""A fine-tuned encoder."""

from dataclasses import dataclass

import numpy as np
import torch

from wmil.core.arrays import Arrays
from wmil.core.bags import Bags
from wmil.core.pooling import Head, SentenceScores
from wmil.models.devices import best_device, fast_dtype
from wmil.models.transformer.encoder import FrozenEncoder
from wmil.models.transformer.network import Network
from wmil.settings import Attention, ModelSettings


@dataclass(frozen=True)
class TransformerScorer:
    network: Network
    weights: Arrays  # as trained; the network may hold them less precisely
    head: Head
    has_tones: bool  # whether a labeller has taught them

    @classmethod
    def of(
        cls,
        encoder: FrozenEncoder,
        attention: Attention,
        weights: Arrays,
        head: Head,
        has_tones: bool,
    ) -> "TransformerScorer":
        network = Network(encoder, len(head.bias), attention)
        with torch.no_grad():
            for name, parameter in network.trained().items():
                parameter.copy_(torch.tensor(weights[name]))
        network.layers.to(fast_dtype())
        return cls(network.to(best_device()), weights, head, has_tones)

    @torch.inference_mode()
    def score(self, bags: Bags) -> SentenceScores:
        attention, opinion, tones = self.network.read(self.network.embed(bags))
        negative, _, positive = tones.softmax(dim=1).cpu().numpy().T
        tone = positive - negative if self.has_tones else None
        return SentenceScores(attention.cpu().numpy(), opinion.cpu().numpy(), tone)

    def to_arrays(self) -> Arrays:
        own = {"mean": self.head.mean, "bias": self.head.bias}
        return self.weights | own | {"has_tones": np.array([self.has_tones])}

    @classmethod
    def from_arrays(
        cls, encoder: FrozenEncoder, settings: ModelSettings, arrays: Arrays
    ) -> "TransformerScorer":
        head = Head(arrays["mean"], arrays["bias"], settings.length_exponent)
        weights = {name: values for name, values in arrays.items() if "." in name}
        return cls.of(encoder, settings.attention, weights, head, bool(arrays["has_tones"][0]))
