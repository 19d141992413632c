"""Fetch the pretrained vectors and models that the settings name."""

import json
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from wmil.core.extras import require_extra
from wmil.errors import DataError
from wmil.features.encoder import SentenceEncoder
from wmil.features.pieces import PieceTokeniser
from wmil.features.usage import Usage
from wmil.features.word_vectors import WordVectors
from wmil.interfaces import Pretrained
from wmil.kinds import ENGLISH_ENCODER, ENGLISH_LABELLER
from wmil.settings import ModelSettings, ModelSpec
from wmil.text.bags import TextBags
from wmil.text.vocabulary import Vocabulary
from wmil_jobs.config import Config
from wmil_jobs.sources.hub import DESCRIPTIONS, local_folder, refusing
from wmil_jobs.sources.readers.containers import open_text
from wmil_jobs.store.storage import Location

if TYPE_CHECKING:
    from wmil.models.transformer.labeller import Labeller

# Not the quantised file: there, a sentence's vector depends on the others in its batch.
_EXPORTS = ("onnx/model.onnx", "model.onnx")
_WEIGHTS = "model.safetensors"


def _exported_network(source: str) -> bytes:
    folder = local_folder(source, _EXPORTS)
    exports = (folder / name for name in _EXPORTS if (folder / name).exists())
    return next(exports, folder / _EXPORTS[0]).read_bytes()


def _int8_network(source: str) -> bytes | None:
    """Build the network of an encoder in int8, if it is a BERT with safetensors weights."""
    from safetensors import safe_open

    from wmil.features import bert_graph

    card = local_folder(source, DESCRIPTIONS) / "config.json"
    config = json.loads(card.read_bytes()) if card.exists() else {}
    if not bert_graph.is_supported(config):
        return None
    if not (file := local_folder(source, (_WEIGHTS,)) / _WEIGHTS).exists():
        return None
    with safe_open(file, "numpy") as stored:
        names = {name.removeprefix("bert."): name for name in stored.keys()}  # noqa: SIM118
        return bert_graph.int8_network(
            lambda name: stored.get_tensor(names[name]).astype(np.float32, copy=False), config
        )


@lru_cache(maxsize=1)  # a run checks it early, and uses it later
def fetch_encoder(source: str, setting: str = "model.encoder") -> SentenceEncoder:
    """Fetch a sentence encoder, with the usage that its files declare, and try it once."""
    wanted = f"a BERT with safetensors weights, such as {ENGLISH_ENCODER}, or of an ONNX export"
    with refusing(setting, source, wanted):
        folder = local_folder(source, DESCRIPTIONS)
        tokeniser = PieceTokeniser((folder / "tokenizer.json").read_bytes(), Usage.declared(folder))
        encoder = SentenceEncoder(tokeniser, _int8_network(source) or _exported_network(source))
        encoder.embed(TextBags.from_lists(pa.array([["Does it run?"]])))
    return encoder


@cache
def fetch_transformer(source: str) -> Path:
    """Fetch an encoder to fine-tune, try it once, and return its folder on this machine."""
    setting = "model.pretrained"
    require_extra("transformer", f"`{setting}`")
    from wmil.models.transformer.network import try_out

    with refusing(
        setting, source, f"an encoder with safetensors weights, such as {ENGLISH_ENCODER}"
    ):
        try_out(local_folder(source))
    return local_folder(source)


def fetch_labeller(source: str) -> "Labeller":
    require_extra("transformer", "`model.labeller`")
    from wmil.models.transformer.labeller import Labeller

    wanted = f"an instruction-tuned model with safetensors weights, such as {ENGLISH_LABELLER}"
    with refusing("model.labeller", source, f"{wanted}; or false, to do without"):
        return Labeller(local_folder(source))


@cache
def _check_labeller(source: str) -> None:
    fetch_labeller(source)


def check_pretrained(config: Config) -> None:
    """Refuse a pretrained model that training needs and that cannot be fetched or used."""
    if config.encoder:
        fetch_encoder(config.encoder)
    if config.model.pretrained:
        fetch_transformer(config.model.pretrained)
    if config.labeller:
        _check_labeller(config.labeller)


def fetch_for_featuriser(spec: ModelSpec, vocabulary: Vocabulary) -> Pretrained:
    """Fetch what the model's featuriser is made from, if anything."""
    space, source = spec.features.space, str(spec.features.source)
    if spec.model.pretrained:
        return fetch_transformer(spec.model.pretrained)
    if space == "encoder":
        return fetch_encoder(source, "features.source")
    return read_word_vectors(source, vocabulary) if space == "word_vectors" else None


def fetch_for_trainer(settings: ModelSettings, vocabulary: Vocabulary) -> Pretrained:
    """Fetch what the model's first weights are made from, if anything."""
    if settings.pretrained:
        return fetch_transformer(settings.pretrained)
    file = settings.embeddings_file
    return read_word_vectors(file, vocabulary) if file else None


def read_word_vectors(file: str, vocabulary: Vocabulary) -> WordVectors:
    try:
        with open_text(Location(file), "utf-8") as lines:
            return WordVectors.parse(lines, vocabulary)
    except ValueError as error:
        raise DataError(
            f"Cannot use the word vectors in {file}: {str(error)[:120]}. They must be "
            "UTF-8 text, a word and its numbers on each line, as word2vec and GloVe write it."
        ) from None
