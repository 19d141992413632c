"""Tell what a run has made: on the terminal, and in the run's record."""

from wmil_jobs.config import Config
from wmil_jobs.registry.health import model_warnings
from wmil_jobs.registry.models import Registry
from wmil_jobs.stages.score import ScoreResult
from wmil_jobs.store.layout import Warehouse
from wmil_pipeline.runners.invocation import Run
from wmil_pipeline.terminal import summary


def known_models(config: Config) -> set[str]:
    return {entry.model_id for entry in Registry(config).ledger.entries}


def tell_of_models(run: Run, known_before: set[str]) -> None:
    """Describe the current model, and record the models that the run has added."""
    registry = Registry(run.config)
    new = [entry for entry in registry.ledger.entries if entry.model_id not in known_before]
    run.facts["models"] = [entry.model_dump(mode="json") for entry in new]
    summary.print_model(registry.warehouse.current_model)
    if new and run.config.schedule.pin_model:
        verdict = (
            "will serve once `schedule.pin_model` is removed"
            if new[-1].promoted
            else f"was not promoted: {new[-1].note}"
        )
        print(f"\nThe new model {new[-1].model_id} {verdict}.")
    summary.print_warnings(model_warnings(registry))


def tell_of_batches(run: Run, batches: list[str], with_errors: bool = False) -> None:
    """Print and record the counts of these published batches."""
    manifests = Warehouse.of(run.config).manifests()
    results = {batch: ScoreResult.published_in(manifests[batch]) for batch in batches}
    run.facts["batches"] = {
        batch: {"model_id": manifests[batch]["model_id"], **result.model_dump()}
        for batch, result in results.items()
    }
    summary.print_batches(run.config, results, with_errors)
