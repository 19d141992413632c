"""Keep `output.catalog` up to date with the warehouse. The caller holds the warehouse's lock."""

from wmil_jobs.config import Config
from wmil_jobs.stages.catalog import Deliver
from wmil_jobs.warehouse import catalog
from wmil_jobs.warehouse.layout import Warehouse
from wmil_jobs.warehouse.ownership import remove
from wmil_jobs.warehouse.snapshot import Snapshot
from wmil_pipeline.runners import context
from wmil_pipeline.runners.invocation import explained


def _run(stage: Deliver) -> None:
    try:
        context.current().run(stage)
    except Exception as error:
        raise explained(error, stage.config, context.current().log) from error


def prepare(config: Config) -> None:
    """Try a catalog that is new to this warehouse, so that a mistake shows before training."""
    if config.output.catalog and not catalog.Delivered.read(config).stamps:
        _run(Deliver(config, only_prepares=True))


def _write_findings(snapshot: Snapshot) -> None:
    """Compute the views that the catalog gets as tables, and leave them for the job."""
    wanted = catalog.deliveries(snapshot)
    files = {
        name: file
        for name in catalog.FINDINGS
        for each in wanted[name].values()
        for file in each.files
    }
    if all(file.exists() for file in files.values()):
        return
    # These are slow to import, and a run with nothing to do does not need them.
    import pyarrow.parquet as pq

    from wmil_pipeline.drivers.counts import Counts
    from wmil_pipeline.drivers.views import Views
    from wmil_pipeline.extract.updating import extract_of

    remove(snapshot.warehouse, catalog.findings_folder(snapshot.warehouse))
    with extract_of(snapshot, save=True) as extract:
        views = Views(Counts(extract))
        for name, file in files.items():
            with file.create() as stream:
                pq.write_table(getattr(views, name), stream)


def deliver(config: Config) -> bool:
    """Copy whatever the catalog lacks, and tell whether there was anything."""
    if not catalog.is_behind(config):
        return False
    _write_findings(Snapshot.of(Warehouse.of(config)))
    _run(Deliver(config))
    return True
