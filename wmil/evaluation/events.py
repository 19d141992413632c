"""Measure how well a model finds the yeses of a yes/no aspect."""

from collections.abc import Iterator

import numpy as np
from sklearn import metrics

from wmil.evaluation.measure import Measure
from wmil.settings import ModelSpec, rated

CALIBRATION_BINS = 10


def calibration_error(truth: np.ndarray, probability: np.ndarray) -> float:
    """Average the gap between the probability and the share of yeses, over bins of probability."""
    bins = np.minimum(probability * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, probability - truth)).sum() / len(truth))


def event_figures(truth: np.ndarray, probability: np.ndarray, wanted: float) -> dict[str, float]:
    """Compute the measures of one model on one yes/no aspect, by name.

    Precision, recall and F1 are at a threshold of 0.5.

    Parameters
    ----------
    truth
        Each review's answer. At least one must be yes.
    probability
        The model's probability of a yes, for each review.
    wanted
        The recall for which to find the threshold.
    """
    precisions, recalls, thresholds = metrics.precision_recall_curve(truth, probability)
    highest = np.flatnonzero(recalls >= wanted)[-1]
    at_half = metrics.precision_recall_fscore_support(
        truth, probability >= 0.5, average="binary", zero_division=0
    )
    return {
        "average precision": metrics.average_precision_score(truth, probability),
        **dict(zip(["precision", "recall", "F1"], at_half, strict=False)),
        "calibration error": calibration_error(truth, probability),
        f"threshold for recall {wanted:g}": thresholds[highest],
        f"precision at recall {wanted:g}": precisions[highest],
    }


def event_scores(
    spec: ModelSpec, predictions: dict[str, np.ndarray], targets: np.ndarray, wanted_recall: float
) -> Iterator[Measure]:
    """Measure every model on every yes/no aspect that has a yes. `count` is the number of yeses.

    Parameters
    ----------
    spec
        The settings that name the aspects.
    predictions
        By model, a matrix with a row per review and a column per rated aspect.
    targets
        The true values in that shape, with NaN where unknown.
    wanted_recall
        The recall for which to find the threshold.
    """
    for at, (name, aspect) in enumerate(rated(spec.aspects).items()):
        is_known = ~np.isnan(targets[:, at])
        truth = targets[is_known, at] == 1
        for model, predicted in predictions.items() if aspect.label and truth.any() else ():
            figures = event_figures(truth, predicted[is_known, at].clip(0, 1), wanted_recall)
            for metric, value in figures.items():
                yield Measure("yes/no", metric, float(value), int(truth.sum()), model, name)
