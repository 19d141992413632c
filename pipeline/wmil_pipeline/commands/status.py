"""`wmil status`: what is done, stale or missing. It takes no lock and writes nothing."""

import datetime as dt
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import groupby
from typing import Literal

from wmil_jobs.config import Config, load_config
from wmil_jobs.sources import source_of
from wmil_jobs.stages import Ingest, Score
from wmil_jobs.stages.base import is_intact
from wmil_jobs.stages.ingest import HISTORY, UNDATED
from wmil_jobs.stages.score import ScoreResult
from wmil_jobs.warehouse import catalog, publishing
from wmil_jobs.warehouse.layout import Manifest, read_manifest
from wmil_jobs.warehouse.registry.health import model_warnings
from wmil_jobs.warehouse.registry.serving import Serving, day_of, is_scheduled
from wmil_jobs.warehouse.shifted_sentences import shifted_batches
from wmil_jobs.warehouse.survey import surveyed
from wmil_pipeline.days import Days
from wmil_pipeline.runners.context import onlooking
from wmil_pipeline.terminal.printing import print_table
from wmil_pipeline.terminal.summary import print_warnings

State = Literal["done", "stale", "pending", "damaged", "missing"]


@dataclass(frozen=True)
class BatchStatus:
    batch: str
    state: State
    reason: str | None
    model_id: str | None
    reviews: int | None


@dataclass(frozen=True)
class ModelStatus:
    model_id: str
    trained_through: dt.date | None
    training_reviews: int
    validation_error: float
    state: State


@dataclass(frozen=True)
class Status:
    """Its fields are the keys of `wmil status --json`, and so are public."""

    warehouse: str
    up_to_date: bool
    model: ModelStatus | None
    batches: list[BatchStatus]
    warnings: list[str]
    last_run: Manifest | None


class _Inspection(Serving):
    """The registry's view of a warehouse, extended to the state of each batch."""

    @cached_property
    def being_published(self) -> dict[str, Manifest]:
        return publishing.Journal.read(self.warehouse).batches

    @cached_property
    def shifted(self) -> set[str]:
        return shifted_batches(self.warehouse)

    def batch_names(self) -> list[str]:
        """List the batches that `wmil run` looks after, gaps included, and then any others."""
        given = self.config.input
        published = sorted({*self.warehouse.batches(), *self.being_published})
        scheduled = [UNDATED]
        if given.is_dated:
            days = source_of(self.config).days()
            days += filter(None, map(day_of, published))
            between = Days(min(days), max(days)).each() if days else []
            scheduled = [HISTORY] * bool(given.history) + [day.isoformat() for day in between]
        return list(dict.fromkeys([*scheduled, *published]))

    def batch_status(self, batch: str) -> BatchStatus:
        manifest = self.being_published.get(batch) or self.warehouse.manifest(batch)
        state, reason = self._state(batch, has_tables=bool(manifest))
        if not manifest:
            return BatchStatus(batch, state, reason, None, None)
        reviews = ScoreResult.published_in(manifest).reviews
        return BatchStatus(batch, state, reason, manifest["model_id"], reviews)

    def _state(self, batch: str, has_tables: bool) -> tuple[State, str | None]:
        config = self.config
        ingest = Ingest.of(config, batch) if is_scheduled(config, batch) else None
        has_input = bool(ingest and ingest.source.exists())
        if batch in self.being_published:
            return "pending", "a run is publishing it, or died doing so; `wmil run` completes it"
        if not has_tables:
            return ("pending", "not scored yet") if has_input else ("missing", "no input")
        if damaged := publishing.damaged_tables(self.warehouse, batch):
            return "damaged", f"files of {', '.join(damaged)} are missing or changed"
        if batch in self.shifted:
            remedy = "`wmil run` repairs it" if ingest else "`wmil score` it again"
            remedy = f"restore its input, and {remedy}" if ingest and not has_input else remedy
            return "stale", f"an earlier release cut sentences in the wrong places; {remedy}"
        if not (ingest and has_input):
            return "done", None
        if not ingest.is_done():
            return "stale", "the input or its settings changed"
        if not self.chosen_model or (
            not config.input.is_dated and self.training_needed(None, None)
        ):
            return "stale", "the model is out of date"
        model = self.stored(self.model_for(batch))
        if not (is_intact(model) and publishing.is_published(Score(config, ingest, model))):
            return "stale", "the input, the model or the settings changed"
        return "done", None

    def model_status(self) -> ModelStatus | None:
        if not (entry := self.ledger.entry(self.ledger.current or "")):
            return None
        facts = entry.model_dump(exclude={"promoted", "note"})
        return ModelStatus(**facts, state="done" if self.is_published() else "stale")


def status_of(config: Config) -> Status:
    inspection = _Inspection(config)
    warehouse = inspection.warehouse
    warehouse.check_format()
    with surveyed(config):
        batches = list(map(inspection.batch_status, inspection.batch_names()))
        model, warnings = inspection.model_status(), model_warnings(inspection)
        if is_behind := catalog.is_behind(config):
            warnings.append(f"{config.output.catalog} lacks batches. `wmil run` delivers them.")
    states = {model.state, *(batch.state for batch in batches)} if model else set()
    records = [file for file in (warehouse.meta / "runs").children() if file.name.endswith(".json")]
    return Status(
        warehouse=warehouse.root.uri,
        up_to_date=states == {"done"} and not is_behind,
        model=model,
        batches=batches,
        warnings=warnings,
        last_run=read_manifest(records[-1]) if records else None,
    )


def _print_batches(batches: list[BatchStatus]) -> None:
    """Print a row for each batch, but one for consecutive days of the same state and model."""

    def likeness(status: BatchStatus) -> tuple[str | None, ...]:
        kind = "day" if day_of(status.batch) else f"named {status.batch}"
        return kind, status.state, status.model_id, status.reason

    rows = []
    for _, group in groupby(batches, likeness):
        first, *rest = alike = list(group)
        name = f"{first.batch} to {rest[-1].batch}" if rest else first.batch
        reviews = sum(status.reviews or 0 for status in alike)
        rows.append((name, first.state, f"{reviews:,}", first.model_id or "", first.reason or ""))
    print_table(["batch", "state", "reviews", "model", ""], rows, numeric=(2,))


def print_status(path: str, as_json: bool) -> None:
    with onlooking() as context:
        status = status_of(load_config(path))
    status.warnings.extend(context.census.warnings)
    if as_json:
        print(json.dumps(asdict(status), indent=2, default=str))
        return
    print(f"{status.warehouse} is {'' if status.up_to_date else 'not '}up to date.")
    if model := status.model:
        print(
            f"Current model: {model.model_id}, trained on {model.training_reviews:,} "
            f"reviews, validation error {model.validation_error:.3f}"
            + (". `wmil run` must restore or publish it." if model.state != "done" else "")
        )
    else:
        print("There is no model yet.")
    if last := status.last_run:
        print(
            f"Last run: wmil {last['command']} at {last['started']}: {last['error'] or 'succeeded'}"
        )
    _print_batches(status.batches)
    print_warnings(status.warnings)
