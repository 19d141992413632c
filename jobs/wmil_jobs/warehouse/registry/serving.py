"""When to train, and which model scores which batch. docs/schedules.md states the rules."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import mean

from wmil.errors import FormatError, SettingsError, WmilError
from wmil.settings import suggestion
from wmil_jobs.config import Config
from wmil_jobs.stages import Segment
from wmil_jobs.stages.base import is_intact
from wmil_jobs.stages.ingest import HISTORY, UNDATED
from wmil_jobs.warehouse.layout import Warehouse, read_manifest
from wmil_jobs.warehouse.registry.ledger import (
    DAY,
    EARLIEST,
    Entry,
    FailedTraining,
    Ledger,
    is_ledger_published,
)
from wmil_jobs.warehouse.registry.published_model import is_model_published, publish_model
from wmil_jobs.warehouse.storage import Location


def day_of(batch: str) -> dt.date | None:
    """Return the date that a batch is named after, if it is."""
    try:
        day = dt.date.fromisoformat(batch)
    except ValueError:
        return None
    return day if day.isoformat() == batch else None


def is_scheduled(config: Config, batch: str) -> bool:
    """Tell whether `wmil run` writes this batch, as opposed to `wmil score`."""
    if not config.input.is_dated:
        return batch == UNDATED
    return bool(day_of(batch) or (batch == HISTORY and config.input.history))


@dataclass(frozen=True)
class Serving:
    """The registry's rules. An instance reads the ledger once: make a new one to look again."""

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
    def chosen_model(self) -> str | None:
        """The id of the model that new batches should get: the pinned or the latest promoted."""
        pin = self.config.schedule.pin_model
        if pin and not self.ledger.entry(pin):
            known = [entry.model_id for entry in self.ledger.entries]
            hint = suggestion(pin, known) if known else "there is none yet."
            raise SettingsError(f"`schedule.pin_model` names no model of this warehouse; {hint}")
        return pin or self.ledger.latest_promoted

    def stored(self, model_id: str) -> Location:
        """Return the folder in which a model of the ledger is kept."""
        return self.warehouse.models / model_id

    def current_model(self) -> Location:
        """Find the model for work outside the schedule: the ledger's, or else a copied `model/`."""
        if self.chosen_model:
            return self.stored(self.chosen_model)
        if not read_manifest(self.warehouse.current_model / "model.json"):
            raise self._no_model()
        return self.warehouse.root

    def training_needed(self, day: dt.date | None, through: dt.date | None) -> Segment | None:
        """Return the training without which `day` cannot be scored, if there is one.

        A first model learns from the days up to `through`.
        """
        config, schedule = self.config, self.config.schedule
        if schedule.pin_model:
            return None
        if not config.input.is_dated:
            stage = Segment(config)
            return None if stage.is_done() and stage.key == self.chosen_model else stage
        if not self.chosen_model:
            return Segment(config, schedule.first_training or through or day or dt.date.today())
        return None if is_intact(self.stored(self.chosen_model)) else self.retraining_due(day)

    def retraining_due(self, day: dt.date | None) -> Segment | None:
        """Return the training that the schedule asks for before `day` is first scored, if any."""
        interval = self._retraining_interval
        if not (day and interval and day >= self.first_unscored_day):
            return None
        latest = max(entry.trained_through or EARLIEST for entry in self.ledger.entries)
        return Segment(self.config, day) if (day - latest).days >= interval else None

    @property
    def failed_training(self) -> FailedTraining | None:
        """The failure of a scheduled retraining that is still wanted."""
        return self.ledger.failed_training if self._retraining_interval else None

    @property
    def _retraining_interval(self) -> int | None:
        schedule = self.config.schedule
        return None if schedule.pin_model else schedule.retrain_days

    def model_for(self, batch: str, rescore: bool = False) -> str:
        """Return the id of the model that scores a scheduled batch."""
        assert self.chosen_model
        if rescore or not self.config.input.is_dated:
            return self.chosen_model
        if batch == HISTORY:  # it keeps the model that first scored it
            return str((self.warehouse.manifest(HISTORY) or {}).get("model_id", self.chosen_model))
        return self.ledger.model_for(dt.date.fromisoformat(batch))

    def damaged_models(self, batch: str, rescore: bool) -> list[Entry]:
        """List the models that this batch needs and whose files are missing or changed."""
        needed = {self.chosen_model, self.model_for(batch, rescore)} if self.chosen_model else set()
        entries = (entry for entry in self.ledger.entries if entry.model_id in needed)
        return [entry for entry in entries if not is_intact(self.stored(entry.model_id))]

    def is_published(self) -> bool:
        """Tell whether the ledger, its table and `model/` all show the chosen model."""
        return bool(
            self.chosen_model
            and self.chosen_model == self.ledger.current
            and is_intact(self.stored(self.chosen_model))
            and is_ledger_published(self.warehouse)
            and is_model_published(self.config, self.stored(self.chosen_model))
        )

    def publish(self, first_day: dt.date = EARLIEST) -> None:
        """Publish the chosen model, to serve from `first_day` or after the latest scored day."""
        assert self.chosen_model
        self.require_whole(self.chosen_model)
        if self.chosen_model != self.ledger.current:
            self.ledger.assign(self.chosen_model, max(first_day, self.first_unscored_day))
        self.ledger.publish(self.warehouse)
        publish_model(self.config, self.stored(self.chosen_model))

    def require_whole(self, model_id: str) -> None:
        if not is_intact(self.stored(model_id)):
            raise FormatError(
                f"The model in {self.stored(model_id)} is damaged, and the data or settings that "
                "made it have changed. Restore it from a backup, or run `wmil train` and then "
                "`wmil run --rescore`."
            )

    def register(self, trained: Segment, first_day: dt.date | None = None) -> Entry:
        """Enter a new model in the ledger, and let it serve unless it is clearly worse."""
        note, current = None, self.chosen_model
        if self.config.input.is_dated and current and current != trained.key:
            # Imported late, since it needs numba and an idle run does not.
            from wmil_jobs.warehouse.registry.promotion import reason_to_hold_back

            note = reason_to_hold_back(trained, self.stored(current))
        entry = Entry(
            model_id=trained.key,
            trained_through=trained.through,
            training_reviews=trained.result.training_reviews,
            validation_error=mean(error.rmse for error in trained.result.errors.values()),
            promoted=not note,
            note=note,
        )
        self.ledger.record(entry)
        self.publish(first_day or EARLIEST)
        return entry

    def register_failure(self, through: dt.date, error: str) -> None:
        self.ledger.failed_training = FailedTraining(through=through, error=error)
        self.ledger.publish(self.warehouse)

    def promote_latest(self) -> Entry:
        """Let the latest model serve the days not yet scored, however it compared."""
        if self.config.schedule.pin_model:
            raise SettingsError("`schedule.pin_model` chooses the model. Remove it first.")
        if not self.ledger.entries:
            raise self._no_model()
        entry = self.ledger.entries[-1]
        entry.promoted, entry.note = True, None
        self.publish()
        return entry

    def assign_days(self, models: Mapping[str, str]) -> None:
        """Note which model scores each of these batches, where a rescoring has changed that."""
        before = list(self.ledger.periods)
        for batch, model_id in models.items():
            if (day := day_of(batch)) and self.ledger.model_for(day) != model_id:
                self.ledger.assign(model_id, day, day)
        if self.ledger.periods != before:
            self.ledger.publish(self.warehouse)

    def _no_model(self) -> WmilError:
        return WmilError(
            f"{self.warehouse.root} has no model yet. Run `wmil train` or `wmil run` first."
        )
