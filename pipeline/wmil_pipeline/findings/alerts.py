"""Raise alerts on the newest days, and add them to the log."""

import datetime as dt
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, cast

from pydantic import BaseModel

from wmil.tables.findings import Alert
from wmil_jobs.registry.alert_log import FORMAT_VERSION, AlertLog
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.stages.keys import digest
from wmil_jobs.store.layout import Warehouse, read_manifest

if TYPE_CHECKING:
    from wmil.features.encoder import SentenceEncoder
    from wmil_pipeline.findings.api import Findings

Row = dict[str, Any]

# How long ago a change may have begun and still be news: at a look that follows the one before
# within `USUAL_GAP` days, and at a first look, a backfill or a long catch-up.
NEWS_DAYS, FIRST_NEWS_DAYS, USUAL_GAP = 91, 14, 31


class Known(BaseModel):
    """A level that a look has found, whether or not it was news. A new matter has no topic."""

    item_id: str | None
    topic: str | None
    since: dt.date
    until: dt.date


class Look(BaseModel):
    """`_meta/alerts.json`: the latest look at the tables."""

    format_version: int = FORMAT_VERSION
    key: str = ""  # of the tables
    newest: dt.date | None = None
    raised: list[tuple[str | None, str | None, str]] = []  # each alert's item, topic and kind
    known: list[Known] = []

    @classmethod
    def read(cls, warehouse: Warehouse) -> Self:
        return cls.model_validate(read_manifest(warehouse.alerts) or {})


def tables_key(snapshot: Snapshot) -> str:
    return digest([batch.manifest for batch in snapshot.counted])


def _signals(findings: "Findings", known: list[Known]) -> list[Row]:
    # These are slow to import, and a run with nothing to do does not need them.
    from wmil.inference.alerts import Level, signals
    from wmil_pipeline.findings.counts import date_of, day_number

    counts = findings.views.counts
    topics = counts.topics.select(["topic", "name", "kind"]).to_pylist()
    topic_at = {row["topic"]: at for at, row in enumerate(topics)}
    group_at = {value: at for at, value in enumerate(counts.large_groups)}
    levels = {
        (group_at[own.item_id], topic_at[own.topic]): Level(
            day_number(own.since), day_number(own.until)
        )
        for own in known
        if own.item_id in group_at and own.topic in topic_at
    }
    watched = {topic_at[key] for key in findings.watched if key in topic_at}
    return [
        topics[signal.topic]
        | {name: getattr(signal, name) for name in signal._fields if "reviews" in name}
        | {"kind": "rise" if signal.has_risen else "fall", "since": date_of(signal.since)}
        | {"item_id": counts.large_groups[signal.group]}
        for signal in signals(counts.tally, levels, watched)
    ]


def look_at(
    findings: "Findings",
    last: Look,
    logged: list[Alert],
    load_encoder: Callable[[], "SentenceEncoder | None"] = lambda: None,
) -> tuple[Look, list[Alert]]:
    """Return the look that follows the `last` one, and its alerts. Nothing is stored."""
    from wmil_pipeline.findings.counts import date_of, day_number
    from wmil_pipeline.findings.emerging import emerging

    counts = findings.views.counts
    if not (len(counts.topics) and len(counts.tally.days[0])):
        return Look(known=last.known), []
    # The log has what a run that was killed did not get to note.
    known = sorted([*last.known, *map(Known.model_validate, logged)], key=lambda own: own.until)
    newest, found = date_of(counts.tally.days[0][-1]), _signals(findings, known)
    matters = [(day_number(own.since), day_number(own.until)) for own in known if own.topic is None]
    follows = last.newest and 0 < (newest - last.newest).days <= USUAL_GAP
    found = [row | {"until": newest} for row in found]
    news = [
        r for r in found if (newest - r["since"]).days < (NEWS_DAYS if follows else FIRST_NEWS_DAYS)
    ]
    if news:
        findings.add_quotes(news, ["negative"] * len(news))
    if matter := emerging(counts, matters[-1] if matters else None, load_encoder):
        news.append(matter | {"until": newest})
    for row in news:
        row["alert_id"] = digest(row["kind"], row["item_id"], row["topic"], str(row["since"]))
        row["raised_at"] = dt.datetime.now(dt.UTC)
    latest = {(own.item_id, own.topic): own for own in [*known, *map(Known.model_validate, found)]}
    raised = [(row["item_id"], row["topic"], row["kind"]) for row in news]
    return Look(newest=newest, raised=raised, known=list(latest.values())), cast(list[Alert], news)


def _encoder_of(warehouse: Warehouse) -> "SentenceEncoder | None":
    if not (file := warehouse.current_model / "encoder.npz").exists():
        return None
    from wmil.core.arrays import unpack
    from wmil.features.encoder import SentenceEncoder

    return SentenceEncoder.from_arrays(unpack(file.read_bytes()))


def is_current(snapshot: Snapshot) -> bool:
    return Look.read(snapshot.warehouse).key == tables_key(snapshot)


def raise_alerts(snapshot: Snapshot, findings: "Findings") -> None:
    """Look at tables that have changed. The caller holds the warehouse's lock."""
    if is_current(snapshot):
        return
    warehouse, log = snapshot.warehouse, AlertLog(snapshot.warehouse)
    look, alerts = look_at(
        findings, Look.read(warehouse), log.rows(), lambda: _encoder_of(warehouse)
    )
    log.append(alerts)
    warehouse.alerts.write_json(look.model_dump(mode="json") | {"key": tables_key(snapshot)})


def latest(warehouse: Warehouse) -> list[Alert]:
    """List the alerts that were raised when the tables last changed."""
    count = len(Look.read(warehouse).raised)
    return AlertLog(warehouse).rows()[-count:] if count else []


def mark_new(
    snapshot: Snapshot, findings: "Findings", changes: list[Any], item: str | None = None
) -> None:
    """Tell which changes raised an alert when the tables last changed, or will at the next look."""
    look = Look.read(snapshot.warehouse)
    if changes and look.key != tables_key(snapshot) and not findings.extract.part:
        look, _ = look_at(findings, look, AlertLog(snapshot.warehouse).rows())
    for change in changes:
        kind = "rise" if change["share_after"] > change["share_before"] else "fall"
        change["is_new"] = (change.get("item_id", item), change["topic"], kind) in look.raised
