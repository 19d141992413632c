"""`wmil run`, `train` and `score`: which tasks to build, and what to say afterwards."""

import datetime as dt
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from wmil.errors import InputMissingError, SettingsError, WarehouseBusyError, WmilError
from wmil_jobs.config import Config, load_config
from wmil_jobs.sources import source_of
from wmil_jobs.sources.files import path_on
from wmil_jobs.stages import Ingest
from wmil_jobs.stages.ingest import HISTORY, UNDATED
from wmil_jobs.stages.score import ScoreResult
from wmil_jobs.warehouse.layout import Warehouse
from wmil_jobs.warehouse.registry.serving import Serving, is_scheduled
from wmil_pipeline import report
from wmil_pipeline.runners.invocation import Run, running
from wmil_pipeline.tasks import ScoreFile, Tables, TrainModel
from wmil_pipeline.terminal import summary


@dataclass(frozen=True)
class Days:
    first: dt.date
    last: dt.date

    def each(self) -> list[dt.date]:
        return [self.first + dt.timedelta(n) for n in range((self.last - self.first).days + 1)]


def spans(days: list[dt.date]) -> str:
    """Runs of days as `first to last`."""
    runs: list[list[dt.date]] = []
    for day in days:
        if runs and (day - runs[-1][-1]).days == 1:
            runs[-1][1:] = [day]
        else:
            runs.append([day])
    shown = [" to ".join(map(str, run)) for run in runs[:12]]
    return ", ".join(shown) + (", ..." if len(runs) > 12 else "")


def _plan(path: str, config: Config, days: Days | None, rescore: bool) -> tuple[list[Tables], str]:
    """The tasks in order, and a message about missing input if any is."""
    given = config.input
    if not given.is_dated:
        if days:
            raise SettingsError(
                "Dates need {date} in `input.path`. Add it, or leave the dates out."
            )
        Ingest.of(config, UNDATED).source.check()
        return [Tables(config=path)], ""
    asked = days.each() if days else source_of(config).days()
    present = [day for day in asked if Ingest.of(config, day.isoformat()).source.exists()]
    through = max(present, default=days.last if days else None)
    tasks = [Tables(config=path, date=day, rescore=rescore, through=through) for day in present]
    if given.history:
        history = Ingest.of(config, HISTORY)
        if not Warehouse.of(config).manifest(HISTORY):
            history.source.check()
        if history.source.exists():
            tasks.insert(
                0, Tables(config=path, history=True, rescore=rescore and not days, through=through)
            )
    if missing := sorted(set(asked) - set(present)):
        return (
            tasks,
            f"There is no input for {spans(missing)} at {given.path}. Run again when it has come.",
        )
    return tasks, "" if tasks else f"There is no input at {given.path}. Check the path."


def _results(run: Run, batches: list[str]) -> dict[str, ScoreResult]:
    """Read the published batches' results, and note them in the run's record."""
    manifests = {batch: Warehouse.of(run.config).manifest(batch) or {} for batch in batches}
    results = {batch: ScoreResult.published_in(manifest) for batch, manifest in manifests.items()}
    run.facts["batches"] = {
        batch: {"model_id": manifests[batch]["model_id"], **result.model_dump()}
        for batch, result in results.items()
    }
    return results


def _describe_models(run: Run, known_before: set[str]) -> None:
    serving = Serving(run.config)
    new = [entry for entry in serving.ledger.entries if entry.model_id not in known_before]
    run.facts["models"] = [entry.model_dump(mode="json") for entry in new]
    summary.print_model(serving.warehouse.current_model)
    for entry in new:
        if not entry.promoted:
            print(f"\nThe new model {entry.model_id} was not promoted: {entry.note}.")
        elif run.config.schedule.pin_model:
            print(
                f"\nThe new model {entry.model_id} will serve once `schedule.pin_model` is removed."
            )


def _report(run: Run) -> None:
    warehouse = Warehouse.of(run.config)
    if not report.is_current(warehouse):
        with run.shared.timed("report"), ThreadPoolExecutor(1) as meanwhile:
            meanwhile.submit(run.shared.close)  # Spark takes a second to stop
            report.write(warehouse)
    print(f"The report is {warehouse.report}")


def _known_models(config: Config) -> set[str]:
    return {entry.model_id for entry in Serving(config).ledger.entries}


def run(path: str, days: Days | None = None, rescore: bool = False, verbose: bool = False) -> None:
    config = load_config(path)
    with running(config, "run", verbose) as this:
        tasks, missing = _plan(path, config, days, rescore)
        paths = (
            [path_on(config.input.path, d) for d in days.each()] if days else [config.input.path]
        )
        summary.print_input_warnings(config, [*paths, config.input.history])
        known, done, worked = _known_models(config), [], False
        failures: list[WmilError] = []
        for task in tasks:
            try:
                worked |= this.build(task)
                done.append(task.batch)
            except WmilError as error:
                # One bad day does not stop the others, but without a model all would fail alike.
                is_general = isinstance(error, SettingsError | WarehouseBusyError)
                if is_general or len(tasks) == 1 or not Serving(config).ledger.current:
                    raise
                print(f"{task.batch} failed: {error}", file=sys.stderr)
                failures.append(error)
        if done:
            if not worked:
                print("Everything is up to date.")
            _describe_models(this, known)
            summary.print_batches(config, _results(this, done))
            if config.output.report:
                _report(this)
        if failures:
            failed = ", ".join(task.batch for task in tasks if task.batch not in done)
            raise WmilError(
                f"These batches failed: {failed}. The first: {failures[0]} {missing}".strip()
            )
        if missing:
            raise InputMissingError(missing)


def train(path: str, verbose: bool = False) -> None:
    config = load_config(path)
    with running(config, "train", verbose) as this:
        summary.print_input_warnings(config, [config.input.path, config.input.history])
        task, known = TrainModel(config=path), _known_models(config)
        if not this.build(task):
            print("The data and settings are those of the latest model, so nothing was trained.")
        _describe_models(this, known - {task.stage.key})
        print(f"\nThe model is in {Warehouse.of(config).current_model}")


def score(path: str, source: str, batch: str, output: str | None, verbose: bool = False) -> None:
    task = ScoreFile(config=path, path=source, batch=batch, output_path=output)
    config = task.settings
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,99}", batch, re.ASCII):
        raise SettingsError(
            "A batch name starts with a letter or digit, and may also hold '.', '-' and '_'."
        )
    if is_scheduled(config, batch) and config.output == load_config(path).output:
        raise SettingsError(f"`wmil run` writes the batch '{batch}'. Choose another name.")
    task.stage.ingest.source.check()
    with running(config, "score", verbose) as this:
        summary.print_input_warnings(config, [task.stage.ingest.path])
        if not this.build(task):
            print("Everything is up to date.")
        summary.print_batches(config, _results(this, [batch]), with_errors=True)
