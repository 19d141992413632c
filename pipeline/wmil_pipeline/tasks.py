"""The Luigi tasks. `Tables`, `TrainModel` and `ScoreFile` are public; see docs/schedules.md.

Luigi takes any existing output for complete and never notices a changed input, so every task
here answers `complete()` from manifests that are keyed by inputs and settings.
"""

import datetime as dt
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import luigi

from wmil.errors import InputMissingError, SettingsError, WarehouseBusyError
from wmil.tables.schemas import TABLES
from wmil_jobs import stages
from wmil_jobs.config import Config, load_config
from wmil_jobs.registry import publishing
from wmil_jobs.registry.deliveries import is_behind
from wmil_jobs.registry.models import Registry
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.sources import address_of, source_of
from wmil_jobs.stages.ingest import HISTORY, UNDATED, day_of, is_scheduled, was_scheduled
from wmil_jobs.stages.training import training_batches
from wmil_jobs.store import integrity
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.lock import locked
from wmil_jobs.store.storage import locate
from wmil_jobs.writer import prepare_to_write
from wmil_pipeline import delivery
from wmil_pipeline.making import check_overlap, make
from wmil_pipeline.runners import context
from wmil_pipeline.runners.invocation import explained

__all__ = ["ScoreFile", "Tables", "TrainModel"]

logger = logging.getLogger("luigi-interface")


@lru_cache(maxsize=8)
def _load(path: str, _modified: int | None, _folder: Path) -> Config:
    """Read the settings, and again only when the file or the working folder has changed."""
    return load_config(path)


class _OptionalDate(luigi.parameter.OptionalParameterMixin, luigi.DateParameter):  # type: ignore[misc]
    expected_type = dt.date


class TaskTarget(luigi.Target):
    """A target that exists when its task is complete. `path` is a table's or a model's folder."""

    def __init__(self, task: luigi.Task, path: str) -> None:
        self._task, self.path = task, path

    def exists(self) -> bool:
        return bool(self._task.complete())


class _Task(luigi.Task):
    task_namespace = "wmil"
    config = luigi.Parameter(description="the settings file")

    @property
    def settings(self) -> Config:
        file = locate(str(self.config), str(Path.cwd()))
        return _load(str(self.config), file.info().mtime_ns, Path.cwd())

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Wait for the warehouse's lock, so that several Luigi workers take turns.

        Under the `wmil` command, which holds the lock already, this does nothing.
        """
        with locked(Warehouse.of(self.settings), wait=True):
            if not context.is_in_a_command():
                prepare_to_write(
                    self.settings, None if getattr(self, "output_path", None) else str(self.config)
                )
            yield


class _RedirectedTask(_Task):
    """A task that can write to another warehouse than the configured one."""

    output_path = luigi.OptionalParameter(None, description="instead of `output.path`")

    @property
    def settings(self) -> Config:
        if not self.output_path:
            return super().settings
        return super().settings.with_output(locate(self.output_path, str(Path.cwd())).uri)


def _look_at_tables_anew(day: dt.date | None = None) -> None:
    """A command looks at an input table once, but Luigi's own worker may live for days."""
    if not context.is_in_a_command():
        context.current().census.start_anew((day, day) if day else None)


class Input(luigi.ExternalTask, _Task):
    """Input that has not come yet. Luigi reports it as missing, and looks again later."""

    path = luigi.Parameter()

    def complete(self) -> bool:
        _look_at_tables_anew(day_of(self.path.rpartition("@")[2]))
        return source_of(self.settings, self.path).exists()


class _StageTask(_Task):
    """A task that runs one stage, and is complete when that stage is done."""

    @property
    def stage(self) -> stages.Stage:
        raise NotImplementedError

    def complete(self) -> bool:
        return self.stage.is_done()

    def run(self) -> None:
        with self.lock():
            make(self.stage)


class Ingest(_StageTask, _RedirectedTask):
    """Read one batch of input."""

    batch = luigi.Parameter()
    path = luigi.OptionalParameter(None)

    @property
    def stage(self) -> stages.Ingest:
        return stages.Ingest.of(self.settings, self.batch, self.path)

    def run(self) -> None:
        for warning in self.stage.source.warnings():
            logger.warning(warning)
        super().run()


