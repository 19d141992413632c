"""The Luigi tasks `Tables`, `TrainModel` and `ScoreFile`. See docs/schedules.md.

Each one names a goal. It is complete when the plan for that goal is empty, and runs by executing
it. Luigi's own rule would take any existing output for complete, and never notice a changed input.
"""

import datetime as dt
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import luigi

from wmil.errors import SettingsError
from wmil.tables.schemas import TABLES
from wmil_jobs.config import Config, OutputSettings, load_config
from wmil_jobs.execute import execute
from wmil_jobs.observe import Defects, Goal, Observer
from wmil_jobs.plan import plan
from wmil_jobs.registry.models import Registry
from wmil_jobs.sources import address_of, source_of
from wmil_jobs.stages import Ingest, Segment
from wmil_jobs.stages.ingest import HISTORY, UNDATED, day_of, is_scheduled, was_scheduled
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.lock import locked
from wmil_jobs.store.storage import locate
from wmil_jobs.writer import prepare_to_write
from wmil_pipeline.runners.context import RunContext

__all__ = ["ScoreFile", "Tables", "TrainModel"]

_CONTEXT = RunContext()  # one Spark session serves all the tasks of a Luigi worker


@contextmanager
def _looking_anew(day: dt.date | None = None) -> Iterator[None]:
    """Forget what was seen of input tables, since a Luigi worker may live for days."""
    _CONTEXT.tables.start_anew((day, day) if day else None)
    with _CONTEXT.looking_at_tables():
        yield


class _OptionalDate(luigi.parameter.OptionalParameterMixin, luigi.DateParameter):  # type: ignore[misc]
    expected_type = dt.date


class TaskTarget(luigi.Target):
    """A target that exists when its task is complete. `path` is a table's or a model's folder."""

    def __init__(self, task: luigi.Task, path: str) -> None:
        self._task, self.path = task, path

    def exists(self) -> bool:
        return bool(self._task.complete())


class Input(luigi.ExternalTask):
    """Input that has not come yet. Luigi reports it as missing, and looks again later."""

    task_namespace = "wmil"
    config = luigi.Parameter()
    path = luigi.Parameter()

    def complete(self) -> bool:
        with _looking_anew(day_of(self.path.rpartition("@")[2])):
            return source_of(load_config(self.config), self.path).exists()


class _Planned(luigi.Task):
    task_namespace = "wmil"
    config = luigi.Parameter(description="the settings file")

    @property
    def goal(self) -> Goal:
        raise NotImplementedError

    def complete(self) -> bool:
        with _looking_anew(getattr(self, "date", None)):
            goal = self.goal
            state = Observer(goal, Defects.find(Warehouse.of(goal.config))).observe()
        return not plan(state) and all(batch.condition[0] == "done" for batch in state.batches)

    def requires(self) -> list[luigi.Task]:
        with _looking_anew(getattr(self, "date", None)):
            goal = self.goal
            batches = (Ingest.of(goal.config, batch, goal.other_input) for batch in goal.batches)
            return [
                Input(config=self.config, path=b.path) for b in batches if not b.source.exists()
            ]

    def run(self) -> None:
        with _looking_anew(getattr(self, "date", None)):
            goal, is_elsewhere = self.goal, getattr(self, "output_path", None)
            with locked(Warehouse.of(goal.config), wait=True):  # so several workers take turns
                prepare_to_write(goal.config, None if is_elsewhere else str(self.config))
                execute(goal, _CONTEXT).raise_first()

    def output(self) -> TaskTarget | dict[str, TaskTarget]:
        goal = self.goal
        folders = {name: Warehouse.of(goal.config).table(name, *goal.batches) for name in TABLES}
        return {name: TaskTarget(self, folder.uri) for name, folder in folders.items()}


def latest_training(config: Config) -> Segment:
    """Return the training on all the input there is."""
    if not config.input.is_dated:
        return Segment(config)
    return Segment(config, max(source_of(config).days(), default=dt.date.today()))


class TrainModel(_Planned):
    """Train now, on all the input there is, and promote the model unless it is clearly worse.

    Parameters
    ----------
    config : the settings file.

    Examples
    --------
    >>> luigi.build([TrainModel(config="wmil.toml")])  # doctest: +SKIP
    """

    @property
    def goal(self) -> Goal:
        config = load_config(self.config)
        return Goal(config, stage=latest_training(config), registers=True)

    def output(self) -> TaskTarget:
        return TaskTarget(self, Warehouse.of(load_config(self.config)).current_model.uri)


class Tables(_Planned):
    """One batch of every table, up to date: the undated input, one day, or the back catalogue.

    Parameters
    ----------
    config : the settings file.
    date : the day to score, where `input.path` or `input.where` holds `{date}`.
    history : score `input.history` instead of a day.
    rescore : use the current model, and not the one that the ledger gives the day.
    through : if no model exists yet, the last day that the first one learns from.

    Examples
    --------
    >>> luigi.build([Tables(config="daily.toml", date=dt.date(2024, 3, 1))])  # doctest: +SKIP
    """

    date = _OptionalDate(None)
    history = luigi.BoolParameter(description="the batch of `input.history`")
    rescore = luigi.BoolParameter(description="with the current model, not the day's own")
    through = _OptionalDate(None, description="the first model's last day of data")

    @property
    def goal(self) -> Goal:
        config = load_config(self.config)
        batch = self.date.isoformat() if self.date else HISTORY if self.history else UNDATED
        if not is_scheduled(config, batch):
            raise SettingsError(
                "A date goes with {date} in `input.path` or `input.where`, and `history` with "
                f"`input.history`; the input is {config.input.address}."
            )
        return Goal(config, (batch,), frozenset([batch] * self.rescore), self.through)


class ScoreFile(_Planned):
    """Score other reviews with the current model, as a batch of their own.

    Parameters
    ----------
    config : the settings file.
    path : the file, folder or glob to score, or `table:NAME`.
    batch : the name of the new batch.
    output_path : another warehouse to write to, instead of `output.path`.
    in_findings : count the batch in the findings and the report, as reviews of your own.

    Examples
    --------
    >>> luigi.build([ScoreFile(config="wmil.toml", path="a.csv", batch="a")])  # doctest: +SKIP
    """

    output_path = luigi.OptionalParameter(None, description="instead of `output.path`")
    path = luigi.Parameter(description="a file, folder or glob, or table:NAME")
    batch = luigi.Parameter()
    in_findings = luigi.BoolParameter(description="count them among your own reviews")

    @property
    def goal(self) -> Goal:
        config = own = load_config(self.config)
        here = str(Path.cwd())
        if self.output_path:
            output = OutputSettings(path=locate(self.output_path, here).uri)
            config = own.model_copy(update={"output": output})
        if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,99}", self.batch, re.ASCII):
            raise SettingsError(
                "A batch name starts with a letter or digit, and may also hold '.', '-' and '_'."
            )
        manifest = Warehouse.of(config).manifest(self.batch)
        if (config.output.path == own.output.path and is_scheduled(own, self.batch)) or (
            manifest and Registry(config).ledger.entries and was_scheduled(self.batch, manifest)
        ):
            raise SettingsError(f"`wmil run` writes the batch '{self.batch}'. Choose another name.")
        return Goal(
            config,
            (self.batch,),
            other_input=address_of(self.path, here),
            model=Registry(own).current_model(),
            in_findings=self.in_findings,
        )
