"""`wmil report`: one HTML file about the whole warehouse."""

from wmil_jobs.stages.keys import digest
from wmil_jobs.warehouse.layout import Warehouse, read_manifest
from wmil_jobs.warehouse.snapshot import Snapshot


def _stamp(snapshot: Snapshot, size: int | None) -> dict[str, object]:
    """Describe a report by what it is made from, and by its size."""
    manifests = [batch.manifest for batch in snapshot.batches]
    return {"key": digest(manifests, snapshot.model_card), "size": size}


def is_current(warehouse: Warehouse) -> bool:
    """Tell whether the stored report was made from the tables and the model as they are now."""
    stamp = _stamp(Snapshot.of(warehouse), warehouse.report.info().size)
    return read_manifest(warehouse.meta / "report.json") == stamp


def write(warehouse: Warehouse) -> None:
    """Write the report, and note what it was made from."""
    from wmil_pipeline.report.page import render  # an idle run does not need DuckDB

    snapshot = Snapshot.of(warehouse)
    page = render(snapshot)
    warehouse.report.write_bytes(page)
    (warehouse.meta / "report.json").write_json(_stamp(snapshot, len(page)))
