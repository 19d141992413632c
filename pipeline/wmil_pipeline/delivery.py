"""Prepare the findings that `output.catalog` gets beside the tables."""

from typing import TYPE_CHECKING

from wmil_jobs.registry import deliveries
from wmil_jobs.registry.alert_log import TABLE, AlertLog
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.store.ownership import remove
from wmil_pipeline.findings import digest

if TYPE_CHECKING:
    from wmil_pipeline.findings.api import Findings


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
    from wmil_jobs.store.parquet_files import write_parquet  # slow, and not needed by an idle run

    def write(findings: "Findings") -> None:
        log = AlertLog(snapshot.warehouse)
        for name, file in files.items():
            write_parquet(file, log.table() if name == TABLE else getattr(findings.views, name))

    remove(snapshot.warehouse, deliveries.findings_folder(snapshot.warehouse))
    digest.refresh(snapshot, write)
