"""`wmil report`: write the report from the tables as they are."""

import hashlib
import re

from wmil_jobs.config import load_config
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.store.layout import Warehouse
from wmil_pipeline import report
from wmil_pipeline.commands.destination import destination


def _file_name(item: str) -> str:
    """Name an item's report after it. The hash tells apart items that differ only in marks."""
    words = "-".join(re.findall(r"[^\W_]+", item.lower()))[:40]
    return f"{words or 'item'}-{hashlib.sha256(item.encode()).hexdigest()[:6]}.html"


def write_report(path: str, item: str | None = None, output: str | None = None) -> None:
    config = load_config(path)
    snapshot = Snapshot.of(warehouse := Warehouse.of(config))
    if item is None and output is None:
        report.write(snapshot, config, path)
        file = warehouse.report
    else:
        file = destination(output or _file_name(str(item)), config, path)
        page, _ = report.render(snapshot, config, path, item)
        file.write_bytes(page)
    print(f"The report is {file}")
