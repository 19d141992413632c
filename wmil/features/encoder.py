"""A pretrained sentence encoder under onnxruntime: its last layer, pooled, of unit length."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from wmil.core.arrays import Arrays
from wmil.core.extras import require_extra
from wmil.features.pieces import PieceTokeniser, batches_of_one_length
from wmil.text.bags import TextBags

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

PIECES_AT_ONCE = 768

_POOL = {
    "mean": lambda states: states.mean(axis=1),
    "max": lambda states: states.max(axis=1),
    "cls": lambda states: states[:, 0],
    "last": lambda states: states[:, -1],
}


@dataclass(frozen=True)
class SentenceEncoder:
    """Embeds sentences. It holds the encoder's files, so that a model folder needs no hub."""

    tokeniser: PieceTokeniser
    network: bytes

    @cached_property
    def _session(self) -> "InferenceSession":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Spark runs a task on every core
        return onnxruntime.InferenceSession(self.network, options, ["CPUExecutionProvider"])

    def _embed_pieces(self, pieces: np.ndarray) -> np.ndarray:
        inputs = {
            "input_ids": pieces,
            "attention_mask": np.ones_like(pieces),
            "token_type_ids": np.zeros_like(pieces),
        }
        wanted = {given.name: inputs[given.name] for given in self._session.get_inputs()}
        pooled = _POOL[self.tokeniser.usage.pooling](self._session.run(None, wanted)[0])
        return pooled / np.linalg.norm(pooled, axis=1, keepdims=True).clip(1e-9)

    def embed(self, text: TextBags) -> np.ndarray:
        require_extra("encoder", "A sentence encoder")
        batches = batches_of_one_length(self.tokeniser.transform(text), PIECES_AT_ONCE)
        vectors = np.vstack([self._embed_pieces(pieces) for _, pieces in batches])
        return vectors[np.argsort(np.concatenate([rows for rows, _ in batches]))].astype(np.float32)

    def to_arrays(self) -> Arrays:
        return self.tokeniser.to_arrays() | {"network": np.frombuffer(self.network, np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "SentenceEncoder":
        return cls(PieceTokeniser.from_arrays(arrays), arrays["network"].tobytes())