class IngestForTraining(_Task):
    """Read the history and the days that a model learns from, in as few Spark jobs as possible."""

    through = luigi.DateParameter()

    @property
    def batches(self) -> tuple[stages.Ingest, ...]:
        return training_batches(self.settings, self.through)

    def complete(self) -> bool:
        return all(batch.is_done() for batch in self.batches)

    def run(self) -> None:
        batches = self.batches
        for warning in (warning for batch in batches for warning in batch.source.warnings()):
            logger.warning(warning)
        with self.lock():
            make(*batches)


class Learn(_StageTask):
    """Run one of the training stages. The stage's `inputs` become the task's requirements."""

    job = luigi.ChoiceParameter(choices=list(stages.TRAINING))
    through = _OptionalDate(None)
    changes = luigi.DictParameter[dict[str, object]](
        {}, description='other settings to try, as {"train.l2": 0.1}'
    )

    @classmethod
    def of(cls, config: str, stage: stages.TrainingStage) -> "Learn":
        return cls(config=config, job=stage.name, through=stage.through)

    @property
    def settings(self) -> Config:
        config = super().settings
        for name, value in self.changes.items():
            section, key = name.split(".")
            changed = getattr(config, section).model_copy(update={key: value})
            config = config.model_copy(update={section: changed})
        return config

    @property
    def stage(self) -> stages.TrainingStage:
        return stages.TRAINING[self.job](self.settings, self.through)

    def requires(self) -> list[luigi.Task]:
        inputs = self.stage.inputs
        if earlier := [stage for stage in inputs if isinstance(stage, stages.TrainingStage)]:
            return [self.clone(job=stage.name) for stage in earlier]
        if self.through:
            return [IngestForTraining(config=self.config, through=self.through)]
        return [Ingest(config=self.config, batch=UNDATED)]

    def run(self) -> None:
        if self.stage.inputs == self.stage.batches:  # the first stage, before any time is spent
            published = Warehouse.of(self.settings).batches()
            check_overlap([b for b in self.stage.batches if b.batch not in published])
        super().run()


def _tasks_to_train(config: str, stage: stages.Segment) -> list[luigi.Task]:
    """Return the task that makes a model, after the checks that would otherwise fail late."""
    stage.config.model.traits.require_installed()
    if stage.label_files and not stage.is_done():
        from wmil_jobs.sources.labels import read_labels

        # A mistake in the labels shows now, not after training.
        read_labels(stage.label_files, list(stage.config.aspects))
    if (stage.config.model.teacher or stage.config.model.pretrained) and not stage.is_done():
        from wmil_jobs.sources.pretrained import check_pretrained

        check_pretrained(stage.config)
    if not stage.batches:
        raise InputMissingError(
            f"There is nothing to train on: {stage.config.input.address} has nothing for the days "
            f"up to {stage.through}. Check `[input]`, or name a back catalogue in `input.history`."
        )
    return [Learn.of(config, stage)]


def _register(config: Config, trained: stages.Segment, first_day: dt.date | None = None) -> None:
    entry = Registry(config).register(trained, first_day)
    if not entry.promoted:
        logger.warning("The new model %s was not promoted: %s.", entry.model_id, entry.note)


def _run_here(tasks: list[luigi.Task]) -> None:
    """Run tasks, and first those that they require, so that the caller gets any error."""
    for task in tasks:
        if not task.complete():
            _run_here(task.requires())
            task.run()


def retrain(config: str, stage: stages.Segment, first_day: dt.date | None) -> None:
    """Attempt a scheduled retraining, and note a failure in the ledger instead of raising it.

    The day's task does not `require` the training, because Luigi would then not score the day
    after a failure, although the current model can.
    """
    assert stage.through
    try:
        _run_here(_tasks_to_train(config, stage))
    except WarehouseBusyError:
        raise
    except Exception as error:
        logger.exception("Retraining failed, so the current model goes on scoring.")
        cause = explained(error, stage.config, context.current().log)
        Registry(stage.config).register_failure(stage.through, str(cause))
    else:
        _register(stage.config, stage, first_day)


