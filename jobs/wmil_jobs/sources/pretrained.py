"""Fetch the pretrained vectors or encoder that the settings name."""

import pyarrow as pa

from wmil.core.bags import TextBags
from wmil.core.extras import require_extra
from wmil.errors import DataError
from wmil.features.encoder import SentenceEncoder
from wmil.features.pieces import PieceTokeniser
from wmil.features.usage import Usage
from wmil.features.vectors import Embedder
from wmil.features.word_vectors import WordVectors
from wmil.settings import FeatureSettings, ModelSettings
from wmil.text.vocabulary import Vocabulary
from wmil_jobs.sources.hub import DESCRIPTIONS, local_folder, refusing
from wmil_jobs.sources.readers import open_text
from wmil_jobs.warehouse.storage import Location

# Not the quantised file: there, a sentence's vector depends on the others in its batch.
_NETWORKS = ("onnx/model.onnx", "model.onnx")


def fetch_encoder(source: str) -> SentenceEncoder:
    """Fetch the ONNX encoder of `features.source`, with the usage that its files declare."""
    require_extra("encoder", "A sentence encoder")
    wanted = "an encoder with an ONNX export, such as Xenova/all-MiniLM-L6-v2"
    with refusing("features.source", source, wanted):
        folder = local_folder(source, DESCRIPTIONS + _NETWORKS)
        network = next((name for name in _NETWORKS if (folder / name).exists()), _NETWORKS[0])
        tokeniser = PieceTokeniser((folder / "tokenizer.json").read_bytes(), Usage.declared(folder))
        encoder = SentenceEncoder(tokeniser, (folder / network).read_bytes())
        encoder.embed(TextBags.from_lists(pa.array([["Does it run?"]])))
    return encoder


def fetch_embedder(settings: FeatureSettings, vocabulary: Vocabulary) -> Embedder:
    if settings.space == "encoder":
        return fetch_encoder(str(settings.source))
    is_vectors = settings.space == "word_vectors"
    return read_word_vectors(str(settings.source), vocabulary) if is_vectors else None


def fetch_embeddings(settings: ModelSettings, vocabulary: Vocabulary) -> WordVectors | None:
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
