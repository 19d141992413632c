"""How a pretrained encoder must be used, as its own files say in sentence-transformers' layout."""

import json
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel

from wmil.core.arrays import Arrays
from wmil.errors import SettingsError

Pooling = Literal["mean", "cls", "max", "last"]

MAX_TOKENS = 512  # however long a text the encoder takes: a sentence is rarely a tenth of this
_POOLINGS: dict[str, Pooling] = {
    "mean": "mean",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean",  # the same direction
    "cls": "cls",
    "cls_token": "cls",
    "max": "max",
    "max_tokens": "max",
    "lasttoken": "last",
}
_PROMPT_NAMES = ("classification", "Classification", "document", "passage")  # and none for queries


class Usage(BaseModel, frozen=True):
    """The defaults are what format 1 did with every encoder."""

    pooling: Pooling = "mean"
    prefix: str = ""
    max_tokens: int = 128
    is_declared: bool = False
    is_pooling_assumed: bool = False

    @classmethod
    def declared(cls, folder: Path) -> Self:
        """Read the usage from the files in an encoder's folder."""

        def settings(name: str) -> dict:
            return json.loads((folder / name).read_bytes()) if (folder / name).exists() else {}

        modules = {module["type"].rpartition(".")[2]: module for module in settings("modules.json")}
        pooling = settings(f"{modules.get('Pooling', {}).get('path', '1_Pooling')}/config.json")
        modes = [
            name.removeprefix("pooling_mode_")
            for name, is_used in pooling.items()
            if name.startswith("pooling_mode_") and is_used
        ] or [pooling.get("pooling_mode", "mean")]
        if len(modes) > 1 or str(modes[0]) not in _POOLINGS:
            raise SettingsError(
                f"it pools by {' and '.join(map(str, modes))}, and wmil only by the mean, the "
                "maximum, the first token or the last"
            )

        prompting = settings("config_sentence_transformers.json")
        prompts = prompting.get("prompts") or {}
        names = [prompting.get("default_prompt_name"), *_PROMPT_NAMES]
        lengths = (
            settings("sentence_bert_config.json").get("max_seq_length"),
            settings("tokenizer_config.json").get("model_max_length"),
            settings("config.json").get("max_position_embeddings"),
            MAX_TOKENS,
        )
        return cls(
            pooling=_POOLINGS[modes[0]],
            prefix=next((prompts[name] for name in names if name in prompts), ""),
            max_tokens=int(min(filter(None, lengths))),
            is_declared=True,
            is_pooling_assumed=not pooling,
        )

    def to_arrays(self) -> Arrays:
        return {"usage": np.array(self.model_dump_json())}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls.model_validate_json(arrays["usage"].item()) if "usage" in arrays else cls()
