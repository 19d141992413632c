"""`wmil train`: train a model now, without scoring."""

from wmil_jobs.config import load_config
from wmil_jobs.store.layout import Warehouse
from wmil_pipeline import delivery
from wmil_pipeline.runners.invocation import running
from wmil_pipeline.tasks import TrainModel
from wmil_pipeline.terminal import outcome, summary


def train(path: str, verbose: bool = False) -> None:
    config = load_config(path)
    with running(config, path, "train", verbose) as this:
        summary.print_input_warnings(config, [config.input.address, config.input.history])
        delivery.prepare(config)
        task, known = TrainModel(config=path), outcome.known_models(config)
        if not this.build(task):
            print("The data and settings are those of the latest model, so nothing was trained.")
        delivery.deliver(config)
        outcome.tell_of_models(this, known - {task.stage.key})
        print(f"\nThe model is in {Warehouse.of(config).current_model}")
