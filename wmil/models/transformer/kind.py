"""The kind `transformer`: a pretrained encoder that reads each passage."""

from collections.abc import Callable
from pathlib import Path

from wmil.core.arrays import Arrays
from wmil.interfaces import Corpus, Featuriser, Pretrained, Scorer, Trainer
from wmil.models.by_passage import ByPassage
from wmil.models.transformer.encoder import FrozenEncoder
from wmil.models.transformer.scorer import TransformerScorer
from wmil.models.transformer.trainer import TransformerTrainer
from wmil.settings import ModelSpec
from wmil.text.bags import TextBags
from wmil.text.vocabulary import Vocabulary

SCORER_FILE = "scorer.safetensors"


def _encoder_of(featuriser: Featuriser) -> FrozenEncoder:
    assert isinstance(featuriser, ByPassage) and isinstance(featuriser.inner, FrozenEncoder)
    return featuriser.inner


def new_featuriser(
    spec: ModelSpec,
    vocabulary: Vocabulary,
    reviews: int,
    pretrained: Pretrained,
    sample: Callable[[], TextBags],
) -> Featuriser:
    assert isinstance(pretrained, Path)
    return ByPassage(FrozenEncoder.from_folder(pretrained))


def new_trainer(
    spec: ModelSpec, featuriser: Featuriser, corpus: Corpus, pretrained: Pretrained = None
) -> Trainer:
    folder = pretrained if isinstance(pretrained, Path) else None
    return TransformerTrainer(spec.model, spec.train, _encoder_of(featuriser), corpus, folder)


def load_featuriser(spec: ModelSpec, arrays: Arrays) -> Featuriser:
    return ByPassage(FrozenEncoder.from_arrays(arrays))


def load_scorer(spec: ModelSpec, arrays: Arrays, featuriser: Featuriser) -> Scorer:
    return TransformerScorer.from_arrays(_encoder_of(featuriser), spec.model, arrays)
