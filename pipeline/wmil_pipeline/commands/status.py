"""`wmil status`: what is done, stale or missing. It takes no lock and writes nothing."""

import datetime as dt
import json
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from itertools import groupby
from typing import Literal

from wmil.errors import WmilError
from wmil_jobs.config import Config, load_config
from wmil_jobs.migrations import shifted_batches
from wmil_jobs.registry import deliveries, publishing
from wmil_jobs.registry.corpus import require_same_corpus
from wmil_jobs.registry.health import model_warnings
from wmil_jobs.registry.models import Registry
from wmil_jobs.registry.prefetching import prefetched
from wmil_jobs.registry.snapshot import PublishedBatch, Snapshot
from wmil_jobs.sources import source_of
from wmil_jobs.stages import Ingest, Score
from wmil_jobs.stages.base import is_intact
from wmil_jobs.stages.ingest import HISTORY, UNDATED, day_of, is_scheduled
from wmil_jobs.stages.score import ScoreResult
from wmil_jobs.store.integrity import corrupt_models_and_work
from wmil_jobs.store.journal import Journal
from wmil_jobs.store.layout import Manifest, Warehouse, read_manifest
from wmil_jobs.store.ownership import own_files, require_usable
from wmil_jobs.store.storage import Location
from wmil_pipeline.days import Days
from wmil_pipeline.runners.context import read_only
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
    scoring_id: str | None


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


KEPT = "its input is gone, and its reviews still count; `wmil drop` removes it"


@dataclass(frozen=True)
class _Inspection(Registry):
    """The registry's view of a warehouse, extended to the state of each batch."""

    thorough: bool = False

    @cached_property
    def snapshot(self) -> Snapshot:
        return Snapshot(self.warehouse, self.thorough)

    @cached_property
    def published(self) -> dict[str, PublishedBatch]:
        return {batch.name: batch for batch in [*self.snapshot.batches, *self.snapshot.damaged]}

    @cached_property
    def counted(self) -> set[str]:
        return {batch.name for batch in self.snapshot.counted}

    @cached_property
    def corrupt(self) -> set[Location]:
        return corrupt_models_and_work(self.warehouse, self.thorough)

    def holds_corrupt(self, *folders: Location) -> bool:
        return any(file.uri.startswith(f"{folder}/") for file in self.corrupt for folder in folders)

    @cached_property
    def being_published(self) -> dict[str, Manifest]:
        return Journal.read(self.warehouse).batches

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
            return BatchStatus(batch, state, reason, None, None, None)
        result = ScoreResult.published_in(manifest)
        return BatchStatus(
            batch, state, reason, manifest["model_id"], result.reviews, result.scoring_id
        )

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
        if damage := self.published[batch].damage:
            return "damaged", damage
        if batch in self.shifted:
            remedy = "`wmil run` repairs it" if ingest else "`wmil score` it again"
            remedy = f"restore its input, and {remedy}" if ingest and not has_input else remedy
            return "stale", f"an earlier release cut sentences in the wrong places; {remedy}"
        if not (ingest and has_input):
            if self.published[batch].is_scheduled:
                return "done", KEPT
            return "done", None if batch in self.counted else "it stays out of the findings"
        if not ingest.is_done() or self.holds_corrupt(ingest.folder):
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
        facts = entry.model_dump(include={field.name for field in fields(ModelStatus)})
        folders = (
            self.stored(entry.model_id),
            self.warehouse.current_model,
            self.warehouse.root / "models",
        )
        is_done = self.is_published() and not (
            self.overdue_training or self.holds_corrupt(*folders)
        )
        return ModelStatus(**facts, state="done" if is_done else "stale")


def status_of(config: Config, thorough: bool = False) -> Status:
    inspection = _Inspection(config, thorough)
    warehouse = inspection.warehouse
    warehouse.check_format()
    with prefetched(config):
        batches = list(map(inspection.batch_status, inspection.batch_names()))
        model, warnings = inspection.model_status(), model_warnings(inspection)
        if is_behind := deliveries.is_behind(config):
            warnings.append(f"{config.output.catalog} lacks batches. `wmil run` delivers them.")
    states = {model.state, *(batch.state for batch in batches)} if model else set()
    records = [
        file
        for file in own_files(warehouse, warehouse.meta / "runs")
        if file.name.endswith(".json")
    ]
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


def print_status(path: str, as_json: bool, verify: bool) -> None:
    config = load_config(path)
    with read_only() as context:
        status = status_of(config, verify)
        try:
            require_usable(Warehouse.of(config))
            require_same_corpus(config, path)
        except WmilError as refusal:  # that a run would meet
            status.warnings.append(str(refusal))
    status.warnings.extend(context.census.warnings)
    if as_json:
        print(json.dumps(asdict(status), indent=2, default=str))
        return
    print(f"{status.warehouse} is {'' if status.up_to_date else 'not '}up to date.")
    if model := status.model:
        print(
            f"Current model: {model.model_id}, trained on {model.training_reviews:,} "
            f"reviews, validation error {model.validation_error:.3f}"
            + (". `wmil run` must restore or replace it." if model.state != "done" else "")
        )
    else:
        print("There is no model yet.")
    if last := status.last_run:
        print(
            f"Last run: wmil {last['command']} at {last['started']}: {last['error'] or 'succeeded'}"
        )
    _print_batches(status.batches)
    if verify and not status.up_to_date:
        print("`wmil run --verify` repairs what is damaged.")
    print_warnings(status.warnings)
