"""The featuriser, trainer and scorer that a model's settings call for.

The neural modules are imported late: PyTorch is optional, and takes seconds to load.
"""

from collections.abc import Callable

from wmil.core.bags import TextBags
from wmil.core.interfaces import Arrays, Featuriser, Scorer, Trainer
from wmil.features.sequences import SequenceFeaturiser
from wmil.features.vectors import Embedder, VectorFeaturiser
from wmil.features.word_vectors import WordVectors
from wmil.features.words import WordFeaturiser
from wmil.models.mir.scorer import MirScorer
from wmil.models.mir.trainer import MirTrainer
from wmil.models.neural import require_neural_extra
from wmil.settings import ModelSpec
from wmil.text.vocabulary import Vocabulary
from wmil.training import calibration
from wmil.training.averaging import Corpus


def new_featuriser(
    spec: ModelSpec,
    vocabulary: Vocabulary,
    reviews: int,
    embedder: Embedder,
    sample: Callable[[], TextBags],
) -> Featuriser:
    if spec.model.is_neural:
        return SequenceFeaturiser.of_terms(vocabulary)
    if spec.features.space == "words":
        return WordFeaturiser(spec.features, vocabulary, reviews)
    return VectorFeaturiser.fit(spec.features, embedder, sample())


def new_trainer(
    spec: ModelSpec, featuriser: Featuriser, corpus: Corpus, embedder: Embedder = None
) -> Trainer:
    """`embedder` has the word vectors that a network starts from."""
    if not isinstance(featuriser, SequenceFeaturiser):
        has_words = isinstance(featuriser, WordFeaturiser)
        return MirTrainer(spec.model, spec.train, featuriser.width, corpus, has_words)
    require_neural_extra(spec.model)
    from wmil.models.neural import embeddings
    from wmil.models.neural.trainer import NeuralTrainer

    pretrained = None
    if isinstance(embedder, WordVectors):
        pretrained = embeddings.from_file(embedder, featuriser, spec.model.embedding_size)
    return NeuralTrainer(spec.model, spec.train, featuriser.width, corpus, pretrained)


def load_featuriser(spec: ModelSpec, arrays: Arrays) -> Featuriser:
    if spec.model.is_neural:
        return SequenceFeaturiser.from_arrays(arrays)
    kind = WordFeaturiser if spec.features.space == "words" else VectorFeaturiser
    return kind.from_arrays(spec.features, arrays)


def load_scorer(spec: ModelSpec, arrays: Arrays) -> Scorer:
    if not spec.model.is_neural:
        return calibration.restore(MirScorer.from_arrays(spec.model, arrays), arrays)
    from wmil.models.neural.scorer import NeuralScorer

    return calibration.restore(NeuralScorer.from_arrays(spec.model, arrays), arrays)