class TrainModel(_Task):
    """Train now, on all the input there is, and promote the model unless it is clearly worse.

    Parameters
    ----------
    config : the settings file.
    """

    @property
    def stage(self) -> stages.Segment:
        config = self.settings
        if not config.input.is_dated:
            return stages.Segment(config)
        return stages.Segment(config, max(source_of(config).days(), default=dt.date.today()))

    def requires(self) -> list[luigi.Task]:
        return _tasks_to_train(self.config, self.stage)

    def complete(self) -> bool:
        _look_at_tables_anew()
        registry, stage = Registry(self.settings), self.stage
        latest = [entry.model_id for entry in registry.ledger.entries[-1:]]
        return stage.is_done() and latest == [stage.key] and registry.is_published()

    def output(self) -> TaskTarget:
        return TaskTarget(self, Warehouse.of(self.settings).current_model.uri)

    def run(self) -> None:
        with self.lock():
            _register(self.settings, self.stage)


class ModelReady(_Task):
    """The model that scores a batch exists, is whole, and is in the ledger."""

    batch = luigi.Parameter()
    through = _OptionalDate(None)
    rescore = luigi.BoolParameter()

    def requires(self) -> list[luigi.Task]:
        registry = Registry(self.settings)
        if due := registry.training_needed(day_of(self.batch), self.through):
            return _tasks_to_train(self.config, due)
        # The same data and settings give the same model again.
        lost = registry.damaged_models(self.batch, self.rescore)
        return [
            Learn.of(self.config, stages.Segment(self.settings, e.trained_through)) for e in lost
        ]

    def complete(self) -> bool:
        registry = Registry(self.settings)
        is_due = registry.training_needed(day_of(self.batch), self.through)
        return (
            not is_due
            and registry.is_published()
            and not registry.damaged_models(self.batch, self.rescore)
        )

    def run(self) -> None:
        with self.lock():
            registry, day = Registry(self.settings), day_of(self.batch)
            if due := registry.training_needed(day, self.through):
                _register(self.settings, due, day)
            else:
                registry.publish()
            registry = Registry(self.settings)
            registry.require_whole(registry.model_for(self.batch, self.rescore))


def _score_and_publish(stage: stages.Score) -> None:
    if not publishing.is_published(stage):
        make(stage)
        publishing.publish_batch(stage)
    if not context.is_in_a_command():  # a command delivers all its batches at once, at its end
        delivery.deliver(stage.config)


def _is_published(stage: stages.Score) -> bool:
    if not publishing.is_published(stage):
        return False
    if context.is_in_a_command():  # which has verified the files, and delivers at its end
        return True
    damaged = {batch.name for batch in Snapshot.of(Warehouse.of(stage.config)).damaged}
    return stage.batch_name not in damaged and not is_behind(stage.config)


def _table_targets(task: luigi.Task, config: Config, batch: str) -> dict[str, TaskTarget]:
    return {name: TaskTarget(task, Warehouse.of(config).table(name, batch).uri) for name in TABLES}


