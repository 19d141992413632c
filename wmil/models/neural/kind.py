"""The kinds `dense`, `gru` and `hsan`: the papers' networks over word embeddings."""

from collections.abc import Callable

from wmil.core.arrays import Arrays
from wmil.core.bags import TextBags
from wmil.core.interfaces import Corpus, Featuriser, Scorer, Trainer
from wmil.features import embeddings
from wmil.features.sequences import SequenceFeaturiser
from wmil.features.vectors import Embedder
from wmil.features.word_vectors import WordVectors
from wmil.models.neural.scorer import NeuralScorer
from wmil.models.neural.trainer import NeuralTrainer
from wmil.settings import ModelSpec
from wmil.text.vocabulary import Vocabulary

SCORER_FILE = "scorer.safetensors"


def new_featuriser(
    spec: ModelSpec,
    vocabulary: Vocabulary,
    reviews: int,
    embedder: Embedder,
    sample: Callable[[], TextBags],
) -> Featuriser:
    return SequenceFeaturiser.of_terms(vocabulary)


def new_trainer(
    spec: ModelSpec, featuriser: Featuriser, corpus: Corpus, embedder: Embedder = None
) -> Trainer:
    assert isinstance(featuriser, SequenceFeaturiser)
    pretrained = None
    if isinstance(embedder, WordVectors):
        pretrained = embeddings.from_file(embedder, featuriser, spec.model.embedding_size)
    return NeuralTrainer(spec.model, spec.train, featuriser.width, corpus, pretrained)


def load_featuriser(spec: ModelSpec, arrays: Arrays) -> Featuriser:
    return SequenceFeaturiser.from_arrays(arrays)


def load_scorer(spec: ModelSpec, arrays: Arrays) -> Scorer:
    return NeuralScorer.from_arrays(spec.model, arrays)


def warm_up(spec: ModelSpec) -> None:
    """A network has nothing to compile."""
