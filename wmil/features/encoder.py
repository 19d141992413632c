"""A pretrained sentence encoder under onnxruntime: the mean of its last layer, of unit length."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from wmil.core.arrays import Arrays
from wmil.core.bags import TextBags
from wmil.core.extras import require_extra

MAX_TOKENS = 128
BATCH_SENTENCES = 32


@dataclass(frozen=True)
class SentenceEncoder:
    """Holds the files themselves, so that a model folder works without the hub."""

    tokenizer: bytes
    network: bytes

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        require_extra("encoder", "A sentence encoder")
        import onnxruntime
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_buffer(self.tokenizer)
        tokenizer.no_padding()
        tokenizer.enable_truncation(MAX_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Spark runs a task on every core
        return tokenizer, onnxruntime.InferenceSession(
            self.network, options, ["CPUExecutionProvider"]
        )

    def _embed_ids(self, ids: list[list[int]]) -> np.ndarray:
        network = self._loaded[1]
        mask = np.arange(max(map(len, ids))) < np.array([[len(row)] for row in ids])
        padded = np.zeros(mask.shape, np.int64)
        padded[mask] = np.concatenate(ids)
        inputs = {
            "input_ids": padded,
            "attention_mask": mask.astype(np.int64),
            "token_type_ids": 0 * padded,
        }
        states = network.run(
            None, {wanted.name: inputs[wanted.name] for wanted in network.get_inputs()}
        )[0]
        pooled = (states * mask[:, :, None]).sum(axis=1)
        return pooled / np.linalg.norm(pooled, axis=1, keepdims=True).clip(1e-9)

    def embed(self, text: TextBags) -> np.ndarray:
        ids = [
            found.ids or [0] for found in self._loaded[0].encode_batch(text.sentences.to_pylist())
        ]
        order = np.argsort(list(map(len, ids)), kind="stable")  # so that little is padded
        batches = np.split(order, range(BATCH_SENTENCES, len(order), BATCH_SENTENCES))
        vectors = np.vstack([self._embed_ids([ids[at] for at in batch]) for batch in batches])
        return vectors[np.argsort(order)].astype(np.float32)

    def to_arrays(self) -> Arrays:
        return {
            name: np.frombuffer(getattr(self, name), np.uint8) for name in ("tokenizer", "network")
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "SentenceEncoder":
        return cls(arrays["tokenizer"].tobytes(), arrays["network"].tobytes())
