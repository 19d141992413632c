"""Look at the input and the warehouse, and describe them as the state that plan.py takes."""

import datetime as dt
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Literal

from wmil_jobs.config import Config
from wmil_jobs.migrations import shifted_batches
from wmil_jobs.plan import Batch, State, Training, plan
from wmil_jobs.registry import deliveries, publishing
from wmil_jobs.registry.models import Registry
from wmil_jobs.sources import source_of
from wmil_jobs.stages import Ingest, Score, Segment, Stage, TrainingStage
from wmil_jobs.stages.base import is_intact
from wmil_jobs.stages.ingest import day_of, is_scheduled
from wmil_jobs.store import index, integrity
from wmil_jobs.store.cache import caching
from wmil_jobs.store.journal import Journal
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.storage import Location

PREFETCHED_FROM = 8  # for fewer days, asking about each takes fewer requests than listing them all


@dataclass(frozen=True)
class Goal:
    """What a command or a Luigi task wants to be true. The catalog is always brought up to date.

    Parameters
    ----------
    batches
        The batches to publish, oldest first.
    rescore
        Those of them that get the current model, and not the one that serves their day.
    through
        The last day that a first model learns from.
    catches_up
        Whether to repeat a retraining that failed, and to replace a model that is outgrown.
    other_input, model, in_findings
        For `wmil score`: the one batch's input, the model that scores it, and whether it counts.
    stage, registers
        A stage to run in place of any batch, and whether it is a model to enter in the ledger.
        If it is not, nothing is published.
    """

    config: Config
    batches: tuple[str, ...] = ()
    rescore: frozenset[str] = frozenset()
    through: dt.date | None = None
    catches_up: bool = False
    other_input: str | None = None
    model: Location | None = None
    in_findings: bool = False
    stage: Stage | None = None
    registers: bool = False


@dataclass(frozen=True)
class Defects:
    """What a reader finds wrong in a warehouse. A writer has invalidated it before it looks."""

    corrupt: frozenset[Location] = frozenset()
    shifted: frozenset[str] = frozenset()

    @classmethod
    def find(cls, warehouse: Warehouse, thorough: bool = False) -> "Defects":
        corrupt = integrity.corrupt_tables(warehouse, thorough)
        corrupt |= integrity.corrupt_models_and_work(warehouse, thorough)
        return cls(frozenset(corrupt), frozenset(shifted_batches(warehouse)))

    def are_in(self, *folders: Location) -> bool:
        return any(file.uri.startswith(f"{folder}/") for file in self.corrupt for folder in folders)


@dataclass(frozen=True)
class Wanted:
    """The stage behind a state's `training`, and what follows it.

    A "retraining" that fails leaves the current model scoring. A "repair" makes the model `lost`
    again, which the same data and settings do.
    """

    stage: Stage
    kind: Literal["stage", "model", "retraining", "repair"]
    reason: str
    first_day: dt.date | None = None
    lost: str | None = None


def jobs_for(stage: Stage) -> list[Stage]:
    """List what must run for a stage, in order: those of its inputs that are not done, and it."""
    if stage.is_done():
        return []
    earlier = (jobs_for(each) for each in stage.inputs if each not in stage.batches)
    return list({job.name: job for jobs in [*earlier, [stage]] for job in jobs}.values())


@contextmanager
def prefetched(config: Config, batches: int = PREFETCHED_FROM) -> Iterator[None]:
    """Read nothing twice in the block, and for many batches list everything at once."""
    warehouse = Warehouse.of(config)
    with caching():
        if batches >= PREFETCHED_FROM:
            if config.input.is_dated and not config.input.where:  # a table has no listing
                source_of(config).days()
            warehouse.list_tables()
            warehouse.models.files()
            index.recall(warehouse.root, index.PUBLISHED, index.INGESTED)
        yield


