"""The stage `catalog`: the published batches, copied into tables of Spark's catalog."""

from dataclasses import dataclass
from typing import Self

from wmil.errors import SettingsError
from wmil_jobs.config import Config
from wmil_jobs.stages.base import JobArguments, Result, Stage

_NO_BATCH = "-"


class CatalogResult(Result):
    batches: int


@dataclass(frozen=True)
class Deliver(Stage[CatalogResult]):
    """Brings `output.catalog` up to date. Not its key but deliveries.py says what is due."""

    name = "catalog"
    result_type = CatalogResult

    only_prepares: bool = False  # it then makes the tables, and so shows mistakes before a long run

    @classmethod
    def from_arguments(cls, config: Config, given: JobArguments) -> Self:
        if not config.output.catalog:
            raise SettingsError("The job 'catalog' needs `output.catalog`.")
        return cls(config, given.batch == _NO_BATCH)

    @property
    def arguments(self) -> list[str]:
        return [f"--batch={_NO_BATCH}"] if self.only_prepares else []

    @property
    def key(self) -> str:
        return "latest"
