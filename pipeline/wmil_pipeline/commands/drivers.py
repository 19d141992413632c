"""`wmil drivers`: the costliest complaints and the changes, as text or JSON."""

import json

from wmil.errors import SettingsError
from wmil_jobs.config import load_config
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.store.layout import Warehouse
from wmil_pipeline.findings import alerts, digest
from wmil_pipeline.findings.api import Findings, Grouping, Row
from wmil_pipeline.findings.extract.tables import Slice
from wmil_pipeline.findings.extract.updating import extract_of
from wmil_pipeline.terminal import drivers as terminal
from wmil_pipeline.terminal.printing import printable


def _of_groups(snapshot: Snapshot, findings: Findings, top: int) -> Row:
    counts, grouping = findings.views.counts, findings.grouping
    if not len(counts.topics):
        return {"groups": [], "notes": [digest.why_no_topics(snapshot.model_card)]}
    groups, notes, values = findings.groups(top), findings.notes(), len(counts.groups) - 1
    if grouping.values is None and len(groups) < values:
        notes.append(f"These are the {len(groups)} largest of {values:,} values.")
    for group in groups if grouping.by == "item_id" else ():
        alerts.mark_new(snapshot, findings, group["changes"], group["value"])
    return {
        "aspect": counts.aspect,
        "by": grouping.by,
        "groups": digest.as_plain(groups),
        "notes": notes,
    }


def print_drivers(
    path: str, item: str | None, by: str | None, part: Slice, top: int, as_json: bool
) -> None:
    if item is not None and by:
        raise SettingsError("Give either --item or --by.")
    snapshot = Snapshot.of(Warehouse.of(load_config(path)))
    with extract_of(snapshot, part=part) as extract:
        if item is None and not by:
            told = digest.findings_of(snapshot, Findings(extract), top)
        else:
            grouping = Grouping(by) if by else Grouping(values=(str(item),))
            told = _of_groups(snapshot, Findings(extract, grouping), top)
        has_topics = len(extract.db.table("topics"))
    if as_json:
        return print(json.dumps(told, indent=2))
    for group in told.get("groups", ()):
        terminal.print_group(group, told["by"], top)
    if has_topics and "groups" not in told:
        terminal.print_overall(told, top, printable(str(part)))
    if has_topics:
        terminal.print_caution([*told.get("complaints", ()), *told.get("watched", ())])
    return terminal.print_notes(told)
