"""`wmil status`: what is done, stale or missing. It takes no lock and writes nothing."""

import datetime as dt
import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, fields
from itertools import groupby

from wmil.errors import WmilError
from wmil_jobs.config import Config, load_config
from wmil_jobs.observe import Defects, Goal, Observer, prefetched
from wmil_jobs.plan import Batch, Condition, Step, plan
from wmil_jobs.registry import deliveries
from wmil_jobs.registry.corpus import require_same_corpus
from wmil_jobs.registry.health import model_warnings
from wmil_jobs.registry.models import Registry
from wmil_jobs.sources import source_of
from wmil_jobs.stages.ingest import HISTORY, UNDATED, day_of, was_scheduled
from wmil_jobs.stages.score import ScoreResult
from wmil_jobs.store.journal import Journal
from wmil_jobs.store.layout import Manifest, Warehouse, read_manifest
from wmil_jobs.store.ownership import own_files, require_usable
from wmil_pipeline.days import Days
from wmil_pipeline.runners.context import read_only
from wmil_pipeline.terminal.printing import print_table
from wmil_pipeline.terminal.summary import print_plan, print_warnings


@dataclass(frozen=True)
class BatchStatus:
    batch: str
    state: Condition
    reason: str | None
    model_id: str | None
    reviews: int | None
    scoring_id: str | None


@dataclass(frozen=True)
class ModelStatus:
    model_id: str
    trained_through: dt.date | None
    training_reviews: int
    validation_error: float | None
    state: Condition


@dataclass(frozen=True)
class Status:
    """Its fields are the keys of `wmil status --json`, and so are public."""

    warehouse: str
    up_to_date: bool
    model: ModelStatus | None
    batches: list[BatchStatus]
    plan: list[Step]
    warnings: list[str]
    last_run: Manifest | None


def _batch_names(config: Config, published: Collection[str]) -> tuple[str, ...]:
    """List the batches that `wmil run` looks after, gaps included, and then any others."""
    scheduled = [UNDATED]
    if config.input.is_dated:
        days = [*source_of(config).days(), *filter(None, map(day_of, published))]
        between = Days(min(days), max(days)).each() if days else []
        scheduled = [HISTORY] * bool(config.input.history) + [day.isoformat() for day in between]
    return tuple(dict.fromkeys([*scheduled, *sorted(published)]))


def _batch_status(batch: Batch, manifest: Manifest | None, has_own: bool) -> BatchStatus:
    state, reason = batch.condition
    if not manifest:
        return BatchStatus(batch.name, state, reason, None, None, None)
    if state == "done" and not batch.has_input:
        if was_scheduled(batch.name, manifest):
            reason = "its input is gone, and its reviews still count; `wmil drop` removes it"
        elif has_own and not manifest.get("in_findings"):
            reason = "it stays out of the findings"
    result = ScoreResult.published_in(manifest)
    return BatchStatus(
        batch.name, state, reason, manifest["model_id"], result.reviews, result.scoring_id
    )


def status_of(config: Config, thorough: bool = False) -> Status:
    registry, warehouse, model = Registry(config), Warehouse.of(config), None
    warehouse.check_format()
    with prefetched(config):
        manifests = warehouse.manifests() | Journal.read(warehouse).batches
        names = _batch_names(config, {*warehouse.batches(), *manifests})
        observer = Observer(Goal(config, names, catches_up=True), Defects.find(warehouse, thorough))
        state, warnings = observer.observe(), list(model_warnings(registry))
        if entry := registry.ledger.entry(registry.ledger.current or ""):
            facts = entry.model_dump(include={field.name for field in fields(ModelStatus)})
            is_done = observer.is_model_published(registry) and not registry.is_outgrown
            model = ModelStatus(**facts, state="done" if is_done else "stale")
        if is_behind := deliveries.is_behind(config):
            warnings.append(f"{config.output.catalog} lacks batches. `wmil run` delivers them.")
    has_own = any(was_scheduled(*each) for each in manifests.items())
    batches = [_batch_status(batch, manifests.get(batch.name), has_own) for batch in state.batches]
    states = {model.state, *(batch.state for batch in batches)} if model else set()
    records = [f for f in own_files(warehouse, warehouse.meta / "runs") if f.name.endswith(".json")]
    return Status(
        warehouse=warehouse.root.uri,
        up_to_date=states == {"done"} and not is_behind,
        model=model,
        batches=batches,
        plan=plan(state),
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
    status.warnings.extend(context.tables.warnings)
    if as_json:
        print(json.dumps(asdict(status), indent=2, default=str))
        return
    print(f"{status.warehouse} is {'' if status.up_to_date else 'not '}up to date.")
    if model := status.model:
        error = model.validation_error
        print(
            f"Current model: {model.model_id}, trained on {model.training_reviews:,} reviews, "
            + ("with no ratings" if error is None else f"validation error {error:.3f}")
            + (". `wmil run` must restore or replace it." if model.state != "done" else "")
        )
    else:
        print("There is no model yet.")
    if last := status.last_run:
        print(
            f"Last run: wmil {last['command']} at {last['started']}: {last['error'] or 'succeeded'}"
        )
    _print_batches(status.batches)
    print_plan(status.plan)
    if verify and not status.up_to_date:
        print("`wmil run --verify` repairs what is damaged.")
    print_warnings(status.warnings)
