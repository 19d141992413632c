"""Decide, from an observed state alone, what is out of date and in which order to make it.

Nothing here reads or writes. observe.py finds the state, and execute.py takes the first step. The
later steps are a forecast, since a step's result can change them: new files may hold the same
reviews, and a new model may not be promoted.
"""

import datetime as dt
from dataclasses import dataclass
from typing import Literal

Condition = Literal["done", "stale", "pending", "damaged", "missing"]
Action = Literal["prepare", "ingest", "train", "publish", "score", "deliver"]


@dataclass(frozen=True)
class Batch:
    """What is known of one batch.

    Parameters
    ----------
    day
        The date that it is named after, if it is.
    is_ingested
        Whether its input, as it is now, has been read.
    is_current
        Whether its tables come from that input, the model that serves it, and these settings.
    damage, defect
        What is wrong with its tables' files, and with their content.
    """

    name: str
    day: dt.date | None = None
    has_input: bool = True
    has_tables: bool = False
    is_being_published: bool = False
    is_ingested: bool = False
    is_current: bool = False
    damage: str | None = None
    defect: str | None = None

    @property
    def condition(self) -> tuple[Condition, str | None]:
        """Whether the batch is done, and if not, why."""
        if self.is_being_published:
            return "pending", "a run is publishing it, or died doing so; `wmil run` completes it"
        if not self.has_tables:
            return ("pending", "not scored yet") if self.has_input else ("missing", "no input")
        if self.damage or self.defect:
            return "damaged" if self.damage else "stale", self.damage or self.defect
        if self.has_input and not self.is_ingested:
            return "stale", "the input or its settings changed"
        if self.has_input and not self.is_current:
            return "stale", "the input, the model or the settings changed"
        return "done", None

    @property
    def is_outdated(self) -> bool:
        """Whether there is work to do on it. Without its input there is none."""
        return self.has_input and self.condition[0] != "done"


@dataclass(frozen=True)
class Training:
    """A model, or a stage on the way to one, that is wanted and not there.

    Parameters
    ----------
    jobs
        The stages that are not done, in order.
    to_ingest
        The batches that it learns from and that have not been read.
    first_day
        The first day that waits for it. With None, every batch does.
    """

    reason: str
    jobs: tuple[str, ...] = ()
    to_ingest: tuple[str, ...] = ()
    first_day: dt.date | None = None


@dataclass(frozen=True)
class State:
    """A warehouse, as far as a goal is concerned with it."""

    batches: tuple[Batch, ...] = ()
    training: Training | None = None
    is_model_published: bool = True
    catalog: Literal["new", "behind", "current"] | None = None


@dataclass(frozen=True)
class Step:
    """One thing to do. `names` are the batches that share its Spark job, or a training's jobs."""

    action: Action
    names: tuple[str, ...] = ()
    reason: str | None = None


def plan(state: State) -> list[Step]:
    """List the steps that bring a state up to date.

    Examples
    --------
    >>> [(step.action, *step.names) for step in plan(State((Batch("a"), Batch("b"))))]
    [('ingest', 'a', 'b'), ('score', 'a', 'b')]
    """
    training, outdated = state.training, [batch for batch in state.batches if batch.is_outdated]
    unread = [batch.name for batch in outdated if not batch.is_ingested]
    unread += training.to_ingest if training else ()
    steps = [Step("ingest", tuple(dict.fromkeys(unread)))] if unread else []
    # The current model scores the days before a new one's, and so must be published first.
    first_day = training.first_day if training else dt.date.max
    before = [b for b in outdated if first_day and (b.day or dt.date.min) < first_day]
    if first_day and not state.is_model_published:
        steps.append(Step("publish", reason="the model is not published as it should be"))
    if before:
        steps.append(Step("score", tuple(batch.name for batch in before)))
    if training:
        steps.append(Step("train", training.jobs, training.reason))
    if after := outdated[len(before) :]:
        steps.append(Step("score", tuple(batch.name for batch in after)))
    if state.catalog == "behind" or (state.catalog and steps):
        steps.append(Step("deliver"))
    # A catalog is tried before anything else, so that a mistake shows before a long training.
    return [Step("prepare")] * (state.catalog == "new") + steps
