"""`wmil train`: train a model now, without scoring."""

from wmil_jobs.config import load_config
from wmil_jobs.registry.models import Registry
from wmil_jobs.store.layout import Warehouse
from wmil_pipeline.runners.invocation import running
from wmil_pipeline.tasks import TrainModel
from wmil_pipeline.terminal import outcome, summary


def train(path: str, verbose: bool = False) -> None:
    config = load_config(path)
    with running(config, path, "train", verbose) as this:
        summary.print_input_warnings(config, [config.input.address, config.input.history])
        goal, known = TrainModel(config=path).goal, outcome.known_models(config)
        (result := this.reach(goal)).raise_first()
        if not result.has_worked:
            print("The data and settings are those of the latest model, so nothing was trained.")
        outcome.tell_of_models(this, known - {Registry(config).ledger.entries[-1].model_id})
        print(f"\nThe model is in {Warehouse.of(config).current_model}")
