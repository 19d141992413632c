"""The registry of the kinds of model. A new kind is one module and one line in `KINDS`.

A kind's module is imported on first use, because numba and PyTorch take seconds to load and the
settings must be checked without them.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import TYPE_CHECKING, cast

from wmil.core.extras import Extra, require_extra

if TYPE_CHECKING:
    from wmil.interfaces import KindModule

ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH_LABELLER = "google/flan-t5-base"
REVISIONS = {
    ENGLISH_ENCODER: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MULTILINGUAL_ENCODER: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}


@dataclass(frozen=True)
class Kind:
    """What the rest of wmil may know about a kind of model without loading its code."""

    name: str
    module: str
    extra: Extra | None = None
    # Its rows are a sentence's words in order, so `features.space` does not apply to it.
    reads_sequences: bool = False
    has_word_embeddings: bool = False
    # It starts from `model.pretrained`. That is slow to train, so it learns from a star-balanced
    # sample, in a fixed number of rounds, and its ratings are calibrated afterwards.
    is_fine_tuned: bool = False
    has_length_exponent: bool = True
    dropout: float = 0.1  # the default of `train.dropout`
    defaults: Mapping[str, object] = field(default_factory=dict)  # of other `[model]` settings
    train_defaults: Mapping[str, object] = field(default_factory=dict)  # of `[train]` settings

    def affordable(self, reviews: int) -> int:
        """Shrink a sample that one process must score, if this kind is slow at that."""
        return reviews // 4 if self.is_fine_tuned else reviews

    def require_installed(self) -> None:
        if self.extra:
            require_extra(self.extra, f"The model kind '{self.name}'")

    def load(self) -> KindModule:
        self.require_installed()
        return cast("KindModule", import_module(self.module))


_NETWORK = Kind(
    "", "wmil.models.neural.kind", "neural", reads_sequences=True, has_word_embeddings=True
)

KINDS = {
    kind.name: kind
    for kind in (
        Kind("mir", "wmil.models.mir.kind", dropout=0.2),
        replace(_NETWORK, name="dense"),
        replace(_NETWORK, name="gru", defaults={"hidden_size": 64}),
        replace(
            _NETWORK, name="hsan", has_length_exponent=False, defaults={"attention": "sigmoid"}
        ),
        Kind(
            "transformer",
            "wmil.models.transformer.kind",
            "transformer",
            reads_sequences=True,
            is_fine_tuned=True,
            defaults={"attention": "sigmoid", "pretrained": ENGLISH_ENCODER},
            train_defaults={"partitions": 2, "max_rounds": 4},
        ),
    )
}
