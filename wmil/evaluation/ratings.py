"""Rating errors, and whether they differ from the configured model's by more than chance."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import stats

from wmil.evaluation.measure import ALL_ASPECTS, CONFIGURED, Measure
from wmil.settings import ModelSpec, rated


def _paired_p(own: np.ndarray, other: np.ndarray) -> float | None:
    """Return the p-value of a paired t-test, or None where the differences do not vary."""
    difference = own - other
    return (
        float(stats.ttest_rel(own, other).pvalue) if len(own) > 1 and np.ptp(difference) else None
    )


def rating_errors(
    spec: ModelSpec, predictions: dict[str, np.ndarray], targets: np.ndarray
) -> Iterator[Measure]:
    """Measure each model's MAE and MSE in the user's scale, by aspect and over all aspects.

    In the figure for all aspects, each aspect counts alike however many reviews rate it.

    Parameters
    ----------
    spec
        The settings that name the aspects and their scales.
    predictions
        By model, ratings from 0 to 1, with a row per review and a column per rated aspect.
    targets
        The true ratings in that shape, with NaN where unknown.
    """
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
