"""Train the configured model and the baselines on the same reviews, and let each predict."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from wmil import baselines
from wmil.core.bags import Bags, Block
from wmil.core.extras import has_extra
from wmil.estimators.ap_weights import APWeights
from wmil.estimators.base import BagRegressor
from wmil.evaluation.fitting import fit_featuriser, fit_rater, vocabulary_of
from wmil.evaluation.measure import CONFIGURED
from wmil.evaluation.review_level import RevCnn, RevLr, each_sentence
from wmil.features.words import count_rows
from wmil.interfaces import Pretrained
from wmil.models.rating import Rater
from wmil.settings import ModelSpec
from wmil.text.bags import TextBags

MEAN, RIDGE, REV_LR, REV_CNN = "always the mean", "TF-IDF ridge", "Rev-LR", "Rev-CNN"
QUICK: dict[str, Callable[[], BagRegressor]] = {
    MEAN: baselines.AverageRating,
    RIDGE: baselines.TfidfRidge,
}
ALL = (
    QUICK
    | {
        f"{kind.__name__.lower()}, {regressor}": partial(kind, regressor=regressor)
        for kind in (baselines.Aggregated, baselines.Instance, baselines.Prime)
        for regressor in ("lasso", "svr")
    }
    | {"clustering": baselines.Clustering, "APWeights": APWeights}
)


def _as_list(bags: Bags, width: int) -> list[sparse.csr_array]:
    rows = bags.matrix(width)
    return [rows[start:end] for start, end in pairwise(bags.offsets)]


@dataclass(frozen=True)
class Predictions:
    """Each model's ratings of the test reviews, from 0 to 1, and its sentence polarities."""

    ratings: dict[str, np.ndarray]
    polarity: dict[str, np.ndarray]


@dataclass(frozen=True)
class Comparison:
    """A contest between the configured model and the baselines.

    Parameters
    ----------
    spec
        The configured model's settings.
    embedder
        The pretrained vectors or encoder that those settings name, if any.
    is_quick
        Whether to leave out the slow baselines.
    polarity_text
        Reviews whose sentences should get a polarity from each model that can give one.
    announce
        Is called with each model's name as its training starts.
    """

    spec: ModelSpec
    pretrained: Pretrained
    is_quick: bool
    polarity_text: TextBags | None
    announce: Callable[[str], None]

    def _estimator_ratings(
        self, rater: Rater, train: TextBags, targets: np.ndarray, test: TextBags
    ) -> Iterator[tuple[str, np.ndarray]]:
        """Train each scikit-learn baseline, and yield its name and its ratings of `test`.

        Ridge gets words and pairs, as it usually does. The paper's baselines get single words as in
        the paper, or else the configured vectors.
        """

        @cache
        def rows(ngrams: int) -> list[list[sparse.csr_array]]:
            if ngrams == 1 and self.spec.features.space != "words":
                featuriser = rater.featuriser
                return [_as_list(featuriser.transform(t), featuriser.width) for t in (train, test)]
            terms, found = vocabulary_of(self.spec, train, ngrams), []
            for text in (train, test):
                hashes, offsets = text.tokens.terms(ngrams)
                counts, indices, indptr = count_rows(terms.find(hashes), offsets, len(terms))
                found.append(_as_list(Bags(text.offsets, indptr, indices, counts), len(terms)))
            return found

        for name, new in (QUICK if self.is_quick else ALL).items():
            self.announce(name)
            known, held = rows(2 if name in QUICK else 1)
            with threadpool_limits(1):  # the solvers work on small vectors
                predicted = new().fit(known, targets).predict(held)
            yield name, predicted

    def predict(self, train: TextBags, targets: np.ndarray, test: TextBags) -> Predictions:
        """Train every model on `train` and its `targets`, and apply it to `test`."""
        self.announce(CONFIGURED)
        featuriser = fit_featuriser(self.spec, train, self.pretrained)
        data = Block(featuriser.transform(train), targets)
        rater = fit_rater(self.spec, featuriser, data, self.pretrained)
        ratings = {CONFIGURED: rater.rate(test).pooled.predicted}
        ratings.update(self._estimator_ratings(rater, train, targets, test))
        polarity = {}
        if self.polarity_text:
            polarity[CONFIGURED] = rater.rate(self.polarity_text).polarity
        review_level: dict[str, type[RevLr | RevCnn]] = {REV_LR: RevLr}
        if has_extra("neural") and not self.is_quick:
            review_level[REV_CNN] = RevCnn
        for name, fit in review_level.items():
            self.announce(name)
            model = fit(self.spec, train, targets)
            ratings[name] = model.predict(test)
            if self.polarity_text:
                sentences = each_sentence(self.polarity_text)
                polarity[name] = model.predict(sentences)[:, rater.primary_column]
        return Predictions(ratings, polarity)

    def cross_predict(
        self, text: TextBags, targets: np.ndarray, folds: list[np.ndarray]
    ) -> Predictions:
        """Predict the reviews of each fold from models trained on all the other reviews.

        `folds` holds positions in `text`. The polarities come from the first fold's models.
        """
        parts = []
        for held in folds:
            known = np.setdiff1d(np.arange(len(text)), held)
            parts.append(self.predict(text.take(known), targets[known], text.take(held)))
        ratings = {name: np.vstack([p.ratings[name] for p in parts]) for name in parts[0].ratings}
        return Predictions(ratings, parts[0].polarity)
