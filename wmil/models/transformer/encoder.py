"""The part of a pretrained encoder that is never trained: its tokeniser, shape and embeddings."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedModel
from transformers.utils import logging

from wmil.core.arrays import Arrays
from wmil.core.bags import Bags
from wmil.errors import SettingsError
from wmil.features.pieces import PieceTokeniser
from wmil.features.usage import Usage
from wmil.text.bags import TextBags

logging.set_verbosity_error()
logging.disable_progress_bar()


def load_whole(loader: Any, folder: Path, dtype: torch.dtype) -> Any:
    """Load a model with one of transformers' `Auto` classes, and refuse one that lacks weights.

    Only safetensors are read, and no code of the model's own is run.
    """
    model, found = loader.from_pretrained(
        folder, use_safetensors=True, trust_remote_code=False, dtype=dtype, output_loading_info=True
    )
    if missing := sorted(name for name in found["missing_keys"] if "pooler" not in name):
        raise SettingsError(f"it has no weights for {missing[0]}")
    return model


def load_layers(folder: Path) -> PreTrainedModel:
    return load_whole(AutoModel, folder, torch.float32)


@dataclass(frozen=True)
class FrozenEncoder:
    """It is the kind's featuriser: it turns sentences into pieces, and pieces into vectors."""

    tokeniser: PieceTokeniser
    architecture: str  # the encoder's config.json
    embeddings: np.ndarray  # a row per piece, in half precision

    @classmethod
    def from_folder(cls, folder: Path) -> "FrozenEncoder":
        layers = load_layers(folder)
        definition = (
            AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            .backend_tokenizer.to_str()
            .encode()
        )
        return cls(
            PieceTokeniser(definition, Usage.declared(folder)),
            layers.config.to_json_string(),
            next(layers.get_input_embeddings().parameters()).detach().half().numpy(),
        )

    @property
    def width(self) -> int:
        return len(self.embeddings)

    def transform(self, reviews: TextBags) -> Bags:
        return self.tokeniser.transform(reviews)

    def new_layers(self) -> PreTrainedModel:
        """Build the layers above the embeddings, with weights that are still to be set."""
        config = AutoConfig.for_model(**json.loads(self.architecture))
        config.vocab_size = (config.pad_token_id or 0) + 1
        layers = AutoModel.from_config(config, dtype=torch.float32)
        layers.get_input_embeddings().requires_grad_(False)
        if getattr(layers, "pooler", None):
            layers.pooler = None
        return layers.eval()  # its own dropout costs a fifth of the time on a CPU

    def to_arrays(self) -> Arrays:
        own = {"architecture": np.array(self.architecture), "embeddings": self.embeddings}
        return self.tokeniser.to_arrays() | own

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "FrozenEncoder":
        tokeniser = PieceTokeniser.from_arrays(arrays)
        return cls(tokeniser, arrays["architecture"].item(), arrays["embeddings"])
