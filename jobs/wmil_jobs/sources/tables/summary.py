"""What the job `census` found in a table, and where the latest findings are kept."""

import datetime as dt
import hashlib
import json
from collections.abc import Callable
from contextvars import ContextVar

from pydantic import BaseModel, ConfigDict

from wmil.errors import DataError
from wmil_jobs.config import Config
from wmil_jobs.sources.tables.table import Table
from wmil_jobs.store.layout import Warehouse, read_manifest
from wmil_jobs.store.storage import Location

WHOLE = "all"  # stands for the day of a table that is not read by the day
FORMAT_VERSION = 1  # in the file's name: a summary of another format is simply made again

Span = tuple[dt.date, dt.date]  # the first and the last day


class Rows(BaseModel):
    """The rows of one batch."""

    count: int
    text_bytes: int
    digest: str  # of the columns that the settings name, whatever the rows' order


class TableSummary(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    version: str | None = None  # while it stays the same, so does all the rest
    columns: list[str] = []  # the fields of structs too, with dotted names
    telling_date: str | None = None  # a date that shows whether the day or the month comes first
    span: Span | None = None  # the days that were looked at, if not all
    batches: dict[str, Rows] = {}  # by day, or `WHOLE`

    def covers(self, span: Span | None) -> bool:
        """Tell whether these days were looked at. None stands for all of them."""
        return not self.span or bool(span and self.span[0] <= span[0] and span[1] <= self.span[1])

    def widened(self, whole: "TableSummary") -> "TableSummary":
        """Take the other days from a later summary. A run has built on these, so they stay."""
        version = whole.version if whole.version == self.version else None
        batches = whole.batches | self.batches
        return whole.model_copy(update={"version": version, "batches": batches})


def column_names(config: Config) -> list[str]:
    """List the input columns that the settings name."""
    from wmil_jobs.sources.records.columns import Columns  # slow to import

    return list(Columns.of(config, needs_ratings=False).settings)


def summary_file(config: Config, table: Table) -> Location:
    asked = [FORMAT_VERSION, table.address, table.where, column_names(config), config.input.date]
    name = hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:16]
    return Warehouse.of(config).meta / f"inputs/{name}.json"


def stored_summary(config: Config, table: Table) -> TableSummary | None:
    stored = read_manifest(summary_file(config, table))
    return TableSummary.model_validate(stored) if stored else None


def store_summary(config: Config, table: Table, summary: TableSummary) -> None:
    summary_file(config, table).write_json(summary.model_dump(mode="json"))


def require_stored(config: Config, table: Table, day: dt.date | None = None) -> TableSummary:
    if not (summary := stored_summary(config, table)):
        raise DataError(f"Run the job 'census' first: nothing is known of {table.name} yet.")
    return summary


# Gives a summary that covers a day or, for None, all days. A job takes the one that was stored for
# it. Whoever can start jobs sets a function here that has the table looked at anew.
look_up: ContextVar[Callable[[Config, Table, dt.date | None], TableSummary]] = ContextVar(
    "look_up", default=require_stored
)
