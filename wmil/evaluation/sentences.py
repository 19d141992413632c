"""Measure what a model says of single sentences: their aspect, polarity and saliency."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import roc_auc_score

from wmil.core.ragged import group_sums, owners
from wmil.evaluation.measure import Measure
from wmil.models.rating import Rater
from wmil.segment.assignment import NONE, best_of_own, one_for_every_aspect
from wmil.segment.segmenters import Segmentation
from wmil.settings import rated
from wmil.text.bags import TextBags

CONFIDENCE_LEVELS = (0.0, 0.5, 0.6, 0.7, 0.8)


def _share(task: str, metric: str, hits: np.ndarray) -> Iterator[Measure]:
    if hits.size:
        yield Measure(task, metric, float(hits.mean()), hits.size)


def segmentation_scores(
    found: Segmentation, allowed: np.ndarray, offsets: np.ndarray
) -> Iterator[Measure]:
    """Measure the sentences' aspects and the chosen summaries against people's labels.

    Parameters
    ----------
    found
        The model's segmentation.
    allowed
        For each sentence, which aspects its label accepts; the last column is for no aspect. A
        sentence that accepts everything is not labelled yet, and does not count.
    offsets
        Where each review's sentences start, and where the last review ends.
    """
    is_labelled, aspects = allowed.sum(axis=1) < allowed.shape[1], allowed.shape[1] - 1
    truth = allowed & is_labelled[:, None]
    is_right = truth[np.arange(len(truth)), found.aspects]
    yield from _share("segmentation", "accuracy", is_right[truth[:, :NONE].any(axis=1)])
    yield from _share("segmentation", "null for no aspect", is_right[truth[:, NONE]])

    def are_right(chosen: np.ndarray) -> np.ndarray:
        review, aspect = np.nonzero((chosen != NONE) & is_labelled[chosen])
        return truth[chosen[review, aspect], aspect]

    forced = one_for_every_aspect(found.summary_fit, offsets)[np.diff(offsets) > aspects]
    yield from _share("summary", "accuracy, every aspect", are_right(forced))
    own = are_right(best_of_own(found.summary_fit, found.aspects, offsets))
    yield from _share("summary", "accuracy", own)
    if mentioned := np.count_nonzero(group_sums(truth[:, :NONE], offsets)):
        yield Measure("summary", "per aspect mentioned", len(own) / mentioned, int(mentioned))
    truth, confidence = truth[is_labelled], found.confidence[is_labelled]
    if areas := [
        roc_auc_score(truth[:, at], confidence[:, at])
        for at in range(aspects)
        if np.ptp(truth[:, at] * 1)
    ]:
        yield Measure("summary", "AUC", float(np.mean(areas)), len(truth))


def _macro_f1(
    polarity: np.ndarray, classes: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """Compute the macro-F1 of three classes, for each pair of a low and a high threshold."""
    by_class = [np.sort(polarity[classes == at]) for at in range(3)]
    # below[c, k]: how many sentences of class c lie below edge k
    below = np.array(
        [
            [0 * low, np.searchsorted(own, low), np.searchsorted(own, high), 0 * low + len(own)]
            for own in by_class
        ]
    )
    confusion = np.diff(below, axis=1)
    hits = confusion[range(3), range(3)]
    return np.mean(2 * hits / (confusion.sum(axis=0) + confusion.sum(axis=1)).clip(1), axis=0)


def spot_score(polarity: np.ndarray, classes: np.ndarray, folds: int = 10) -> Measure:
    """Compute the SPOT benchmark's score: the macro-F1 of negative, neutral and positive.

    Parameters
    ----------
    polarity
        The model's number for each sentence, in any scale.
    classes
        Each sentence's true class: 0, 1 or 2.
    folds
        The number of folds. Each is cut at the two thresholds that are best on the others.
    """
    order, scores = np.random.default_rng(0).permutation(len(classes)), []
    for held in np.array_split(order, folds):
        known = np.setdiff1d(order, held)
        cuts = np.quantile(polarity[known], np.linspace(0, 1, 101))
        low, high = (cuts[side] for side in np.triu_indices(len(cuts)))
        best = [_macro_f1(polarity[known], classes[known], low, high).argmax()]
        scores.append(_macro_f1(polarity[held], classes[held], low[best], high[best]))
    return Measure("polarity", "macro-F1", float(np.mean(scores)), len(classes))


def attention_agreement(
    aspect: str, saliency: np.ndarray, human: np.ndarray, confidence: np.ndarray
) -> Iterator[Measure]:
    """Compare round(4 × saliency + 1) with people's scores, as in the paper's section 8.

    Parameters
    ----------
    aspect
        The name to report the measures under.
    saliency
        The model's weight of each sentence.
    human
        People's score of each sentence, from 1 to 5.
    confidence
        How sure they were of it, from 0 to 1.
    """
    distance = np.abs(np.floor(4 * saliency + 1.5) - human)
    for level in CONFIDENCE_LEVELS:
        if len(sure := distance[confidence >= level]):
            for name, hits in (("exact", sure == 0), ("within one", sure <= 1)):
                metric = f"{name}, confidence ≥ {level}" if level else name
                yield Measure("attention", metric, float(hits.mean()), len(sure), aspect=aspect)


def faithfulness(rater: Rater, text: TextBags, seed: int) -> Iterator[Measure]:
    """Measure how far a rating moves without its most salient sentence, and without a random one.

    Parameters
    ----------
    rater
        The model.
    text
        The reviews. Those of one sentence are left out.
    seed
        The seed for choosing the random sentences.
    """
    text = text.take(np.flatnonzero(np.diff(text.offsets) > 1))
    if not len(text):
        return
    whole, starts = rater.rate(text).pooled, text.offsets[:-1]

    def change_without(removed: np.ndarray) -> np.ndarray:
        kept = np.delete(np.arange(text.offsets[-1]), removed)
        shorter = text.select(kept, text.offsets - np.arange(len(text.offsets)))
        return np.abs(rater.rate(shorter).pooled.predicted - whole.predicted).mean(axis=0)

    at_random = change_without(starts + np.random.default_rng(seed).integers(np.diff(text.offsets)))
    for at, (name, aspect) in enumerate(rated(rater.spec.aspects).items()):
        salient = change_without(np.lexsort([-whole.saliency[:, at], owners(text.offsets)])[starts])
        for metric, moved in (
            ("without the most salient", salient),
            ("without a random one", at_random),
        ):
            value = float(moved[at] * (aspect.bounds[1] - aspect.bounds[0]))
            yield Measure("faithfulness", metric, value, len(text), aspect=name)
