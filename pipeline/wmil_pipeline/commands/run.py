"""`wmil run`: bring the model, the tables and the report up to date."""

import sys
from functools import partial

from wmil.errors import FormatError, InputMissingError, SettingsError, WmilError
from wmil_jobs.config import Config, load_config
from wmil_jobs.observe import Defects, Goal, Observer
from wmil_jobs.plan import plan
from wmil_jobs.registry.corpus import require_same_corpus
from wmil_jobs.registry.models import Registry
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.sources import source_of
from wmil_jobs.sources.files import path_on
from wmil_jobs.stages import Ingest
from wmil_jobs.stages.ingest import HISTORY, UNDATED
from wmil_jobs.store.integrity import invalidate_corrupt
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.ownership import require_usable
from wmil_pipeline import report
from wmil_pipeline.days import Days, describe_days
from wmil_pipeline.findings import digest
from wmil_pipeline.runners.context import read_only
from wmil_pipeline.runners.invocation import Run, running
from wmil_pipeline.terminal import outcome, summary
from wmil_pipeline.terminal.drivers import print_closing


def _goal(config: Config, days: Days | None, rescore: bool) -> tuple[Goal, str]:
    """Return the goal, and a message about missing input, which may be empty."""
    given = config.input
    if not given.is_dated:
        if days:
            raise SettingsError(
                "Dates need {date} in `input.path` or `input.where`. Add it, or leave them out."
            )
        Ingest.of(config, UNDATED).source.check()
        return Goal(config, (UNDATED,)), ""
    if days:
        asked = days.each()
        present = [day for day in asked if Ingest.of(config, day.isoformat()).source.exists()]
    else:
        asked = present = source_of(config).days()
    batches = [day.isoformat() for day in present]
    if given.history:
        history = Ingest.of(config, HISTORY)
        if not Warehouse.of(config).manifest(HISTORY):
            history.source.check()
        batches[:0] = [HISTORY] * history.source.exists()
    rescored = frozenset(batches if rescore else ()) - ({HISTORY} if days else set())
    through = max(present, default=days.last if days else None)
    goal = Goal(config, tuple(batches), rescored, through, catches_up=True)
    if absent := describe_days(sorted(set(asked) - set(present))):
        return (
            goal,
            f"There is no input for {absent} at {given.address}. Run again when it has come.",
        )
    return goal, "" if batches else f"There is no input at {given.address}. Check the path."


def _conclude(run: Run, path: str, with_input: set[str] | None) -> None:
    """Write the report, if it is wanted and out of date, and print the findings.

    `with_input` names the batches that have input, if the run has looked at all days.
    """
    config = run.config
    run.shared.close()  # the executors would only hold their memory, or a cluster's
    snapshot = Snapshot.of(Warehouse.of(config))
    summary.print_warnings(batch.fault for batch in snapshot.damaged)
    if with_input is not None:
        kept = [b.name for b in snapshot.batches if b.is_scheduled and b.name not in with_input]
        summary.print_kept(kept)
    if config.output.report and not report.is_current(snapshot, config):
        with run.shared.timed("report"):
            findings = digest.refresh(snapshot, partial(report.write, snapshot, config, path))
    else:
        findings = digest.refresh(snapshot)
    if config.output.report:
        print(f"The report is {snapshot.warehouse.report}")
    print_closing(findings)


def _bring_up_to_date(this: Run, path: str, days: Days | None, rescore: bool) -> None:
    config, given = this.config, this.config.input
    goal, missing = _goal(config, days, rescore)
    paths = [path_on(given.address, day) for day in days.each()] if days else [given.address]
    summary.print_input_warnings(config, [*paths, given.history])
    known, result, faults = outcome.known_models(config), this.reach(goal), list[str]()
    if len(goal.batches) == len(result.failures) == 1:
        result.raise_first()
    for batch, error in result.failures.items():
        print(f"{batch} failed: {error}", file=sys.stderr)
    if done := [batch for batch in goal.batches if batch not in result.failures]:
        if not result.has_worked:
            print("Everything is up to date.")
        outcome.tell_of_models(this, known)
        outcome.tell_of_batches(this, done)
        _conclude(this, path, None if days else {*goal.batches})
    if result.failed_delivery:
        faults.append(f"{result.failed_delivery} The next run delivers what the catalog lacks.")
    if failures := result.failures:
        first = next(iter(failures.values()))
        faults.append(f"These batches failed: {', '.join(failures)}. The first: {first}")
    if done and (failure := Registry(config).failed_training):
        faults.append(f"Retraining failed, so the current model scored. {failure.error}")
    if faults:
        is_damage = any(isinstance(error, FormatError) for error in failures.values())
        raise (FormatError if is_damage else WmilError)("\n".join([*faults, missing]).strip())
    if missing:
        raise InputMissingError(missing)


def print_dry_run(path: str, days: Days | None, rescore: bool, verify: bool) -> None:
    """Print what `run` would do, without taking the lock or changing anything."""
    config = load_config(path)
    (warehouse := Warehouse.of(config)).check_format()
    with read_only() as context:
        context.tables.start_anew((days.first, days.last) if days else None)
        require_usable(warehouse)
        require_same_corpus(config, path)
        goal, missing = _goal(config, days, rescore)
        steps = plan(Observer(goal, Defects.find(warehouse, verify)).observe())
    summary.print_plan(steps)
    has_report = config.output.report and goal.batches
    if has_report and (steps or not report.is_current(Snapshot.of(warehouse), config)):
        print("The report would be written anew.")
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
        this.shared.tables.start_anew((days.first, days.last) if days else None)
        if verify:
            invalidate_corrupt(warehouse, thorough=True)
        try:
            _bring_up_to_date(this, path, days, rescore)
        except FormatError:  # a stored file could not be read
            if verify or not invalidate_corrupt(warehouse, thorough=True):
                raise
            print("Some stored files are damaged, and are made again.", file=sys.stderr)
            _bring_up_to_date(this, path, days, rescore)
