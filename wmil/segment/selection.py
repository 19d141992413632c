"""Cross-validate a CRF segmenter on sentence labels, and choose its MIR features (section 9.3)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from wmil.models.rating import Rated
from wmil.segment.crf import Crf, Structure
from wmil.segment.learning import as_prior, cross_validate, imitate, learn_from_labels
from wmil.segment.observations import Observer
from wmil.segment.segmenters import Segmentation, decide
from wmil.settings import MirFeature

FEATURES: tuple[MirFeature, ...] = get_args(MirFeature)
Choice = tuple[MirFeature, ...]


@dataclass(frozen=True)
class LabelTrial:
    observer: Observer
    structure: Structure
    corpus: Rated  # a sample, for the label-free CRF that labels refine
    labelled: Rated
    allowed: np.ndarray

    def _label_free(self, observer: Observer) -> Crf | None:
        hmm = observer.hmm
        return imitate(hmm, observer, self.corpus, self.structure) if hmm else None

    def nested(self, l2: float | None, folds: int = 5, at_most: int | None = None) -> Segmentation:
        """Segment each review as the pipeline would, given the labels of the other folds."""
        seen = self.observer.observe(self.labelled)
        start = self._label_free(self.observer)
        reviews, marginals = np.arange(len(self.labelled.text)), np.zeros(self.allowed.shape)
        for fold in range(min(folds, len(reviews))):
            known, known_sentences = seen.take(reviews[reviews % folds != fold][:at_most])
            held, held_sentences = seen.take(reviews[reviews % folds == fold])
            fit = learn_from_labels(known, self.allowed[known_sentences], self.structure, l2, start)
            marginals[held_sentences] = fit.crf.marginals(held)
        return decide(marginals, self.labelled.polarity)

    def with_features(self, features: Choice, l2: float) -> Segmentation:
        observer = replace(self.observer, features=features)
        start = self._label_free(observer)
        seen = observer.observe(self.labelled)
        marginals = cross_validate(seen, self.allowed, self.structure, l2, as_prior(start))
        return decide(marginals, self.labelled.polarity)


def search_features(score: Callable[[Choice], float]) -> dict[Choice, float]:
    """Add the best feature for as long as that helps, and return the score of every set tried."""
    chosen: Choice = ()
    tried = {chosen: score(chosen)}
    while len(chosen) < len(FEATURES):
        larger = [
            tuple(f for f in FEATURES if f in chosen or f == new)
            for new in FEATURES
            if new not in chosen
        ]
        tried |= {features: score(features) for features in larger}
        best = max(larger, key=lambda features: tried[features])
        if tried[best] <= tried[chosen]:
            break
        chosen = best
    return tried


def importance(tried: dict[Choice, float], top: int = 5) -> dict[MirFeature, float]:
    """Return each feature's share of the best few sets that beat having none (Figure 6)."""
    best = sorted((f for f in tried if tried[f] > tried[()]), key=lambda f: -tried[f])[:top]
    return {
        name: sum(name in features for features in best) / max(len(best), 1) for name in FEATURES
    }
