"""A row of the table that `wmil evaluate` writes."""

from dataclasses import dataclass

CONFIGURED = "wmil"
ALL_ASPECTS = "(all)"  # no aspect can be called that


@dataclass(frozen=True)
class Measure:
    """One figure: a metric of a model on a task, for one aspect or for all together."""

    task: str
    metric: str
    value: float
    count: int  # of the reviews or sentences behind it
    model: str = CONFIGURED
    aspect: str = ALL_ASPECTS
    p_value: float | None = None  # of a paired t-test against the configured model
