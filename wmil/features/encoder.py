"""A pretrained sentence encoder under onnxruntime: its last layer, pooled, of unit length."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from wmil.core.arrays import Arrays
from wmil.core.threads import in_threads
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
        batches = batches_of_one_length(self.tokeniser.transform(text), PIECES_AT_ONCE)
        _ = self._session  # so that the threads share one
        vectors = np.vstack(in_threads(self._embed_pieces, [pieces for _, pieces in batches]))
        return vectors[np.argsort(np.concatenate([rows for rows, _ in batches]))].astype(np.float32)

    def encode(self, texts: pa.Array) -> np.ndarray:
        """Give each of at least one text its vector. Texts that are alike are read once."""
        distinct = texts.dictionary_encode()
        vectors = self.embed(TextBags(distinct.dictionary, np.array([0, len(distinct.dictionary)])))
        return vectors[distinct.indices.to_numpy()]

    def remembering(self) -> "SentenceEncoder":
        """Return an encoder that reads no text twice, for work that goes over a few repeatedly."""
        return _RememberingEncoder(self.tokeniser, self.network)

    def to_arrays(self) -> Arrays:
        return self.tokeniser.to_arrays() | {"network": np.frombuffer(self.network, np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "SentenceEncoder":
        return cls(PieceTokeniser.from_arrays(arrays), arrays["network"].tobytes())


@dataclass(frozen=True)
class _RememberingEncoder(SentenceEncoder):
    known: dict[str, np.ndarray] = field(default_factory=dict)

    def encode(self, texts: pa.Array) -> np.ndarray:
        wanted = texts.to_pylist()
        if new := list(set(wanted) - self.known.keys()):
            self.known.update(zip(new, super().encode(pa.array(new)), strict=True))
        return np.array([self.known[text] for text in wanted])
