"""Reach a goal: observe, plan, take the first step, and again until nothing is left."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from wmil.errors import DataError, FormatError, SettingsError, WarehouseBusyError, WmilError
from wmil_jobs.config import Config
from wmil_jobs.observe import Goal, Observer, Wanted, jobs_for
from wmil_jobs.plan import Step, plan
from wmil_jobs.registry.models import Registry
from wmil_jobs.registry.publishing import publish_batch
from wmil_jobs.stages import Ingest, Segment, Stage
from wmil_jobs.stages.deliver import Deliver
from wmil_jobs.store.cache import caching
from wmil_jobs.store.storage import in_parallel

BATCHES_PER_JOB = 400  # a stopped run loses the work of one job, and a command line has a limit

logger = logging.getLogger("wmil")


class Runner(Protocol):
    """What does a step's work. It raises a `WmilError` for whatever goes wrong."""

    def run(self, *stages: Stage) -> None:
        """Run stages of one kind as one Spark job, and commit them."""

    def deliver(self, config: Config) -> None:
        """Copy to the catalog whatever it lacks."""


@dataclass
class Outcome:
    """What an execution did. One batch's failure, or the catalog's, does not stop the rest."""

    has_worked: bool = False
    failures: dict[str, Exception] = field(default_factory=dict)  # by batch
    failed_delivery: WmilError | None = None

    def raise_first(self) -> None:
        for error in filter(None, [*self.failures.values(), self.failed_delivery]):
            raise error


def _require_counted_once(batches: Sequence[Ingest]) -> None:
    if batches:
        from wmil_jobs.registry.overlap import require_counted_once  # slow to import

        require_counted_once(batches)


@dataclass
class _Execution:
    """The methods that are named after a step's action do it."""

    observer: Observer
    runner: Runner
    outcome: Outcome

    @property
    def config(self) -> Config:
        return self.observer.goal.config

    def _run(self, stages: Sequence[Stage]) -> None:
        with caching():
            stages[0].check_settings()
            in_parallel(lambda stage: stage.check_input(), stages)
        self.runner.run(*stages)

    def _run_around_faults(self, stages: Sequence[Stage]) -> None:
        """Run batches in one job. If it fails, find those that fail alone, and do the others."""
        try:
            self._run(stages)
        except (SettingsError, WarehouseBusyError):
            raise
        except WmilError as error:
            is_of_one_batch = isinstance(error, DataError | FormatError)
            if len(stages) == 1:
                self.observer.failures[str(stages[0].batch_name)] = error
                return
            logger.info("A job of %d batches failed: %s", len(stages), error)
            size = -(-len(stages) // 2) if is_of_one_batch else 1
            for at in range(0, len(stages), size):
                self._run_around_faults(stages[at : at + size])
                first = self.observer.failures.get(str(stages[0].batch_name))
                if first and not is_of_one_batch:  # Spark or the storage would fail the rest too
                    self.observer.failures |= {str(stage.batch_name): first for stage in stages}
                    return

    def _run_batches(self, stages: Sequence[Stage]) -> None:
        with caching():
            undone = [stage for stage in stages if not stage.is_committed()]
        for at in range(0, len(undone), BATCHES_PER_JOB):
            self._run_around_faults(undone[at : at + BATCHES_PER_JOB])

    def ingest(self, step: Step) -> None:
        stages, failures = list(map(self.observer.ingest, step.names)), self.observer.failures
        for warning in (warning for stage in stages for warning in stage.source.warnings()):
            logger.warning(warning)
        self._run_batches(stages)
        for stage in stages:
            if stage.batch not in failures and (fault := stage.fault()):
                failures[stage.batch] = DataError(fault)

    def score(self, step: Step) -> None:
        registry = Registry(self.config)
        with caching():
            stages = [self.observer.scoring(batch, registry) for batch in step.names]
        _require_counted_once([stage.ingest for stage in stages if stage.ingest.is_scheduled])
        self._run_batches(stages)
        scored = [stage for stage in stages if stage.batch_name not in self.observer.failures]
        if not self.observer.goal.model:
            registry.assign_days({stage.batch_name: stage.model_id for stage in scored})
        publish_batch(*scored)

    def train(self, _step: Step) -> None:
        wanted, registry = self.observer.wanted, Registry(self.config)
        assert wanted
        stage = wanted.stage
        batches = [batch for batch in stage.batches if isinstance(batch, Ingest)]
        for batch in (batch for batch in batches if batch.batch in self.observer.failures):
            raise self.observer.failures[batch.batch]
        if wanted.lost and wanted.lost != stage.key:
            raise registry.damaged_model_error(wanted.lost)
        published = set(registry.warehouse.batches())
        _require_counted_once([batch for batch in batches if batch.batch not in published])
        for job in jobs_for(stage):
            if not job.is_committed():
                self._run([job])
            if fault := job.fault():
                raise DataError(fault)
        if isinstance(stage, Segment) and wanted.kind in {"model", "retraining"}:
            entry = registry.register(stage, wanted.first_day)
            if not entry.promoted:
                logger.warning("The new model %s was not promoted: %s.", entry.model_id, entry.note)

    def publish(self, _step: Step) -> None:
        Registry(self.config).publish()

    def prepare(self, _step: Step) -> None:
        self.runner.run(Deliver(self.config, only_prepares=True))

    def deliver(self, _step: Step) -> None:
        try:
            self.runner.deliver(self.config)
        except WmilError as error:
            self.outcome.failed_delivery, self.observer.has_failed_to_deliver = error, True

    def survives(self, wanted: Wanted, work: Callable[[], None]) -> bool:
        """Do work for a training, and tell whether it succeeded. Raise if all depend on it."""
        try:
            work()
        except WarehouseBusyError:
            raise
        except (WmilError, OSError) as error:
            registry, observer = Registry(self.config), self.observer
            if wanted.kind == "retraining" and isinstance(wanted.stage, Segment):
                logger.exception("Retraining failed, so the current model goes on scoring.")
                observer.failed_retrainings.add(wanted.stage.through)
                registry.register_failure(wanted.stage.through, str(error))
            elif wanted.lost and wanted.lost != registry.chosen_model:
                goal = observer.goal
                observer.failures |= {
                    batch: error
                    for batch in goal.batches
                    if registry.model_for(batch, batch in goal.rescore) == wanted.lost
                }
            else:
                raise
            return False
        return True


def execute(goal: Goal, runner: Runner) -> Outcome:
    """Do everything that a goal needs and that is not done. The caller is the warehouse's writer.

    Parameters
    ----------
    goal
        What is wanted, such as `Goal(config, batches=("2024-03-01",))`.
    runner
        What starts the Spark jobs.
    """
    observer, outcome = Observer(goal), Outcome()
    execution, checked, last = _Execution(observer, runner, outcome), list[Stage](), None
    while steps := plan(state := observer.observe()):
        step, wanted = steps[0], observer.wanted
        if (state, wanted) == last:
            raise WmilError(
                f"The step '{step.action}' changed nothing. Is the input being written?"
            )
        last = state, wanted
        if wanted and state.training and state.training.jobs and wanted.stage not in checked:
            checked.append(wanted.stage)
            if not execution.survives(wanted, wanted.stage.check_early):
                continue
        outcome.has_worked |= step.action != "prepare"
        work = partial(getattr(execution, step.action), step)
        if wanted and step.action == "train":
            execution.survives(wanted, work)
        else:
            work()
    outcome.failures = {b: error for b, error in observer.failures.items() if b in goal.batches}
    return outcome