class Tables(_Task):
    """One batch of every table, up to date: the undated input, one day, or the back catalogue.

    Parameters
    ----------
    config : the settings file.
    date : the day to score, where `input.path` or `input.where` holds `{date}`.
    history : score `input.history` instead of a day.
    rescore : use the current model, and not the one that the ledger gives the day.
    through : if no model exists yet, the last day that the first one learns from.
    """

    date = _OptionalDate(None)
    history = luigi.BoolParameter(description="the batch of `input.history`")
    rescore = luigi.BoolParameter(description="with the current model, not the day's own")
    through = _OptionalDate(None, description="the first model's last day of data")

    @property
    def batch(self) -> str:
        given = self.settings.input
        if self.date and given.is_dated:
            return self.date.isoformat()
        if self.history and given.history:
            return HISTORY
        if self.date or self.history or given.is_dated:
            raise SettingsError(
                "A date goes with {date} in `input.path` or `input.where`, and `history` with "
                f"`input.history`; the input is {given.address}."
            )
        return UNDATED

    @property
    def _model_ready(self) -> ModelReady:
        return ModelReady(
            config=self.config, batch=self.batch, through=self.through, rescore=self.rescore
        )

    def _stage(self, registry: Registry) -> stages.Score:
        model = registry.stored(registry.model_for(self.batch, self.rescore))
        return stages.Score(self.settings, stages.Ingest.of(self.settings, self.batch), model)

    def requires(self) -> list[luigi.Task]:
        if not (ingest := stages.Ingest.of(self.settings, self.batch)).source.exists():
            return [Input(config=self.config, path=ingest.path)]
        if not self._model_ready.complete():
            self._model_ready.requires()  # if it raises, Luigi does not start Spark to ingest
        return [Ingest(config=self.config, batch=self.batch), self._model_ready]

    def complete(self) -> bool:
        _look_at_tables_anew(self.date)
        return self._model_ready.complete() and _is_published(self._stage(Registry(self.settings)))

    def output(self) -> dict[str, TaskTarget]:
        return _table_targets(self, self.settings, self.batch)

    def run(self) -> None:
        with self.lock():
            if not context.is_in_a_command():
                integrity.invalidate_corrupt(Warehouse.of(self.settings))
            ingest = stages.Ingest.of(self.settings, self.batch)
            make(ingest)
            if not publishing.is_published(self._stage(Registry(self.settings))):
                check_overlap([ingest])
            incoming = {self.batch: ingest.result.reviews}
            if due := Registry(self.settings).retraining_due(self.date, incoming):
                retrain(self.config, due, self.date)
            registry = Registry(self.settings)
            stage = self._stage(registry)
            registry.assign_days({self.batch: stage.model_id})
            _score_and_publish(stage)


class ScoreFile(_RedirectedTask):
    """Score other reviews with the current model, as a batch of their own.

    Parameters
    ----------
    config : the settings file.
    path : the file, folder or glob to score, or `table:NAME`.
    batch : the name of the new batch.
    output_path : another warehouse to write to, instead of `output.path`.
    in_findings : count the batch in the findings and the report, as reviews of your own.
    """

    path = luigi.Parameter(description="a file, folder or glob, or table:NAME")
    batch = luigi.Parameter()
    in_findings = luigi.BoolParameter(description="count them among your own reviews")

    @property
    def _ingest(self) -> Ingest:
        path = address_of(self.path, str(Path.cwd()))
        return Ingest(config=self.config, output_path=self.output_path, batch=self.batch, path=path)

    @property
    def stage(self) -> stages.Score:
        model = Registry(_Task(config=self.config).settings).current_model()
        return stages.Score(self.settings, self._ingest.stage, model, self.in_findings)

    def check_batch(self) -> None:
        """Refuse a name that is no folder's, or whose batch `wmil run` looks after."""
        if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,99}", self.batch, re.ASCII):
            raise SettingsError(
                "A batch name starts with a letter or digit, and may also hold '.', '-' and '_'."
            )
        own, warehouse = _Task(config=self.config).settings, Warehouse.of(self.settings)
        is_own = own.output.path == warehouse.root.uri and is_scheduled(own, self.batch)
        manifest = warehouse.manifest(self.batch)
        has_ledger = bool(Registry(self.settings).ledger.entries)
        if is_own or (manifest and has_ledger and was_scheduled(self.batch, manifest)):
            raise SettingsError(f"`wmil run` writes the batch '{self.batch}'. Choose another name.")

    def requires(self) -> luigi.Task:
        self.check_batch()
        return self._ingest

    def complete(self) -> bool:
        _look_at_tables_anew()
        return _is_published(self.stage)

    def output(self) -> dict[str, TaskTarget]:
        return _table_targets(self, self.settings, self.batch)

    def run(self) -> None:
        with self.lock():
            if not context.is_in_a_command():
                integrity.invalidate_corrupt(Warehouse.of(self.settings))
            _score_and_publish(self.stage)
