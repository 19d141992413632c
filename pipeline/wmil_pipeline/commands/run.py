"""`wmil run`: bring the model, the tables and the report up to date."""

import sys
from concurrent.futures import ThreadPoolExecutor

from wmil.errors import FormatError, InputMissingError, SettingsError, WarehouseBusyError, WmilError
from wmil_jobs.config import Config, load_config
from wmil_jobs.registry.models import Registry
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.sources import source_of
from wmil_jobs.sources.files import path_on
from wmil_jobs.stages import Ingest, Segment
from wmil_jobs.stages.ingest import HISTORY, UNDATED
from wmil_jobs.store.integrity import invalidate_corrupt
from wmil_jobs.store.layout import Warehouse
from wmil_pipeline import delivery, report
from wmil_pipeline.backfill import Backfill
from wmil_pipeline.days import Days, describe_days
from wmil_pipeline.findings import digest
from wmil_pipeline.runners.invocation import Run, running
from wmil_pipeline.tasks import Tables, retrain
from wmil_pipeline.terminal import outcome, summary
from wmil_pipeline.terminal.drivers import print_closing


def _plan(path: str, config: Config, days: Days | None, rescore: bool) -> tuple[list[Tables], str]:
    """Return the tasks in order, and a message about missing input, which may be empty."""
    given = config.input
    if not given.is_dated:
        if days:
            raise SettingsError(
                "Dates need {date} in `input.path` or `input.where`. Add it, or leave them out."
            )
        Ingest.of(config, UNDATED).source.check()
        return [Tables(config=path)], ""
    if days:
        asked = days.each()
        present = [day for day in asked if Ingest.of(config, day.isoformat()).source.exists()]
    else:
        asked = present = source_of(config).days()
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
        absent = describe_days(missing)
        return (
            tasks,
            f"There is no input for {absent} at {given.address}. Run again when it has come.",
        )
    return tasks, "" if tasks else f"There is no input at {given.address}. Check the path."


def _conclude(run: Run, path: str, with_input: set[str] | None) -> None:
    """Write the report, if it is wanted and out of date, and print the findings.

    `with_input` names the batches that have input, if the run has looked at all days.
    """
    config, findings = run.config, None
    snapshot = Snapshot.of(Warehouse.of(config))
    summary.print_warnings(batch.fault for batch in snapshot.damaged)
    if with_input is not None:
        kept = [b.name for b in snapshot.batches if b.is_scheduled and b.name not in with_input]
        summary.print_kept(kept)
    if config.output.report:
        if not report.is_current(snapshot, config):
            with run.shared.timed("report"), ThreadPoolExecutor(1) as meanwhile:
                meanwhile.submit(run.shared.close)  # Spark takes a second to stop
                findings = report.write(snapshot, config, path)
        print(f"The report is {snapshot.warehouse.report}")
    print_closing(digest.refresh(snapshot, findings))


def _build_each(this: Run, tasks: list[Tables]) -> tuple[bool, dict[str, WmilError]]:
    """Return whether there was anything to do, and the errors of the batches that failed."""
    worked, failures, backfill = False, {}, Backfill(this.config)
    for task in backfill.left_to_luigi(tasks):
        try:
            worked |= this.build(task)
        except (SettingsError, WarehouseBusyError):
            raise
        except WmilError as error:
            # One bad day does not stop the others, but without a model all would fail alike.
            if len(tasks) == 1 or not Registry(this.config).ledger.current:
                raise
            print(f"{task.batch} failed: {error}", file=sys.stderr)
            failures[task.batch] = error
    return worked or backfill.has_worked, failures


def _repeat_failed_training(path: str, config: Config, tasks: list[Tables]) -> bool:
    """Try a failed retraining again, unless a new day will. Return whether it was tried."""
    registry = Registry(config)
    failure = registry.failed_training
    if not (failure and tasks) or any(registry.retraining_due(task.date) for task in tasks):
        return False
    retrain(path, Segment(config, failure.through), first_day=None)
    return True


def _bring_up_to_date(this: Run, path: str, days: Days | None, rescore: bool) -> None:
    config = this.config
    tasks, missing = _plan(path, config, days, rescore)
    given = config.input
    paths = [path_on(given.address, day) for day in days.each()] if days else [given.address]
    summary.print_input_warnings(config, [*paths, given.history])
    delivery.prepare(config)
    known = outcome.known_models(config)
    retrained = _repeat_failed_training(path, config, tasks)
    worked, failures = _build_each(this, tasks)
    if tasks and not (registry := Registry(config)).failed_training and registry.overdue_training:
        retrain(path, registry.overdue_training, first_day=None)
        retrained = True
    faults = []
    try:
        worked |= delivery.deliver(config)
    except WmilError as error:  # the warehouse is whole, so the report is still made
        worked, faults = True, [f"{error} The next run delivers what the catalog lacks."]
    if done := [task.batch for task in tasks if task.batch not in failures]:
        if not (worked or retrained or failures):
            print("Everything is up to date.")
        outcome.tell_of_models(this, known)
        outcome.tell_of_batches(this, done)
        _conclude(this, path, None if days else {task.batch for task in tasks})
    if failures:
        first = next(iter(failures.values()))
        faults.append(f"These batches failed: {', '.join(failures)}. The first: {first}")
    if done and (failure := Registry(config).failed_training):
        faults.append(f"Retraining failed, so the current model scored. {failure.error}")
    if faults:
        is_damage = any(isinstance(error, FormatError) for error in failures.values())
        raise (FormatError if is_damage else WmilError)("\n".join([*faults, missing]).strip())
    if missing:
        raise InputMissingError(missing)


def run(
    path: str,
    days: Days | None = None,
    rescore: bool = False,
    verify: bool = False,
    verbose: bool = False,
) -> None:
    config = load_config(path)
    warehouse = Warehouse.of(config)
    with running(config, path, "run", verbose) as this:
        this.shared.census.start_anew((days.first, days.last) if days else None)
        if verify:
            invalidate_corrupt(warehouse, thorough=True)
        try:
            _bring_up_to_date(this, path, days, rescore)
        except FormatError:  # a stored file could not be read
            if verify or not invalidate_corrupt(warehouse, thorough=True):
                raise
            print("Some stored files are damaged, and are made again.", file=sys.stderr)
            _bring_up_to_date(this, path, days, rescore)
