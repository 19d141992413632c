"""`wmil drivers`: the costliest complaints and the changes, as text or JSON."""

import json

from wmil.errors import SettingsError
from wmil.settings import suggestion
from wmil_jobs.config import load_config
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.store.layout import Warehouse
from wmil_pipeline.findings import digest
from wmil_pipeline.findings.api import Findings, Row
from wmil_pipeline.findings.counts import Counts
from wmil_pipeline.findings.extract.updating import extract_of
from wmil_pipeline.findings.views import Views
from wmil_pipeline.terminal import drivers as terminal
from wmil_pipeline.terminal.printing import printable

MAX_VALUES = 200


def _of_groups(snapshot: Snapshot, column: str, only: str | None, top: int) -> Row:
    """Give the findings for each value of a column of `reviews`, or for one value only."""
    with extract_of(snapshot) as extract:
        known = ["item_id", *extract.kept_columns]
        if column not in known:
            raise SettingsError(
                f"The reviews have no column '{column}'. List it in `input.keep` and run again, "
                f"or {suggestion(column, known)}"
            )
        views = Views(Counts(extract, column))
        findings, counts = Findings(views), views.counts
        if not len(counts.topics):
            return {"groups": [], "notes": [digest.why_no_topics(snapshot.model_card)]}
        largest_first = (-counts.by_group.reviews.sum(axis=1)[1:]).argsort(kind="stable")
        values, notes = counts.groups[1:].take(largest_first).to_pylist(), findings.notes()
        if only is not None:
            if only not in values:
                raise SettingsError(f"No review has the item '{only}'. Check its `item_id`.")
            values = [only]
        if len(values) > MAX_VALUES:
            notes.append(f"These are the {MAX_VALUES} largest of {len(values):,} values.")
        groups = findings.of_groups(values[:MAX_VALUES], top)
    for group in groups:
        if column == "item_id":
            digest.mark_new(snapshot, group["changes"])
        for row in [*group["complaints"], *group["changes"]]:
            del row["item_id"]
    return {"aspect": counts.aspect, "by": column, "groups": groups, "notes": notes}


def _print_text(findings: Row, top: int) -> None:
    groups = findings.get("groups", [findings] if findings.get("reviews") else [])
    for group in groups:
        where = f"{findings['by']} = {printable(group['value'])}. " if "value" in group else ""
        terminal.print_complaints(where + terminal.overall_title(group), group["complaints"])
        if group["changes"]:
            terminal.print_changes("Changes", group["changes"], top)
    if groups:
        print(f"\n{terminal.CAUTION}")
    terminal.print_notes(findings)


def print_drivers(path: str, item: str | None, by: str | None, top: int, as_json: bool) -> None:
    if item is not None and by:
        raise SettingsError("Give either --item or --by.")
    snapshot = Snapshot.of(Warehouse.of(load_config(path)))
    if item is None and not by:
        findings = digest.compute(snapshot, top)
    else:
        findings = _of_groups(snapshot, by or "item_id", item, top)
    if as_json:
        print(json.dumps(findings, indent=2))
    else:
        _print_text(findings, top)
