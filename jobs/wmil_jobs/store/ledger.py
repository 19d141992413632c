"""The ledger: every model that was trained, and which one serves which dates."""

import datetime as dt
from bisect import bisect_right

import pyarrow as pa
from pydantic import BaseModel, ValidationError

from wmil.errors import FormatError
from wmil_jobs.store.layout import Warehouse

EARLIEST = dt.date.min  # the first period starts here, and so covers undated input and the history
DAY = dt.timedelta(days=1)

MODELS = pa.schema(
    [
        ("model_id", pa.string()),
        ("serves_from", pa.date32()),
        ("serves_to", pa.date32()),
        ("status", pa.string()),
        ("trained_through", pa.date32()),
        ("training_reviews", pa.int64()),
        ("validation_error", pa.float64()),
        ("note", pa.string()),
    ]
)


class Entry(BaseModel):
    """A model that was trained."""

    model_id: str
    trained_through: dt.date | None
    training_reviews: int
    validation_error: float | None
    promoted: bool = True
    note: str | None = None  # why it was not promoted
    reviews: int | None = None  # in its batches, rated or not
    recipe: str | None = None  # a hash of its reviews and settings; in format 1, that is its id
    predecessor: str | None = None  # the model whose topic ids it took over


class FailedTraining(BaseModel):
    """A scheduled retraining that gave no model."""

    through: dt.date
    error: str


class Ledger(BaseModel):
    entries: list[Entry] = []  # in order of training
    # (first day, model id), in order: each serves until the next begins.
    periods: list[tuple[dt.date, str]] = []
    failed_training: FailedTraining | None = None  # since the latest entry

    @classmethod
    def read(cls, warehouse: Warehouse) -> "Ledger":
        file = warehouse.meta / "ledger.json"
        try:
            return cls.model_validate_json(file.read_bytes()) if file.exists() else cls()
        except ValidationError:
            raise FormatError(
                f"The ledger {file} is damaged. Restore it from a backup, or delete it to start "
                "the model history again."
            ) from None

    @property
    def current(self) -> str | None:
        """The model that new days get."""
        return self.periods[-1][1] if self.periods else None

    @property
    def latest_promoted(self) -> str | None:
        return next((entry.model_id for entry in reversed(self.entries) if entry.promoted), None)

    def entry(self, model_id: str) -> Entry | None:
        return next((entry for entry in self.entries if entry.model_id == model_id), None)

    def record(self, entry: Entry) -> None:
        """Make this the latest entry, in place of any earlier one for the same model."""
        self.entries = [*(e for e in self.entries if e.model_id != entry.model_id), entry]
        self.failed_training = None

    def model_for(self, day: dt.date) -> str:
        return self.periods[bisect_right(self.periods, day, key=lambda period: period[0]) - 1][1]

    def assign(self, model_id: str, first: dt.date, last: dt.date | None = None) -> None:
        """Let a model serve these days; without `last`, all from `first` on."""
        periods = [period for period in self.periods if period[0] < first]
        periods.append((first if self.periods else EARLIEST, model_id))
        if last:
            periods.append((last + DAY, self.model_for(last + DAY)))
            periods += [period for period in self.periods if period[0] > last + DAY]
        self.periods = [p for at, p in enumerate(periods) if not at or p[1] != periods[at - 1][1]]

    def rows(self) -> list[dict[str, object]]:
        """Lay out the table `models`: a row per period, and one for each model that serves none."""
        ends = [*(first - DAY for first, _ in self.periods[1:]), None]
        rows = []
        for entry in self.entries:
            facts = entry.model_dump(include={*MODELS.names})
            served: list[dict[str, object]] = [
                {
                    "serves_from": None if first == EARLIEST else first,
                    "serves_to": last,
                    "status": "earlier" if last else "current",
                }
                for (first, model_id), last in zip(self.periods, ends, strict=False)
                if model_id == entry.model_id
            ]
            unused: dict[str, object] = {"status": "unused" if entry.promoted else "not promoted"}
            rows += [facts | period for period in served or [unused]]
        return rows
