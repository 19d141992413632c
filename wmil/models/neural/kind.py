"""The kinds `dense`, `gru` and `hsan`: the papers' networks over word embeddings."""

from collections.abc import Callable

from wmil.core.arrays import Arrays
from wmil.features import embeddings
from wmil.features.sequences import SequenceFeaturiser
from wmil.features.word_vectors import WordVectors
from wmil.interfaces import Corpus, Featuriser, Pretrained, Scorer, Trainer
from wmil.models.neural.scorer import NeuralScorer
from wmil.models.neural.trainer import NeuralTrainer
from wmil.settings import ModelSpec
from wmil.text.bags import TextBags
from wmil.text.vocabulary import Vocabulary

SCORER_FILE = "scorer.safetensors"


def new_featuriser(
    spec: ModelSpec,
    vocabulary: Vocabulary,
    reviews: int,
    pretrained: Pretrained,
    sample: Callable[[], TextBags],
) -> Featuriser:
    return SequenceFeaturiser.of_terms(vocabulary)


def new_trainer(
    spec: ModelSpec, featuriser: Featuriser, corpus: Corpus, pretrained: Pretrained = None
) -> Trainer:
    assert isinstance(featuriser, SequenceFeaturiser)
    table = None
    if isinstance(pretrained, WordVectors):
        table = embeddings.from_file(pretrained, featuriser, spec.model.embedding_size)
    return NeuralTrainer(spec.model, spec.train, featuriser.width, corpus, table)


def load_featuriser(spec: ModelSpec, arrays: Arrays) -> Featuriser:
    return SequenceFeaturiser.from_arrays(arrays)


def load_scorer(spec: ModelSpec, arrays: Arrays, featuriser: Featuriser) -> Scorer:
    return NeuralScorer.from_arrays(spec.model, arrays)
