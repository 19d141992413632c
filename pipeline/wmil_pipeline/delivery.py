"""Prepare the findings that `output.catalog` gets beside the tables."""

from wmil_jobs.registry import deliveries
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.store.ownership import remove


def write_findings(snapshot: Snapshot) -> None:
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
    from wmil_jobs.store.parquet_files import write_parquet
    from wmil_pipeline.findings.api import Findings
    from wmil_pipeline.findings.extract.updating import extract_of

    remove(snapshot.warehouse, deliveries.findings_folder(snapshot.warehouse))
    with extract_of(snapshot, save=True) as extract:
        views = Findings(extract).views
        for name, file in files.items():
            write_parquet(file, getattr(views, name))
