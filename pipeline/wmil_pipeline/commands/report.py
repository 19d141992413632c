"""`wmil report`: write the report from the tables as they are."""

import hashlib
import re

from wmil_jobs.config import load_config
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.store.layout import Warehouse
from wmil_pipeline import report
from wmil_pipeline.commands.destination import destination
from wmil_pipeline.findings.api import Findings
from wmil_pipeline.findings.extract.tables import Slice
from wmil_pipeline.findings.extract.updating import extract_of


def _file_name(subject: str) -> str:
    """Name a report after its item or slice. The hash tells apart those that differ in marks."""
    words = "-".join(re.findall(r"[^\W_]+", subject.lower()))[:40]
    return f"{words or 'item'}-{hashlib.sha256(subject.encode()).hexdigest()[:6]}.html"


def write_report(path: str, item: str | None, output: str | None, part: Slice) -> None:
    config = load_config(path)
    snapshot = Snapshot.of(warehouse := Warehouse.of(config))
    is_own = item is None and output is None and not part
    subject = " ".join(filter(None, [item, str(part)]))
    file = warehouse.report if is_own else destination(output or _file_name(subject), config, path)
    with extract_of(snapshot, save=item is None, part=part) as extract:
        if is_own:
            report.write(snapshot, config, path, Findings(extract))
        else:
            file.write_bytes(report.render(snapshot, config, path, Findings(extract), item))
    print(f"The report is {file}")
