"""`wmil report`: one HTML file about the whole warehouse, or about one item.

The modules here gather the figures and quotes as JSON. The scripts in `web/` draw them.
"""

from typing import TYPE_CHECKING

from wmil.errors import InputMissingError, SettingsError
from wmil.tables.findings import FINDINGS_VERSION
from wmil_jobs.config import Config
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.stages.keys import digest
from wmil_jobs.store.layout import read_manifest

if TYPE_CHECKING:
    from wmil_pipeline.findings.api import Findings

VERSION = 5  # of the page; a run replaces a report of another version


def _stamp(snapshot: Snapshot, config: Config, size: int | None) -> dict[str, object]:
    """Describe a report by what it is made from, and by its size."""
    manifests = [batch.manifest for batch in snapshot.counted]
    key = digest(VERSION, FINDINGS_VERSION, manifests, snapshot.model_card, config.input.item_name)
    return {"key": key, "size": size}


def is_current(snapshot: Snapshot, config: Config) -> bool:
    """Tell whether the stored report was made from the tables and the model as they are now."""
    warehouse = snapshot.warehouse
    stamp = _stamp(snapshot, config, warehouse.report.info().size)
    return read_manifest(warehouse.report_stamp) == stamp


def render(
    snapshot: Snapshot,
    config: Config,
    config_file: str,
    findings: "Findings",
    item: str | None = None,
) -> bytes:
    """Return the page in UTF-8. `item` is an item's id or name."""
    from wmil_pipeline.report.page import Page  # slow to import, and not needed by an idle run

    if not (card := snapshot.model_card):
        raise InputMissingError(f"{snapshot.warehouse.root} has no model. Run `wmil run` first.")
    return Page(findings, snapshot, card, config, config_file, item).html()


def write(snapshot: Snapshot, config: Config, config_file: str, findings: "Findings") -> None:
    """Write the report, and note what it was made from."""
    warehouse = snapshot.warehouse
    if not warehouse.report_stamp.exists():
        if warehouse.report.exists():
            raise SettingsError(
                f"wmil did not write {warehouse.report}, and leaves it alone. Move it elsewhere, "
                "or set `output.report = false`."
            )
        warehouse.report_stamp.write_json({})  # first, so that a kill leaves no page without one
    page = render(snapshot, config, config_file, findings)
    warehouse.report.write_bytes(page)
    warehouse.report_stamp.write_json(_stamp(snapshot, config, len(page)))
