"""When to train, and which model scores which batch. docs/schedules.md states the rules."""

import datetime as dt
from dataclasses import dataclass
from functools import cached_property
from statistics import mean

from wmil.errors import FormatError, SettingsError, WmilError
from wmil.settings import suggestion
from wmil_jobs.config import Config
from wmil_jobs.stages import Segment
from wmil_jobs.stages.base import is_intact
from wmil_jobs.stages.ingest import HISTORY, UNDATED
from wmil_jobs.warehouse import publishing
from wmil_jobs.warehouse.layout import Warehouse, read_manifest
from wmil_jobs.warehouse.registry.ledger import DAY, EARLIEST, Entry, Ledger, is_ledger_published
from wmil_jobs.warehouse.storage import Location


def day_of(batch: str) -> dt.date | None:
    try:
        day = dt.date.fromisoformat(batch)
    except ValueError:
        return None
    return day if day.isoformat() == batch else None


def is_scheduled(config: Config, batch: str) -> bool:
    """Whether `wmil run` writes this batch, as opposed to `wmil score`."""
    if not config.input.is_dated:
        return batch == UNDATED
    return bool(day_of(batch) or (batch == HISTORY and config.input.history))


@dataclass(frozen=True)
class Serving:
    """A view of the ledger as it was when this object first read it."""

    config: Config

    @cached_property
    def warehouse(self) -> Warehouse:
        return Warehouse.of(self.config)

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger.read(self.warehouse)

    @cached_property
    def first_unscored_day(self) -> dt.date:
        days = filter(None, map(day_of, self.warehouse.batches()))
        return (
            max((day + DAY for day in days), default=EARLIEST)
            if self.config.input.is_dated
            else EARLIEST
        )

    @property
    def wanted(self) -> str | None:
        """The model that new batches should get."""
        pin = self.config.schedule.pin_model
        if pin and not self.ledger.entry(pin):
            known = [entry.model_id for entry in self.ledger.entries]
            hint = suggestion(pin, known) if known else "there is none yet."
            raise SettingsError(f"`schedule.pin_model` names no model of this warehouse; {hint}")
        return pin or self.ledger.latest_promoted

    def stored(self, model_id: str) -> Location:
        return self.warehouse.models / model_id

    def current_model(self) -> Location:
        """For scoring outside the schedule. A model folder that was copied in will do."""
        if self.wanted:
            return self.stored(self.wanted)
        if not read_manifest(self.warehouse.current_model / "model.json"):
            raise WmilError(
                f"{self.warehouse.root} has no model yet. Run `wmil train` or `wmil run` first."
            )
        return self.warehouse.root

    def training_due(self, day: dt.date | None, through: dt.date | None) -> Segment | None:
        """Before `day` is scored. A first model learns from the days up to `through`."""
        config, schedule = self.config, self.config.schedule
        if schedule.pin_model:
            return None
        if not config.input.is_dated:
            stage = Segment(config)
            return None if stage.is_done() and stage.key == self.wanted else stage
        if not self.wanted:
            return Segment(config, schedule.first_training or through or day or dt.date.today())
        latest = max(entry.trained_through or EARLIEST for entry in self.ledger.entries)
        is_due = day and schedule.retrain_days and (day - latest).days >= schedule.retrain_days
        return Segment(config, day) if day and is_due and day >= self.first_unscored_day else None

    def model_for(self, batch: str, rescore: bool = False) -> str:
        assert self.wanted
        if rescore or not self.config.input.is_dated:
            return self.wanted
        if batch == HISTORY:  # it is scored once
            return str((self.warehouse.manifest(HISTORY) or {}).get("model_id", self.wanted))
        return self.ledger.model_for(dt.date.fromisoformat(batch))

    def damaged(self, batch: str, rescore: bool) -> list[Entry]:
        """The models that this batch needs and that are not whole."""
        needed = {self.wanted, self.model_for(batch, rescore)} if self.wanted else set()
        entries = (entry for entry in self.ledger.entries if entry.model_id in needed)
        return [entry for entry in entries if not is_intact(self.stored(entry.model_id))]

    def is_in_order(self) -> bool:
        """Whether the ledger, its table and `model/` all show the wanted model."""
        return bool(
            self.wanted
            and self.wanted == self.ledger.current
            and is_intact(self.stored(self.wanted))
            and is_ledger_published(self.warehouse)
            and publishing.is_model_published(self.config, self.stored(self.wanted))
        )

    def put_in_order(self, first_day: dt.date = EARLIEST) -> None:
        assert self.wanted
        self.require_whole(self.wanted)
        if self.wanted != self.ledger.current:
            self.ledger.assign(self.wanted, max(first_day, self.first_unscored_day))
        self.ledger.publish(self.warehouse)
        publishing.publish_model(self.config, self.stored(self.wanted))

    def require_whole(self, model_id: str) -> None:
        if not is_intact(self.stored(model_id)):
            raise FormatError(
                f"The model in {self.stored(model_id)} is damaged, and the data or settings that "
                "made it have changed. Restore it from a backup, or run `wmil train` and then "
                "`wmil run --rescore`."
            )

    def consider(self, trained: Segment) -> Entry:
        """Enter a new model in the ledger, as promoted unless it is clearly worse."""
        note, current = None, self.wanted
        if self.config.input.is_dated and current not in {None, trained.key}:
            from wmil_jobs.warehouse.registry.promotion import (
                objection,  # needs numba, which is slow to import
            )

            note = objection(trained, self.stored(str(current)))
        entry = Entry(
            model_id=trained.key,
            trained_through=trained.through,
            training_reviews=trained.result.training_reviews,
            validation_error=mean(error.rmse for error in trained.result.errors.values()),
            promoted=not note,
            note=note,
        )
        self.ledger.record(entry)
        return entry
