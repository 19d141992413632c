"""Which columns a run reads, and a clear error when one is not there."""

from collections.abc import Iterable
from dataclasses import dataclass

from wmil.errors import DataError
from wmil.settings import suggestion
from wmil_jobs.config import Config
from wmil_jobs.sources.readers import read
from wmil_jobs.sources.readers.batch import Request, fold
from wmil_jobs.warehouse.storage import Location

RECORDS_SEARCHED = 100_000


@dataclass(frozen=True)
class Columns:
    settings: dict[str, str]  # the setting that names each column; the text comes first
    optional: frozenset[str]
    encoding: str
    text: tuple[str, ...]

    @classmethod
    def of(cls, config: Config, needs_ratings: bool) -> "Columns":
        given = config.input
        settings = dict.fromkeys(given.text, "input.text")
        for key in ("id", "item", "date", "language_column"):
            if name := getattr(given, key):
                settings.setdefault(name, f"input.{key}")
        settings |= {name: "input.keep" for name in given.keep if name not in settings}
        if config.supplied_vectors:
            settings[config.supplied_vectors] = "features.source"
        ratings = {a.column: f"aspects.{name}" for name, a in config.aspects.items() if a.column}
        optional = frozenset() if needs_ratings else frozenset(ratings) - frozenset(settings)
        return cls(settings | ratings, optional, given.encoding, given.text)

    @property
    def request(self) -> Request:
        return Request(tuple(self.settings), self.encoding, self.text, self.optional)

    def missing_from(self, names: Iterable[str]) -> list[str]:
        present = {fold(name) for name in names}
        return [n for n in self.settings if n not in self.optional and fold(n) not in present]

    def require(self, names: list[str], file: Location) -> None:
        for name in self.missing_from(names):
            known = [known.strip()[:40] for known in names if known.strip()][:40]
            hint = suggestion(name, known) if known else "it has no columns at all."
            raise DataError(f"{file} has no column '{name}' ({self.settings[name]}); {hint}")

    def check_start_of(self, files: list[Location]) -> None:
        """Fail before Spark starts. In JSON a field may be rare, so read on until it shows."""
        names: dict[str, None] = {}
        records = 0
        for batch in (batch for file in files for batch in read(file, self.request)):
            names |= dict.fromkeys(batch.names)
            records += batch.size
            if batch.has_header or records > RECORDS_SEARCHED or not self.missing_from(names):
                break
        if names:
            self.require(list(names), files[0])
