"""The encoder's layers, and one linear layer that reads their result."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn

from wmil.core.bags import Bags
from wmil.features.pieces import batches_of_one_length
from wmil.models.devices import best_device
from wmil.models.transformer.encoder import FrozenEncoder, load_layers
from wmil.settings import Attention
from wmil.text.bags import TextBags

TONES = 3  # negative, neutral, positive
PIECES_AT_ONCE = 1024
MAX_TRAINING_PIECES = 64  # one long passage would pad its whole group, and fill the memory
PADDED_GROUPS = 5  # a minibatch is sorted by length and cut into so many, so that little is padded


class Network(nn.Module):
    """Gives each row a relevance for every aspect, an opinion for every aspect, and three tones."""

    def __init__(self, encoder: FrozenEncoder, aspects: int, attention: Attention) -> None:
        super().__init__()
        self.encoder, self.aspects, self.attention = encoder, aspects, attention
        self.layers = encoder.new_layers()
        self.output = nn.Linear(self.layers.config.hidden_size, 2 * aspects + TONES)

    def trained(self) -> dict[str, nn.Parameter]:
        return {name: weights for name, weights in self.named_parameters() if weights.requires_grad}

    def start_from(self, folder: Path) -> None:
        pretrained = load_layers(folder).state_dict()
        with torch.no_grad():
            for name, weights in self.layers.named_parameters():
                if weights.requires_grad:
                    weights.copy_(pretrained[name])

    def _pooled(self, pieces: np.ndarray, lengths: np.ndarray | None = None) -> Tensor:
        """Encode a matrix of pieces. Without `lengths`, no row is padded."""
        vectors = torch.from_numpy(self.encoder.embeddings[pieces])
        vectors = vectors.to(best_device(), self.layers.dtype)
        sizes = np.full(len(pieces), pieces.shape[1]) if lengths is None else lengths
        is_real = torch.tensor(np.arange(pieces.shape[1]) < sizes[:, None], device=best_device())
        mask = None if lengths is None else is_real
        states = self.layers(inputs_embeds=vectors, attention_mask=mask).last_hidden_state.float()
        match self.encoder.tokeniser.usage.pooling:
            case "mean":
                return (states * is_real[..., None]).sum(dim=1) / is_real.sum(dim=1, keepdim=True)
            case "max":
                return states.masked_fill(~is_real[..., None], -torch.inf).amax(dim=1)
            case "cls":
                return states[:, 0]
            case "last":
                return states[np.arange(len(pieces)), sizes - 1]

    @torch.inference_mode()
    def embed(self, rows: Bags) -> Tensor:
        """Encode any number of rows, for scoring."""
        vectors = torch.empty(len(rows.indptr) - 1, self.output.in_features, device=best_device())
        for numbers, pieces in batches_of_one_length(rows, PIECES_AT_ONCE):
            vectors[numbers] = self._pooled(pieces)
        return vectors

    def embed_minibatch(self, rows: Bags) -> Tensor:
        """Encode a few rows, for training."""
        lengths = np.diff(rows.indptr).clip(max=MAX_TRAINING_PIECES)
        order, vectors = np.argsort(lengths, kind="stable"), []
        for numbers in np.array_split(order, min(PADDED_GROUPS, len(order))):
            steps = np.minimum(np.arange(lengths[numbers[-1]]), lengths[numbers, None] - 1)
            pieces = rows.indices[rows.indptr[numbers, None] + steps]
            vectors.append(self._pooled(pieces, lengths[numbers]))
        return torch.cat(vectors)[np.argsort(order)]

    def read(self, vectors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the attention, the opinion and the logits of the tones."""
        relevance, opinion, tones = self.output(vectors).split([*2 * [self.aspects], TONES], dim=1)
        if self.attention == "sigmoid":
            relevance = nn.functional.logsigmoid(relevance) + np.log(2)
        return relevance * (self.attention != "mean"), opinion, tones


def try_out(folder: Path) -> None:
    """Raise unless the encoder in this folder can be loaded and run as training would."""
    encoder = FrozenEncoder.from_folder(folder)
    network = Network(encoder, 1, "sigmoid")
    network.start_from(folder)
    network.to(best_device()).embed(
        encoder.transform(TextBags.from_lists(pa.array([["Does it run?"]])))
    )
