"""Look at each input table once in a command, when something first needs to know of it."""

import datetime as dt
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field

from wmil.errors import WmilError
from wmil_jobs.config import Config
from wmil_jobs.sources.tables.summary import (
    Span,
    TableSummary,
    store_summary,
    stored_summary,
    summary_file,
)
from wmil_jobs.sources.tables.table import Table
from wmil_jobs.stages import Stage
from wmil_jobs.stages.census import SummariseTable
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.lock import locked
from wmil_jobs.store.storage import Location
from wmil_pipeline.runners.environment import redact


@dataclass
class TableInspector:
    """Runs the job `census`, and remembers what it found so that a command's keys stay the same."""

    run_job: Callable[[Stage], None]
    is_read_only: bool = False  # takes no lock, and makes do with an old summary if Spark fails
    warnings: list[str] = field(default_factory=list)
    _span: Span | None = None
    _known: dict[Location, TableSummary] = field(default_factory=dict)

    def start_anew(self, span: Span | None = None) -> None:
        """Forget what was found. With `span`, other days are looked at only if they are needed."""
        self._span, self._known = span, {}

    def summary_of(self, config: Config, table: Table, day: dt.date | None) -> TableSummary:
        file = summary_file(config, table)
        known = self._known.get(file)
        if known and known.covers((day, day) if day else None):
            return known
        is_expected = day and self._span and self._span[0] <= day <= self._span[1]
        stage = SummariseTable(config, table, self._span if is_expected else None, uuid.uuid4().hex)
        if self.is_read_only:
            self._known[file] = self._look_or_recall(stage)
            return self._known[file]
        with locked(Warehouse.of(config), wait=True):
            found = self._look(stage)
            self._known[file] = known.widened(found) if known else found
            store_summary(config, table, self._known[file])  # submitted jobs read it there
        return self._known[file]

    def _look(self, stage: SummariseTable) -> TableSummary:
        try:
            self.run_job(stage)
            return stage.result.summary
        except WmilError as error:
            raise type(error)(redact(str(error), stage.config.spark)) from error
        finally:
            stage.folder.delete()

    def _look_or_recall(self, stage: SummariseTable) -> TableSummary:
        try:
            return self._look(stage)
        except (WmilError, OSError) as error:
            self.warnings.append(f"{stage.table.name} is shown as the last run saw it. {error}")
            known = stored_summary(stage.config, stage.table) or TableSummary()
            return known.model_copy(update={"span": None})
