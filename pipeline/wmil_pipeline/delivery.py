"""Keep `output.catalog` up to date with the warehouse. The caller holds the warehouse's lock."""

from wmil_jobs.config import Config
from wmil_jobs.registry import deliveries
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.stages.deliver import Deliver
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.ownership import remove
from wmil_pipeline.runners import context
from wmil_pipeline.runners.invocation import explained


def _run(stage: Deliver) -> None:
    try:
        context.current().run(stage)
    except Exception as error:
        raise explained(error, stage.config, context.current().log) from error


def prepare(config: Config) -> None:
    """Try a catalog that is new to this warehouse, so that a mistake shows before training."""
    if config.output.catalog and not deliveries.Delivered.read(config).stamps:
        _run(Deliver(config, only_prepares=True))


def _write_findings(snapshot: Snapshot) -> None:
    """Compute the views that the catalog gets as tables, and leave them for the job."""
    wanted = deliveries.deliveries(snapshot)
    files = {
        name: file
        for name in deliveries.FINDINGS
        for each in wanted[name].values()
        for file in each.files
    }
    if all(file.exists() for file in files.values()):
        return
    # These are slow to import, and a run with nothing to do does not need them.
    import pyarrow.parquet as pq

    from wmil_pipeline.findings.counts import Counts
    from wmil_pipeline.findings.extract.updating import extract_of
    from wmil_pipeline.findings.views import Views

    remove(snapshot.warehouse, deliveries.findings_folder(snapshot.warehouse))
    with extract_of(snapshot, save=True) as extract:
        views = Views(Counts(extract))
        for name, file in files.items():
            with file.create() as stream:
                pq.write_table(getattr(views, name), stream)


def deliver(config: Config) -> bool:
    """Copy whatever the catalog lacks, and tell whether there was anything."""
    if not deliveries.is_behind(config):
        return False
    _write_findings(Snapshot.of(Warehouse.of(config)))
    _run(Deliver(config))
    return True
