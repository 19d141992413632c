"""`wmil status`: what is done, stale or missing. It takes no lock and writes nothing."""

import json
from itertools import groupby
from typing import Any

from wmil_jobs.config import Config, load_config
from wmil_jobs.sources import source_of
from wmil_jobs.stages import Ingest, Score
from wmil_jobs.stages.base import is_intact
from wmil_jobs.stages.ingest import HISTORY, UNDATED
from wmil_jobs.stages.score import ScoreResult
from wmil_jobs.warehouse import publishing
from wmil_jobs.warehouse.layout import read_manifest
from wmil_jobs.warehouse.registry.serving import Serving, day_of, is_scheduled
from wmil_pipeline.commands.run import Days
from wmil_pipeline.terminal.printing import print_table


def _scheduled(config: Config, published: list[str]) -> list[str]:
    """The batches that `wmil run` looks after, with the gaps between its days."""
    if not config.input.is_dated:
        return [UNDATED]
    days = [
        *source_of(config).days(),
        *filter(None, map(day_of, published)),
    ]
    between = Days(min(days), max(days)).each() if days else []
    return [HISTORY] * bool(config.input.history) + [day.isoformat() for day in between]


def _state(serving: Serving, journal: publishing.Journal, batch: str) -> tuple[str, str | None]:
    config, manifest = serving.config, serving.warehouse.manifest(batch)
    ingest = Ingest.of(config, batch) if is_scheduled(config, batch) else None
    if batch in journal.batches:
        return "pending", "a run is publishing it, or stopped while it did; `wmil run` completes it"
    if not manifest:
        return (
            ("pending", "not scored yet")
            if ingest and ingest.source.exists()
            else ("missing", "no input")
        )
    if damaged := publishing.damaged_tables(serving.warehouse, batch):
        return "damaged", f"files of {', '.join(damaged)} are missing or changed"
    if not ingest or not ingest.source.exists():
        return "done", None
    if not ingest.is_done():
        return "stale", "the input or its settings changed"
    if not serving.wanted or (not config.input.is_dated and serving.training_due(None, None)):
        return "stale", "the model is out of date"
    model = serving.stored(serving.model_for(batch))
    if not (is_intact(model) and publishing.is_published(Score(config, ingest, model))):
        return "stale", "the input, the model or the settings changed"
    return "done", None


def status_of(config: Config) -> dict[str, Any]:
    serving = Serving(config)
    warehouse = serving.warehouse
    warehouse.check_format()
    journal = publishing.Journal.read(warehouse)
    published = sorted({*warehouse.batches(), *journal.batches})
    scheduled = dict.fromkeys(_scheduled(config, published))
    batches = []
    for batch in scheduled | dict.fromkeys(published):
        state, reason = _state(serving, journal, batch)
        manifest = journal.batches.get(batch) or warehouse.manifest(batch) or {}
        facts = {
            "model_id": manifest.get("model_id"),
            "reviews": ScoreResult.published_in(manifest).reviews if manifest else None,
        }
        batches.append({"batch": batch, "state": state, "reason": reason, **facts})
    entry = serving.ledger.entry(serving.ledger.current or "")
    model = entry and {
        **entry.model_dump(mode="json", exclude={"promoted", "note"}),
        "state": "done" if serving.is_in_order() else "stale",
    }
    records = [file for file in (warehouse.meta / "runs").children() if file.name.endswith(".json")]
    return {
        "warehouse": warehouse.root.uri,
        "up_to_date": bool(model and all(part["state"] == "done" for part in [model, *batches])),
        "model": model,
        "batches": batches,
        "last_run": read_manifest(records[-1]) if records else None,
    }


def print_status(path: str, as_json: bool) -> None:
    status = status_of(load_config(path))
    if as_json:
        print(json.dumps(status, indent=2))
        return
    print(f"{status['warehouse']} is {'' if status['up_to_date'] else 'not '}up to date.")
    if model := status["model"]:
        print(
            f"Current model: {model['model_id']}, trained on {model['training_reviews']:,} "
            f"reviews, validation error {model['validation_error']:.3f}"
            + (". `wmil run` must restore or publish it." if model["state"] != "done" else "")
        )
    else:
        print("There is no model yet.")
    if last := status["last_run"]:
        print(
            f"Last run: wmil {last['command']} at {last['started']}: {last['error'] or 'succeeded'}"
        )
    rows = []
    for facts, group in groupby(
        status["batches"],
        lambda b: (b["state"], b["model_id"], b["reason"], bool(day_of(b["batch"])) or b["batch"]),
    ):
        first, *rest = batches = list(group)
        name = first["batch"] + (f" to {rest[-1]['batch']}" if rest else "")
        reviews = sum(batch["reviews"] or 0 for batch in batches)
        rows.append((name, facts[0], f"{reviews:,}", facts[1] or "", facts[2] or ""))
    print_table(["batch", "state", "reviews", "model", ""], rows, numeric=(2,))
