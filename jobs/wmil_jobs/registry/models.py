"""When to train, and which model scores which batch. docs/schedules.md states the rules."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import mean

from wmil.errors import FormatError, SettingsError, WmilError
from wmil.settings import suggestion
from wmil_jobs.config import Config
from wmil_jobs.registry.published_ledger import is_ledger_published, publish_ledger
from wmil_jobs.registry.published_model import is_model_published, publish_model
from wmil_jobs.sources import source_of
from wmil_jobs.stages import Segment
from wmil_jobs.stages.base import is_intact
from wmil_jobs.stages.ingest import HISTORY, day_of, is_scheduled
from wmil_jobs.stages.training import in_window
from wmil_jobs.store.layout import Warehouse, read_manifest
from wmil_jobs.store.ledger import DAY, EARLIEST, Entry, FailedTraining, Ledger
from wmil_jobs.store.storage import Location

OUTGROWN = "the reviews have grown severalfold"


@dataclass(frozen=True)
class Registry:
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

    def first_training(self, through: dt.date | None) -> Segment | None:
        """Return the model that undated input needs, or a schedule's first, up to `through`."""
        config, schedule = self.config, self.config.schedule
        if schedule.pin_model or (config.input.is_dated and self.chosen_model):
            return None
        if not config.input.is_dated:
            return Segment(config)
        return Segment(config, schedule.first_training or through or dt.date.today())

    def reason_to_retrain(self, day: dt.date, incoming: Mapping[str, int]) -> str | None:
        """Tell why a new model is due before `day` is first scored, if one is.

        `incoming` has the number of reviews in batches that are ingested but not yet published.
        """
        schedule = self.config.schedule
        if schedule.pin_model or day < self.first_unscored_day:
            return None
        if schedule.retrain_days and (day - self._trained_through).days >= schedule.retrain_days:
            return "the schedule asks for it"
        return OUTGROWN if self._is_outgrown(day, incoming) else None

    @property
    def is_outgrown(self) -> bool:
        """Whether the days that are published already call for a new model."""
        if self.config.schedule.pin_model or self.first_unscored_day == EARLIEST:
            return False
        return self._is_outgrown(self.first_unscored_day - DAY, {})

    @property
    def overdue_training(self) -> tuple[Segment, str] | None:
        """The retraining that no new day will bring about, with its reason."""
        if failure := self.failed_training:
            return Segment(self.config, failure.through), "it failed before"
        if self.is_outgrown:
            return Segment(self.config, self.first_unscored_day - DAY), OUTGROWN
        return None

    @property
    def _trained_through(self) -> dt.date:
        return max(
            (entry.trained_through or EARLIEST for entry in self.ledger.entries), default=EARLIEST
        )

    @cached_property
    def _published_reviews(self) -> dict[str, int]:
        manifests = self.warehouse.manifests().items()
        return {
            name: m["stats"]["reviews"] for name, m in manifests if is_scheduled(self.config, name)
        }

    @cached_property
    def _days_with_input(self) -> list[dt.date]:
        return source_of(self.config).days()

    def _is_outgrown(self, day: dt.date, incoming: Mapping[str, int]) -> bool:
        """Tell whether a model of `day` would learn from several times the latest one's reviews."""
        growth, through = self.config.schedule.retrain_growth, self._trained_through
        if not (growth and self.ledger.entries) or day < through:
            return False
        latest, sizes = self.ledger.entries[-1], {**self._published_reviews, **incoming}
        seen = latest.reviews or max(  # an entry of format 1 lacks the number
            latest.training_reviews,
            sum(size for name, size in sizes.items() if (day_of(name) or EARLIEST) <= through),
        )
        if sum(sizes.values()) < growth * seen:  # so a usual day lists no input
            return False
        names = in_window(self.config, self._days_with_input, day)
        return sum(sizes.get(name, 0) for name in names) >= growth * seen

    @property
    def failed_training(self) -> FailedTraining | None:
        """The failure of a retraining that is still wanted."""
        schedule, failure = self.config.schedule, self.ledger.failed_training
        if not failure or schedule.pin_model:
            return None
        return failure if schedule.retrain_days or self.is_outgrown else None

    def model_for(self, batch: str, rescore: bool = False) -> str:
        """Return the id of the model that scores a scheduled batch."""
        assert self.chosen_model
        if rescore or not self.config.input.is_dated:
            return self.chosen_model
        if batch == HISTORY:  # it keeps the model that first scored it
            return str((self.warehouse.manifest(HISTORY) or {}).get("model_id", self.chosen_model))
        return self.ledger.model_for(dt.date.fromisoformat(batch))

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
        if not is_intact(self.stored(self.chosen_model)):
            raise self.damaged_model_error(self.chosen_model)
        if self.chosen_model != self.ledger.current:
            self.ledger.assign(self.chosen_model, max(first_day, self.first_unscored_day))
        publish_ledger(self.warehouse, self.ledger)
        known = {entry.model_id for entry in self.ledger.entries}
        publish_model(self.config, self.stored(self.chosen_model), known)

    def damaged_model_error(self, model_id: str) -> FormatError:
        return FormatError(
            f"The model in {self.stored(model_id)} is damaged, and the data or settings that "
            "made it have changed. Restore it from a backup, or run `wmil train` and then "
            "`wmil run --rescore`."
        )

    def register(self, trained: Segment, first_day: dt.date | None = None) -> Entry:
        """Enter a new model in the ledger, and let it serve unless it is clearly worse."""
        note, current = None, self.chosen_model
        if self.config.input.is_dated and current and current != trained.key:
            # Imported late, since it needs numba and an idle run does not.
            from wmil_jobs.registry.promotion import reason_to_hold_back

            note = reason_to_hold_back(trained, self.stored(current))
        errors = [error.rmse for error in trained.result.errors.values()]
        entry = Entry(
            model_id=trained.key,
            trained_through=trained.through,
            training_reviews=trained.result.training_reviews,
            validation_error=mean(errors) if errors else None,
            promoted=not note,
            note=note,
            reviews=sum(batch.result.reviews for batch in trained.batches),
            recipe=trained.recipe,
            predecessor=trained.predecessor,
        )
        self.ledger.record(entry)
        self.publish(first_day or EARLIEST)
        return entry

    def register_failure(self, through: dt.date | None, error: str) -> None:
        assert through
        self.ledger.failed_training = FailedTraining(through=through, error=error)
        publish_ledger(self.warehouse, self.ledger)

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
            publish_ledger(self.warehouse, self.ledger)

    def _no_model(self) -> WmilError:
        return WmilError(
            f"{self.warehouse.root} has no model yet. Run `wmil train` or `wmil run` first."
        )
