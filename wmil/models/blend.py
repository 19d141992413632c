"""Join the student, which has read a sample closely, with the linear model, which has read all.

Each passage is pooled as if it were there twice, once as each of the two reads it. So the
contributions still add up, and held-out reviews have decided how much say each has.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wmil.core.pooling import Head, SentenceScores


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
