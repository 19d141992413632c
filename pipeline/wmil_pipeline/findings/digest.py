"""The findings of the latest run, kept in `_meta/drivers.json`.

So a run with nothing to do prints them without computing.
"""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from wmil.settings import ModelSpec, primary
from wmil.tables.findings import FINDINGS_VERSION
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.stages.keys import digest
from wmil_jobs.store.layout import Manifest, read_manifest
from wmil_pipeline.findings import alerts

if TYPE_CHECKING:
    from wmil_pipeline.findings.api import Findings

Row = dict[str, Any]

TOP = 12


def _key(snapshot: Snapshot) -> str:
    return digest(FINDINGS_VERSION, alerts.tables_key(snapshot), snapshot.model_card)


def as_plain(findings: object) -> Any:
    """Turn dates into text, as JSON has them."""
    return json.loads(json.dumps(findings, default=lambda date: date.isoformat()))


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
    if overall["copies"]:
        notes.append(
            f"Copies of an earlier review's text: {overall['copies']:,}. A text counts once, and "
            "once for each item that it is under. The view `copies` lists them."
        )
    alerts.mark_new(snapshot, findings, overall["changes"])
    warnings = list(snapshot.counted[-1].result.topic_warnings)
    return dict(
        as_plain({"aspect": counts.aspect, **overall, "notes": notes, "warnings": warnings})
    )


def refresh(snapshot: Snapshot, then: Callable[["Findings"], object] | None = None) -> Row:
    """Raise the alerts of these tables, and store their findings. The caller holds the lock.

    Nothing is computed if both are up to date, unless there is work to do `then` with the findings.
    """
    stored = read_manifest(snapshot.warehouse.findings) or {}
    if not then and stored.get("key") == _key(snapshot) and alerts.is_current(snapshot):
        return dict(stored["findings"])
    # These are slow to import, and a run with nothing to do does not need them.
    from wmil_pipeline.findings.api import Findings
    from wmil_pipeline.findings.extract.updating import extract_of

    with extract_of(snapshot, save=True) as extract:
        alerts.raise_alerts(snapshot, findings := Findings(extract))
        if then:
            then(findings)
        told = findings_of(snapshot, findings)
    told["alerts"] = as_plain(alerts.latest(snapshot.warehouse))
    snapshot.warehouse.findings.write_json({"key": _key(snapshot), "findings": told})
    return told
