"""The stage `census`: which batches a table holds, and a hash of each one's rows."""

import datetime as dt
from dataclasses import dataclass
from typing import Self

from wmil.errors import SettingsError
from wmil_jobs.config import Config
from wmil_jobs.sources import source_of
from wmil_jobs.sources.tables.summary import Span, TableSummary
from wmil_jobs.sources.tables.table import Table
from wmil_jobs.sources.tables.table_source import TableSource
from wmil_jobs.stages.base import JobArguments, Result, Stage
from wmil_jobs.stages.ingest import UNDATED

BY_HAND = UNDATED  # the token of a job that was given no `--batch`


class SummaryResult(Result):
    summary: TableSummary


@dataclass(frozen=True)
class SummariseTable(Stage[SummaryResult]):
    """Looks at a table as it is now. No key can stand for that, so each summary gets a new one.

    The pipeline takes the result from the stage's folder. A job that was submitted by hand
    stores it for the following jobs itself.
    """

    name = "census"
    result_type = SummaryResult

    table: Table
    span: Span | None = None  # the days to look at, if not all
    token: str = BY_HAND

    @classmethod
    def from_arguments(cls, config: Config, given: JobArguments) -> Self:
        source = source_of(config, given.input)
        if not isinstance(source, TableSource):
            raise SettingsError("The job 'census' is for tables, and this input is files.")
        token, *days = given.batch.split("_")
        span = (dt.date.fromisoformat(days[0]), dt.date.fromisoformat(days[1])) if days else None
        return cls(config, source.table, span, token)

    @property
    def arguments(self) -> list[str]:
        address = self.config.input.address if self.table.where else self.table.address
        return [
            f"--input={address}",
            f"--batch={'_'.join([self.token, *map(str, self.span or ())])}",
        ]

    @property
    def key(self) -> str:
        return self.token
