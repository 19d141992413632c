"""The findings of the latest run, kept in `_meta/drivers.json`.

So a run with nothing to do prints them without computing, and the next run knows what is new.
"""

from typing import TYPE_CHECKING, Any

from wmil.settings import ModelSpec, primary
from wmil.tables.findings import FINDINGS_VERSION, Change
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.stages.keys import digest
from wmil_jobs.store.layout import Manifest, read_manifest

if TYPE_CHECKING:
    from wmil_pipeline.findings.api import Findings

Row = dict[str, Any]

TOP = 12


def _key(snapshot: Snapshot) -> str:
    return digest(FINDINGS_VERSION, [batch.manifest for batch in snapshot.counted])


def _identity(change: Change, item: str | None = None) -> list[object]:
    has_risen = change["share_after"] > change["share_before"]
    return [change.get("item_id", item), change["topic"], has_risen]


def _known_changes(snapshot: Snapshot) -> list[list[object]]:
    """List the changes that a run had found before the tables became what they are."""
    stored = read_manifest(snapshot.warehouse.findings) or {}
    return stored.get("known" if stored.get("key") == _key(snapshot) else "found", [])


def mark_new(snapshot: Snapshot, changes: list[Change], item: str | None = None) -> None:
    known = set(map(tuple, _known_changes(snapshot)))
    for change in changes:
        change["is_new"] = tuple(_identity(change, item)) not in known


def why_no_topics(card: Manifest | None) -> str:
    own = "Topics of your own, in [topics.NAME], still work."
    if card and "topics" not in card:
        return (
            "This model is from before wmil had topics. To get some, change `train.seed` and run "
            f"`wmil train`, then `wmil run` (with --rescore for dated input). {own}"
        )
    aspects = ModelSpec.model_validate(card["settings"]).aspects if card else {}
    if aspects and aspects[primary(aspects)].label:
        return "The model has no topics: they take a rating, and it has only yes/no labels."
    return f"There was too little text to find topics, which takes some hundreds of reviews. {own}"


def findings_of(snapshot: Snapshot, findings: "Findings", top: int = TOP) -> Row:
    """Give what `wmil drivers --json` prints."""
    counts, overall = findings.views.counts, findings.overall(top)
    notes = findings.notes() if len(counts.topics) else [why_no_topics(snapshot.model_card)]
    mark_new(snapshot, overall["changes"])
    warnings = list(snapshot.counted[-1].result.topic_warnings)
    return {"aspect": counts.aspect, **overall, "notes": notes, "warnings": warnings}


def compute(snapshot: Snapshot, top: int = TOP, save: bool = False) -> Row:
    """Compute the findings. With `save`, the extract is stored too."""
    # These are slow to import, and a run with nothing to do does not need them.
    from wmil_pipeline.findings.api import Findings
    from wmil_pipeline.findings.extract.updating import extract_of

    with extract_of(snapshot, save) as extract:
        return findings_of(snapshot, Findings(extract), top)


def refresh(snapshot: Snapshot, computed: Row | None = None) -> Row:
    """Return the findings of these tables, and store them. The caller holds the warehouse's lock.

    They are computed only if the stored ones are out of date and none are given.
    """
    earlier = read_manifest(snapshot.warehouse.findings) or {}
    is_current = earlier.get("key") == _key(snapshot)
    findings = earlier["findings"] if is_current else computed or compute(snapshot, save=True)
    stored = {
        "key": _key(snapshot),
        "known": _known_changes(snapshot),
        "found": list(map(_identity, findings["changes"])),
        "findings": findings,
    }
    if stored != earlier:
        snapshot.warehouse.findings.write_json(stored)
    return findings
