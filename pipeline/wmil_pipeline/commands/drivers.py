"""`wmil drivers`: the costliest complaints and the changes, as text or JSON."""

import json

from wmil.errors import SettingsError
from wmil_jobs.config import load_config
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.store.layout import Warehouse
from wmil_pipeline.findings import digest
from wmil_pipeline.findings.api import Findings, Row, Slice
from wmil_pipeline.findings.extract.updating import extract_of
from wmil_pipeline.terminal import drivers as terminal
from wmil_pipeline.terminal.printing import printable


def _of_groups(snapshot: Snapshot, part: Slice, top: int) -> Row:
    with extract_of(snapshot) as extract:
        findings = Findings(extract, part)
        counts = findings.views.counts
        if not len(counts.topics):
            return {"groups": [], "notes": [digest.why_no_topics(snapshot.model_card)]}
        groups, notes, values = findings.groups(top), findings.notes(), len(counts.groups) - 1
    if part.values is None and len(groups) < values:
        notes.append(f"These are the {len(groups)} largest of {values:,} values.")
    for group in groups if part.by == "item_id" else ():
        digest.mark_new(snapshot, group["changes"], group["value"])
    return {"aspect": counts.aspect, "by": part.by, "groups": groups, "notes": notes}


def print_drivers(path: str, item: str | None, by: str | None, top: int, as_json: bool) -> None:
    if item is not None and by:
        raise SettingsError("Give either --item or --by.")
    snapshot = Snapshot.of(Warehouse.of(load_config(path)))
    if item is None and not by:
        findings = digest.compute(snapshot, top)
    else:
        findings = _of_groups(snapshot, Slice(by) if by else Slice(values=(str(item),)), top)
    if as_json:
        print(json.dumps(findings, indent=2))
    else:
        groups = findings.get("groups", [findings] if findings.get("reviews") else [])
        for group in groups:
            where = f"{findings['by']} = {printable(group['value'])}. " if "value" in group else ""
            terminal.print_complaints(where + terminal.overall_title(group), group["complaints"])
            terminal.print_requests(group.get("requests", []))
            if group["changes"]:
                terminal.print_changes("Changes", group["changes"], top)
        if groups:
            print(f"\n{terminal.CAUTION}")
        terminal.print_notes(findings)
