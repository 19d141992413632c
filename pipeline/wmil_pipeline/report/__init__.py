"""`wmil report`: one HTML file about the whole warehouse."""

from wmil_jobs.stages.keys import digest
from wmil_jobs.warehouse.layout import Warehouse, read_manifest


def _stamp(warehouse: Warehouse) -> dict[str, object]:
    """What a report is made from, and its size."""
    manifests = [warehouse.manifest(batch) for batch in warehouse.batches()]
    card = read_manifest(warehouse.current_model / "model.json")
    return {"key": digest(manifests, card), "size": warehouse.report.info().size}


def is_current(warehouse: Warehouse) -> bool:
    return read_manifest(warehouse.meta / "report.json") == _stamp(warehouse)


def write(warehouse: Warehouse) -> None:
    from wmil_pipeline.report.page import render  # an idle run does not need DuckDB

    stamp, page = _stamp(warehouse), render(warehouse)
    warehouse.report.write_bytes(page)
    (warehouse.meta / "report.json").write_json(stamp | {"size": len(page)})