@dataclass
class Observer:
    """Looks at a goal again and again.

    It lists each batch's input once, so that a file which changes during a run is left to the next.
    A batch that was found done, or that has failed, is not looked at again.
    """

    goal: Goal
    defects: Defects = Defects()
    wanted: Wanted | None = None  # as of the latest look
    failures: dict[str, Exception] = field(default_factory=dict)  # by batch
    failed_retrainings: set[dt.date | None] = field(default_factory=set)
    has_failed_to_deliver: bool = False
    _done: set[str] = field(default_factory=set)
    _ingests: dict[str, Ingest] = field(default_factory=dict)

    def ingest(self, batch: str) -> Ingest:
        if batch not in self._ingests:
            self._ingests[batch] = Ingest.of(self.goal.config, batch, self.goal.other_input)
        return self._ingests[batch]

    def scoring(self, batch: str, registry: Registry) -> Score:
        goal = self.goal
        model = goal.model or registry.stored(registry.model_for(batch, batch in goal.rescore))
        return Score(goal.config, self.ingest(batch), model, goal.in_findings)

    def observe(self) -> State:
        goal, config = self.goal, self.goal.config
        settled = self._done | self.failures.keys()
        names = [name for name in goal.batches if name not in settled]
        # First, since looking at a table takes a Spark job, which may not run while caching.
        for name in names if config.input.table or config.input.where else ():
            _ = self._has_input(name)
        registry, is_whole = Registry(config), cache(self._is_whole)
        with prefetched(config, len(names)):
            journal = Journal.read(registry.warehouse)
            batches = [self._batch(name, journal) for name in names]
            live = [batch for batch in batches if batch.has_input]
            self.wanted = wanted = self._wanted(registry, live)
            if goal.model or (registry.chosen_model and not (wanted and wanted.kind == "model")):
                for at, batch in enumerate(batches):
                    if batch.is_ingested and batch.has_tables:
                        stage = self.scoring(batch.name, registry)
                        is_current = goal.model or is_whole(stage.model)
                        is_current = is_current and publishing.is_published(stage)
                        batches[at] = replace(batch, is_current=bool(is_current))
            uses_ledger = goal.registers or (live and not goal.model)
            state = State(
                tuple(batches),
                self._training(wanted) if wanted else None,
                not uses_ledger or self.is_model_published(registry),
            )
            self._done |= {
                b.name for b in batches if not b.is_outdated and state.is_model_published
            }
        return replace(state, catalog=self._catalog(state))

    def _has_input(self, batch: str) -> bool:
        is_read = self.goal.other_input or is_scheduled(self.goal.config, batch)
        return bool(is_read and self.ingest(batch).source.exists())

    def _is_whole(self, model: Location) -> bool:
        return is_intact(model) and not self.defects.are_in(model)

    def is_model_published(self, registry: Registry) -> bool:
        published = registry.warehouse.current_model, registry.warehouse.root / "models"
        is_corrupt = self.defects.are_in(*published, registry.stored(str(registry.chosen_model)))
        return registry.is_published() and not is_corrupt

    def _batch(self, name: str, journal: Journal) -> Batch:
        warehouse, has_input = Warehouse.of(self.goal.config), self._has_input(name)
        damaged = publishing.damaged_tables(warehouse, name, self.defects.corrupt)
        remedy = "`wmil score` it again"
        if is_scheduled(self.goal.config, name):
            remedy = "`wmil run` repairs it" if has_input else "restore its input, and `wmil run`"
        return Batch(
            name,
            day_of(name),
            has_input,
            has_tables=bool(warehouse.manifest(name)),
            is_being_published=name in journal.batches,
            is_ingested=has_input
            and self.ingest(name).is_done()
            and not self.defects.are_in(self.ingest(name).folder),
            damage=f"files of {', '.join(damaged)} are missing or changed" if damaged else None,
            defect=f"an earlier release cut sentences in the wrong places; {remedy}"
            if name in self.defects.shifted
            else None,
        )

    def _pinned(self, stage: Stage) -> Stage:
        """Make a stage anew, so that it remembers nothing, with the input as first listed."""
        if not isinstance(stage, TrainingStage):
            return stage
        return replace(stage).reading(tuple(self.ingest(batch.batch) for batch in stage.batches))

    def _wanted(self, registry: Registry, batches: list[Batch]) -> Wanted | None:
        """Choose the training that comes next, if any does."""
        goal, config = self.goal, self.goal.config
        if goal.stage:
            stage, latest = self._pinned(goal.stage), registry.ledger.entries[-1:]
            if stage.is_done() and (
                not goal.registers or stage.key in [e.model_id for e in latest]
            ):
                return None
            return Wanted(stage, "model" if goal.registers else "stage", "it was asked for")
        if goal.model or not (batches or self._done):
            return None
        if first := registry.first_training(goal.through or (batches and batches[-1].day) or None):
            stage = self._pinned(first)
            if not (stage.is_done() and stage.key == registry.chosen_model):
                changed = "the reviews or the settings changed"
                return Wanted(
                    stage, "model", changed if registry.chosen_model else "there is no model"
                )
        sizes = {b.name: self.ingest(b.name).result.reviews for b in batches if b.is_ingested}
        days = (b.day for b in batches if b.day and b.day not in self.failed_retrainings)
        day, reason = next(
            ((d, r) for d in days if (r := registry.reason_to_retrain(d, sizes))), (None, None)
        )
        chosen = str(registry.chosen_model)
        if reason and not self._is_whole(registry.stored(chosen)):
            return Wanted(self._pinned(Segment(config, day)), "model", reason, day)
        needed = {chosen, *(registry.model_for(b.name, b.name in goal.rescore) for b in batches)}
        for entry in reversed(registry.ledger.entries):
            if entry.model_id in needed and not self._is_whole(registry.stored(entry.model_id)):
                stage = self._pinned(Segment(config, entry.trained_through))
                return Wanted(stage, "repair", "a model is damaged", lost=entry.model_id)
        if reason:
            return Wanted(self._pinned(Segment(config, day)), "retraining", reason, day)
        if goal.catches_up and not self.failed_retrainings and (due := registry.overdue_training):
            stage, reason = self._pinned(due[0]), due[1]
            return Wanted(stage, "retraining", reason, registry.first_unscored_day)
        return None

    def _training(self, wanted: Wanted) -> Training:
        batches = [batch for batch in wanted.stage.batches if isinstance(batch, Ingest)]
        unread = (b.batch for b in batches if b.batch not in self.failures and not b.is_done())
        jobs = tuple(job.name for job in jobs_for(wanted.stage))
        first_day = wanted.first_day if wanted.kind == "retraining" else None
        return Training(wanted.reason, jobs, tuple(unread), first_day)

    def _catalog(self, state: State) -> Literal["new", "behind", "current"] | None:
        goal, config = self.goal, self.goal.config
        is_private = goal.stage and not goal.registers
        if not config.output.catalog or is_private or self.has_failed_to_deliver:
            return None
        if not deliveries.Delivered.read(config).stamps:
            return "new"
        return "behind" if plan(state) or deliveries.is_behind(config) else "current"
