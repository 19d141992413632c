"""Rev-LR and Rev-CNN, the baselines of HSAN, which learn from whole reviews.

To judge a sentence, they take it for a short review.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression

from wmil.core.bags import Bags, Block
from wmil.evaluation.fitting import fit_featuriser, fit_rater, vocabulary_of
from wmil.features.words import count_rows
from wmil.settings import FeatureSettings, ModelSettings, ModelSpec, TrainSettings, rated
from wmil.text.bags import TextBags

INVERSE_PENALTY = 10.0


def each_sentence(text: TextBags) -> TextBags:
    """Make each sentence a review of its own."""
    return replace(text, offsets=np.arange(text.offsets[-1] + 1))


class RevLr:
    """Logistic regression on the TF-IDF of words and pairs, trained as it is constructed.

    A rating of 0.75 counts as a yes of weight 0.75 and a no of weight 0.25.

    Parameters
    ----------
    spec
        The settings that name the aspects and limit the vocabulary.
    text
        The training reviews.
    targets
        Their ratings from 0 to 1, with a column per rated aspect and NaN where unknown.
    """

    def __init__(self, spec: ModelSpec, text: TextBags, targets: np.ndarray) -> None:
        self._vocabulary = vocabulary_of(spec, text, ngrams=2)
        self._tfidf = TfidfTransformer(sublinear_tf=True)
        rows, self._models = self._tfidf.fit_transform(self._counts(text)), []
        for y, aspect in zip(targets.T, rated(spec.aspects).values(), strict=True):
            known = np.flatnonzero(~np.isnan(y))
            weights = np.array([y[known], 1 - y[known]])
            if aspect.label:  # balanced classes
                weights /= 2 * weights.mean(axis=1, keepdims=True).clip(1e-6)
            model = LogisticRegression(C=INVERSE_PENALTY, solver="liblinear", random_state=0)
            answers = np.repeat([1, 0], len(known))
            self._models.append(model.fit(rows[np.tile(known, 2)], answers, weights.ravel()))

    def _counts(self, text: TextBags) -> sparse.csr_array:
        (hashes, offsets), width = text.tokens.terms(2), len(self._vocabulary)
        counts, terms, ends = count_rows(
            self._vocabulary.find(hashes), offsets[text.offsets], width
        )
        return Bags(np.arange(len(ends)), ends, terms, counts).matrix(width)

    def predict(self, text: TextBags) -> np.ndarray:
        rows = self._tfidf.transform(self._counts(text))
        return np.column_stack([model.predict_proba(rows)[:, 1] for model in self._models])


class RevCnn:
    """The CNN and classifier of `hsan`, with a whole review as their one segment.

    It takes the same parameters as `RevLr`.
    """

    def __init__(self, spec: ModelSpec, text: TextBags, targets: np.ndarray) -> None:
        own = {
            "features": FeatureSettings(ngrams=1),
            "model": ModelSettings(kind="hsan", attention="mean"),
            "train": TrainSettings(**spec.train.model_dump(include={"seed", "max_rounds"})),
        }
        spec = spec.model_copy(update=own)
        featuriser = fit_featuriser(spec, text)
        data = Block(featuriser.transform(text).joined(), targets)
        self._rater = fit_rater(spec, featuriser, data)

    def predict(self, text: TextBags) -> np.ndarray:
        scorer, bags = self._rater.scorer, self._rater.featuriser.transform(text).joined()
        return scorer.head.sentiment(scorer.score(bags))
