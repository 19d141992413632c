"""`wmil score`: score other reviews with the current model, as a batch of their own."""

from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.sources import source_of
from wmil_jobs.sources.file_source import FileSource
from wmil_jobs.store.layout import Warehouse
from wmil_pipeline.runners.invocation import running
from wmil_pipeline.tasks import ScoreFile
from wmil_pipeline.terminal import outcome, summary


def score(
    path: str, source: str, batch: str, output: str | None, in_findings: bool, verbose: bool
) -> None:
    goal = ScoreFile(
        config=path, path=source, batch=batch, output_path=output, in_findings=in_findings
    ).goal
    config, reviews = goal.config, source_of(goal.config, goal.other_input)
    if isinstance(reviews, FileSource):  # before a warehouse is made for them
        reviews.check()
    with running(config, None if output else path, "score", verbose) as this:
        reviews.check()  # a table needs Spark, and so the run's log
        summary.print_input_warnings(config, [goal.other_input])
        (result := this.reach(goal)).raise_first()
        if not result.has_worked:
            print("Everything is up to date.")
        outcome.tell_of_batches(this, [batch], with_errors=True)
        if batch not in {counted.name for counted in Snapshot.of(Warehouse.of(config)).counted}:
            print("It stays out of the findings and the report; `--in-findings` counts it there.")
