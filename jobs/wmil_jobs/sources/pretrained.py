"""Fetch the pretrained vectors or encoder that the settings name."""

from pathlib import Path

from wmil.core.extras import require_extra
from wmil.errors import DataError, InputMissingError
from wmil.features.encoder import SentenceEncoder
from wmil.features.vectors import Embedder
from wmil.features.word_vectors import WordVectors
from wmil.settings import FeatureSettings, ModelSettings
from wmil.text.vocabulary import Vocabulary
from wmil_jobs.sources.readers import open_text
from wmil_jobs.warehouse.storage import Location

# Not the quantised file: there, a sentence's vector depends on the others in its batch.
_NETWORKS = ("onnx/model.onnx", "model.onnx")


def fetch_encoder(source: str) -> SentenceEncoder:
    """From a folder, or by its Hugging Face id."""
    require_extra("encoder", "A sentence encoder")
    from huggingface_hub import hf_hub_download

    def fetch(*names: str) -> bytes:
        for name in names:
            try:
                if source.startswith("/") or "://" in source:
                    return (Location(source) / name).read_bytes()
                return Path(hf_hub_download(source, name)).read_bytes()
            except (OSError, ValueError) as error:
                reason = str(error).partition("\n")[0]
        raise InputMissingError(
            f"Found no {names[0]} in the encoder '{source}' ({reason}). `features.source` is a "
            "folder or a Hugging Face id with an ONNX export, such as Xenova/all-MiniLM-L6-v2."
        )

    return SentenceEncoder(fetch("tokenizer.json"), fetch(*_NETWORKS))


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
