"""Errors on held-out reviews, and when to stop training."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from wmil.core.bags import Block
from wmil.errors import DivergenceError
from wmil.interfaces import Scorer
from wmil.settings import TrainSettings

MIN_GAIN = 0.002  # a round that lowers the error by a smaller share counts as no progress


@dataclass(frozen=True)
class Errors:
    """Each aspect's number of ratings, and its sums of squared errors on a scale from 0 to 1."""

    rated: list[float]
    model: list[float]
    baseline: list[float]

    @classmethod
    def between(cls, predicted: np.ndarray, baseline: np.ndarray, targets: np.ndarray) -> "Errors":
        is_rated = ~np.isnan(targets)
        sums = (
            np.sum((guess - targets) ** 2, axis=0, where=is_rated).tolist()
            for guess in (predicted, baseline)
        )
        return cls(is_rated.sum(axis=0).tolist(), *sums)

    @classmethod
    def total(cls, parts: Iterable["Errors"]) -> "Errors":
        return cls(*np.sum([[p.rated, p.model, p.baseline] for p in parts], axis=0).tolist())

    def _mean(self, sums: list[float]) -> float:
        return float(np.mean([total / n for total, n in zip(sums, self.rated, strict=True) if n]))

    @property
    def mse(self) -> float:
        return self._mean(self.model)

    @property
    def baseline_mse(self) -> float:
        return self._mean(self.baseline)


def measure(scorer: Scorer, block: Block) -> Errors:
    with np.errstate(invalid="ignore", over="ignore"):  # `History` reports a diverged model
        predicted = scorer.head.pool(scorer.score(block.bags), block.bags.offsets).predicted
    return Errors.between(predicted, scorer.head.mean, block.targets)


@dataclass(frozen=True)
class History:
    """The validation errors after each round so far."""

    settings: TrainSettings
    rounds: list[Errors]
    is_fixed: bool = False  # run `max_rounds` and keep the last, as a falling rate needs

    @property
    def best_round(self) -> int:
        """The number of the round with the lowest error, counted from 1."""
        if self.is_fixed:
            return len(self.rounds)
        return int(np.argmin([errors.mse for errors in self.rounds])) + 1

    @property
    def is_finished(self) -> bool:
        curve, patience = [errors.mse for errors in self.rounds], self.settings.patience
        if len(curve) >= self.settings.max_rounds:
            return True
        if self.is_fixed:
            return False
        earlier, recent = curve[:-patience], curve[-patience:]
        return bool(earlier) and min(recent) >= min(earlier) * (1 - MIN_GAIN)

    def check(self, variance: float) -> None:
        """Refuse a run that blew up, or that ended far worse than always predicting the mean."""
        best = self.rounds[self.best_round - 1]
        # The targets' variance guards against a few validation reviews that lie near the mean.
        is_useless = self.is_finished and best.mse > 1.25 * max(best.baseline_mse, variance) + 1e-6
        if is_useless or not np.isfinite(self.rounds[-1].mse):
            rate = self.settings.learning_rate
            remedy = (
                f"Lower `learning_rate` from {rate:g}, or leave it unset."
                if rate
                else "Set a `learning_rate` below the default, such as a tenth of it, or train on "
                "more ratings. An estimator's features need `normalize=True`."
            )
            raise DivergenceError(
                f"Training diverged: after round {len(self.rounds)} the validation error is "
                f"{self.rounds[-1].mse:.4g}, and always predicting the mean gives "
                f"{best.baseline_mse:.4g}. {remedy}"
            )
