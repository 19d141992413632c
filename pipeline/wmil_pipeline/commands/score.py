"""`wmil score`: score other reviews with the current model, as a batch of their own."""

from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.sources.file_source import FileSource
from wmil_jobs.store.layout import Warehouse
from wmil_pipeline import delivery
from wmil_pipeline.runners.invocation import running
from wmil_pipeline.tasks import ScoreFile
from wmil_pipeline.terminal import outcome, summary


def score(
    path: str, source: str, batch: str, output: str | None, in_findings: bool, verbose: bool
) -> None:
    task = ScoreFile(
        config=path, path=source, batch=batch, output_path=output, in_findings=in_findings
    )
    config = task.settings
    task.check_batch()
    is_files = isinstance(task.stage.ingest.source, FileSource)
    if is_files:  # before a warehouse is made for them
        task.stage.ingest.source.check()
    with running(config, None if output else path, "score", verbose) as this:
        if not is_files:  # this needs Spark, and so the run's log
            task.stage.ingest.source.check()
        summary.print_input_warnings(config, [task.stage.ingest.path])
        delivery.prepare(config)
        if not any([this.build(task), delivery.deliver(config)]):
            print("Everything is up to date.")
        outcome.tell_of_batches(this, [batch], with_errors=True)
        if batch not in {counted.name for counted in Snapshot.of(Warehouse.of(config)).counted}:
            print("It stays out of the findings and the report; `--in-findings` counts it there.")
