"""Join the student, which has read a sample closely, with the linear model, which has read all.

Each passage is pooled as if it were there twice, once as each of the two reads it. So the
contributions still add up, and the held-out reviews decide how much say each has.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wmil.core.pooling import Head, SentenceScores
from wmil.training.calibration import cross_entropy

# Standard deviations of the prior on the two log-slopes, the student's weight and the intercept.
PRIOR_SPREAD = np.array([1.0, 1.0, 2.0, 2.5])


class Blend(NamedTuple):
    """Each field has a number for each rated aspect. All zeros give the two an equal say."""

    linear_log_slope: np.ndarray
    student_log_slope: np.ndarray
    student_log_weight: np.ndarray
    intercept: np.ndarray

    def scores(self, linear: SentenceScores, student: SentenceScores) -> SentenceScores:
        linear_slope, student_slope, weight, _ = np.exp(self, dtype=np.float32)
        attention = np.logaddexp(linear.attention, student.attention + np.log(weight))
        share = np.exp(linear.attention - attention)
        opinion = (
            share * linear_slope * linear.opinion + (1 - share) * student_slope * student.opinion
        )
        return SentenceScores(attention - np.log1p(weight), opinion, student.tone)

    def head(self, linear: Head) -> Head:
        return replace(linear, bias=linear.bias + self.intercept)

    @classmethod
    def fit(
        cls,
        head: Head,
        linear: SentenceScores,
        student: SentenceScores,
        offsets: np.ndarray,
        targets: np.ndarray,
    ) -> "Blend":
        """Minimise the log loss on reviews that neither of the two has trained on."""
        from scipy.optimize import minimize  # slow to import, and scoring does not need it

        def loss(parameters: np.ndarray, column: int) -> float:
            blend = cls(*parameters[:, None])
            scores = blend.scores(linear.of_aspect(column), student.of_aspect(column))
            predicted = blend.head(head.of_aspect(column)).pool(scores, offsets).predicted
            prior = np.sum((parameters / PRIOR_SPREAD) ** 2) / 2
            return float(prior + cross_entropy(predicted, targets[:, [column]]))

        options = {"eps": 1e-3}  # the scores are in single precision
        found = [
            minimize(loss, np.zeros(4), (column,), method="L-BFGS-B", options=options).x
            for column in range(targets.shape[1])
        ]
        return cls(*np.transpose(found))
