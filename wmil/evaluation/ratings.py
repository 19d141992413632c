"""The configured model against the baselines, all trained on the same reviews."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
from scipy import sparse, stats
from threadpoolctl import threadpool_limits

from wmil import baselines, kinds, training
from wmil.bags import Bags, Block, TextBags
from wmil.estimators.ap_weights import APWeights
from wmil.estimators.base import BagRegressor
from wmil.evaluation.measure import ALL_ASPECTS, CONFIGURED, Measure
from wmil.features import count_rows
from wmil.settings import ModelSpec, rated
from wmil.text.vocabulary import Vocabulary, commonest, count_terms
from wmil.vectors.featuriser import Embedder

RIDGE = "TF-IDF ridge"
QUICK: dict[str, Callable[[], BagRegressor]] = {
    "always the mean": baselines.AverageRating,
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


def _vocabulary(spec: ModelSpec, text: TextBags, ngrams: int) -> Vocabulary:
    counts, features = count_terms(text.tokens, text.offsets, ngrams), spec.features
    return Vocabulary(commonest(counts, features.min_reviews_among(len(text)), features.max_terms))


def _as_list(bags: Bags, width: int) -> list[sparse.csr_array]:
    rows = bags.matrix(width)
    return [rows[start:end] for start, end in pairwise(bags.offsets)]


def _counts(text: TextBags, vocabulary: Vocabulary, ngrams: int) -> list[sparse.csr_array]:
    hashes, offsets = text.tokens.terms(ngrams)
    counts, indices, indptr = count_rows(vocabulary.find(hashes), offsets, len(vocabulary))
    return _as_list(Bags(text.offsets, indptr, indices, counts), len(vocabulary))


@dataclass(frozen=True)
class Comparison:
    spec: ModelSpec
    embedder: Embedder
    rivals: dict[str, Callable[[], BagRegressor]]
    announce: Callable[[str], None]

    def predict(
        self, train: TextBags, targets: np.ndarray, test: TextBags
    ) -> dict[str, np.ndarray]:
        """Each model's predictions, from 0 to 1."""
        spec = self.spec
        self.announce(CONFIGURED)
        terms = _vocabulary(spec, train, spec.features.ngrams)
        featuriser = kinds.new_featuriser(spec, terms, len(train), self.embedder, lambda: train)
        seen, unseen = featuriser.transform(train), featuriser.transform(test)
        is_label = tuple(bool(aspect.label) for aspect in rated(spec.aspects).values())
        new_trainer = partial(kinds.new_trainer, spec, featuriser.width)
        scorer, _ = training.split_and_fit(new_trainer, spec.train, Block(seen, targets), is_label)
        predictions = {CONFIGURED: scorer.head.pool(scorer.score(unseen), test.offsets).predicted}

        # Ridge gets words and pairs, as its users give it. The paper's baselines get single
        # words as in the paper, or else the configured vectors.
        counted = {}
        for ngrams in (1, 2):
            terms = _vocabulary(spec, train, ngrams)
            counted[ngrams] = [_counts(text, terms, ngrams) for text in (train, test)]
        if spec.features.space != "words":
            counted[1] = [_as_list(bags, featuriser.width) for bags in (seen, unseen)]
        for name, new in self.rivals.items():
            self.announce(name)
            known, held = counted[2 if name == RIDGE else 1]
            with threadpool_limits(1):  # the solvers work on small vectors
                predictions[name] = new().fit(known, targets).predict(held)
        return predictions

    def cross_predict(
        self, text: TextBags, targets: np.ndarray, folds: list[np.ndarray]
    ) -> dict[str, np.ndarray]:
        """Predictions for the reviews of each fold in turn, from models of all the others."""
        parts = []
        for held in folds:
            known = np.setdiff1d(np.arange(len(text)), held)
            parts.append(self.predict(text.take(known), targets[known], text.take(held)))
        return {name: np.vstack([part[name] for part in parts]) for name in parts[0]}


def _paired_p(own: np.ndarray, other: np.ndarray) -> float | None:
    difference = own - other
    return (
        float(stats.ttest_rel(own, other).pvalue) if len(own) > 1 and np.ptp(difference) else None
    )


def rating_errors(
    spec: ModelSpec, predictions: dict[str, np.ndarray], targets: np.ndarray
) -> Iterator[Measure]:
    """In the user's scale. For all aspects together, each aspect counts alike."""
    aspects, is_rated = rated(spec.aspects), ~np.isnan(targets)
    spans = np.array([aspect.bounds[1] - aspect.bounds[0] for aspect in aspects.values()])
    counts = is_rated.sum(axis=0)
    rows = {name: is_rated[:, at] for at, name in enumerate(aspects) if counts[at]}
    rows[ALL_ASPECTS] = is_rated.any(axis=1)
    # With these weights, the mean over the reviews is the mean of the aspects' means.
    shares = rows[ALL_ASPECTS].sum() / counts.clip(1) / np.count_nonzero(counts)

    def losses(model: str, power: int) -> dict[str, np.ndarray]:
        cells = np.nan_to_num(np.abs((predictions[model] - targets) * spans) ** power)
        columns = dict(zip(aspects, cells.T, strict=True)) | {ALL_ASPECTS: cells @ shares}
        return {name: columns[name][chosen] for name, chosen in rows.items()}

    for metric, power in (("MAE", 1), ("MSE", 2)):
        configured = losses(CONFIGURED, power)
        for model in predictions:
            for aspect, loss in losses(model, power).items():
                found = Measure("rating", metric, float(loss.mean()), len(loss), model, aspect)
                yield replace(found, p_value=_paired_p(loss, configured[aspect]))
