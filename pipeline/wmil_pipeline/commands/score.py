"""`wmil score`: score other reviews with the current model, as a batch of their own."""

import re

from wmil.errors import SettingsError
from wmil_jobs.config import load_config
from wmil_jobs.sources.file_source import FileSource
from wmil_jobs.warehouse.registry.serving import is_scheduled
from wmil_pipeline import catalog
from wmil_pipeline.runners.invocation import running
from wmil_pipeline.tasks import ScoreFile
from wmil_pipeline.terminal import outcome, summary


def score(path: str, source: str, batch: str, output: str | None, verbose: bool = False) -> None:
    task = ScoreFile(config=path, path=source, batch=batch, output_path=output)
    config = task.settings
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,99}", batch, re.ASCII):
        raise SettingsError(
            "A batch name starts with a letter or digit, and may also hold '.', '-' and '_'."
        )
    if is_scheduled(config, batch) and config.output.path == load_config(path).output.path:
        raise SettingsError(f"`wmil run` writes the batch '{batch}'. Choose another name.")
    is_files = isinstance(task.stage.ingest.source, FileSource)
    if is_files:  # before a warehouse is made for them
        task.stage.ingest.source.check()
    with running(config, "score", verbose) as this:
        if not is_files:  # this needs Spark, and so the run's log
            task.stage.ingest.source.check()
        summary.print_input_warnings(config, [task.stage.ingest.path])
        catalog.prepare(config)
        if not any([this.build(task), catalog.deliver(config)]):
            print("Everything is up to date.")
        outcome.tell_of_batches(this, [batch], with_errors=True)
