"""The two ways to give each sentence an aspect: a CRF, or the highest saliency."""

import json
from dataclasses import dataclass

import numpy as np

from wmil.core.arrays import Arrays
from wmil.models.rating import Rated
from wmil.segment.assignment import NONE, diversify
from wmil.segment.crf import Crf
from wmil.segment.hmm import Hmm
from wmil.segment.keywords import Keywords
from wmil.segment.observations import Observer
from wmil.segment.words import WordReader
from wmil.settings import SegmentSettings
from wmil.text.vocabulary import Vocabulary

NO_ASPECT_ABOVE = 0.7  # a wrong null loses a mention, so it needs more than a plurality
OPINION_PREFERENCE = 0.1


@dataclass(frozen=True)
class Segmentation:
    aspects: np.ndarray  # per sentence; NONE for no aspect
    confidence: np.ndarray  # per sentence and aspect, then for no aspect: column NONE
    summary_fit: np.ndarray  # per sentence and aspect


def decide(marginals: np.ndarray, polarity: np.ndarray) -> Segmentation:
    is_none = marginals[:, NONE] > NO_ASPECT_ABOVE
    aspects = np.where(is_none, NONE, marginals[:, :NONE].argmax(axis=1))
    fit = marginals[:, :NONE] * (1 + OPINION_PREFERENCE * np.abs(polarity)[:, None])
    return Segmentation(aspects, marginals, fit)


@dataclass(frozen=True)
class SaliencySegmenter:
    """Gives each sentence the aspect for which it is most salient. Every aspect must be rated."""

    def segment(self, rated: Rated) -> Segmentation:
        saliency = rated.pooled.saliency
        is_single = saliency.shape[1] == 1
        aspects = (
            np.zeros(len(saliency), int) if is_single else diversify(saliency, rated.text.offsets)
        )
        return Segmentation(aspects, np.pad(saliency, [(0, 0), (0, 1)]), saliency)

    def to_arrays(self) -> Arrays:
        return {}


@dataclass(frozen=True)
class CrfSegmenter:
    observer: Observer
    crf: Crf

    def segment(self, rated: Rated) -> Segmentation:
        return decide(self.crf.marginals(self.observer.observe(rated)), rated.polarity)

    def to_arrays(self) -> Arrays:
        reader, hmm = self.observer.reader, self.observer.hmm
        return {
            **reader.vocabulary.to_arrays(),
            "corpus_reviews": np.array(reader.reviews),
            "keywords": np.array(json.dumps(reader.keywords.groups)),
            "crf": self.crf.to_matrix(),
            "dense_features": np.array(len(self.crf.dense_weights)),
            **(hmm.to_arrays() if hmm else {}),
        }


Segmenter = CrfSegmenter | SaliencySegmenter


def load_segmenter(settings: SegmentSettings, arrays: Arrays) -> Segmenter:
    if "crf" not in arrays:
        return SaliencySegmenter()
    keywords = Keywords(json.loads(arrays["keywords"].item()))
    reader = WordReader(Vocabulary.from_arrays(arrays), int(arrays["corpus_reviews"]), keywords)
    hmm = Hmm.from_arrays(arrays) if "hmm" in arrays else None
    crf = Crf.from_matrix(arrays["crf"], int(arrays["dense_features"]))
    return CrfSegmenter(Observer(reader, hmm, settings.features), crf)
