"""The two ways to give each sentence an aspect: a CRF, or the highest saliency."""

import json
from dataclasses import dataclass, replace

import numpy as np

from wmil.core.arrays import Arrays
from wmil.core.ragged import owners
from wmil.models.rating import Rated
from wmil.segment.assignment import NONE, diversify
from wmil.segment.crf import Crf
from wmil.segment.detector import Detector
from wmil.segment.hmm import Hmm
from wmil.segment.keywords import Keywords
from wmil.segment.observations import Observer
from wmil.segment.passage_aspects import PassageAspects, Support, settle_mixed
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
    passages: PassageAspects | None = None  # None: each has its sentence's aspect

    def passage_aspects(self, offsets: np.ndarray) -> np.ndarray:
        """Return each passage's main aspect, given the offsets of each sentence's passages."""
        return self.passages.main if self.passages else self.aspects[owners(offsets)]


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
    detector: Detector | None = None  # format 1 has none
    # For each aspect, whether it is `overall`. None if labels, or a rating for every aspect,
    # have taught the CRF: it then has the last word on sentences.
    is_overall: np.ndarray | None = None

    def segment(self, rated: Rated) -> Segmentation:
        marginals, passages = self.crf.marginals(self.observer.observe(rated)), rated.passages
        if not (self.detector and passages):
            return decide(marginals, rated.polarity)
        found = self.observer.reader.read(passages.text)
        log_odds = self.detector.log_odds(found.words)
        support = Support.of(log_odds, self.detector.floors, found.keywords, passages.offsets)
        if self.is_overall is not None:
            marginals = support.corrected(marginals, rated.polarity, self.is_overall)
        aspects = decide(marginals, rated.polarity).aspects
        assigned = support.assign(aspects, marginals[np.arange(len(aspects)), aspects])
        if self.is_overall is not None:
            marginals = settle_mixed(
                marginals, aspects, assigned, passages.polarity, passages.offsets
            )
        return replace(decide(marginals, rated.polarity), passages=assigned)

    def to_arrays(self) -> Arrays:
        reader, hmm = self.observer.reader, self.observer.hmm
        return {
            **reader.vocabulary.to_arrays(),
            "corpus_reviews": np.array(reader.reviews),
            "keywords": np.array(json.dumps(reader.keywords.groups)),
            "crf": self.crf.to_matrix(),
            "dense_features": np.array(len(self.crf.dense_weights)),
            **(hmm.to_arrays() if hmm else {}),
            **(self.detector.to_arrays() if self.detector else {}),
            **({} if self.is_overall is None else {"is_overall": self.is_overall}),
        }


Segmenter = CrfSegmenter | SaliencySegmenter


def load_segmenter(settings: SegmentSettings, arrays: Arrays) -> Segmenter:
    if "crf" not in arrays:
        return SaliencySegmenter()
    keywords = Keywords(json.loads(arrays["keywords"].item()))
    reader = WordReader(Vocabulary.from_arrays(arrays), int(arrays["corpus_reviews"]), keywords)
    hmm = Hmm.from_arrays(arrays) if "hmm" in arrays else None
    crf = Crf.from_matrix(arrays["crf"], int(arrays["dense_features"]))
    observer = Observer(reader, hmm, settings.features)
    return CrfSegmenter(observer, crf, Detector.from_arrays(arrays), arrays.get("is_overall"))
