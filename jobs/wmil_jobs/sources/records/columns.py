"""Which columns a run reads, and a clear error when one is not there."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from wmil.errors import DataError
from wmil.settings import suggestion
from wmil_jobs.config import Config
from wmil_jobs.sources.readers.batch import Request, fold
from wmil_jobs.sources.source import Part

RECORDS_SEARCHED = 100_000
_KEEP, _ITEM_NAME = _KEPT = ("input.keep", "input.item_name")


@lru_cache(maxsize=4096)  # every old day that lacks a kept column asks about the same new one
def _first_names(part: Part, request: Request) -> tuple[str, ...]:
    with suppress(DataError):  # a damaged file fails its own batch, and no other
        for batch in part.read(request):
            if batch.size or batch.has_header:
                return tuple(batch.names)
    return ()


def _absent(wanted: Iterable[str], names: Iterable[str]) -> list[str]:
    present = set(map(fold, names))
    return [name for name in wanted if fold(name) not in present]


@dataclass(frozen=True)
class Columns:
    """The input columns that the settings name."""

    settings: dict[str, str]  # by column, the setting that names it
    request: Request

    @classmethod
    def of(cls, config: Config, needs_ratings: bool) -> "Columns":
        """Collect them. A file may lack kept columns, and ratings unless `needs_ratings`."""
        given = config.input
        required = dict.fromkeys(given.text, "input.text")
        for key in ("id", "item", "date", "language_column"):
            if name := getattr(given, key):
                required.setdefault(name, f"input.{key}")
        kept = {
            name: _KEEP if name in given.keep else _ITEM_NAME
            for name in given.kept
            if name not in required
        }
        settings = required | kept
        if config.supplied_vectors:
            required[config.supplied_vectors] = "features.source"
        ratings = {a.column: f"aspects.{name}" for name, a in config.aspects.items() if a.column}
        settings |= required | ratings
        optional = frozenset(settings) - frozenset(
            required | ratings if needs_ratings else required
        )
        typed = frozenset(filter(None, [*ratings, given.date, config.supplied_vectors]))
        request = Request(
            tuple(settings), given.encoding, given.text, optional, typed - set(given.text)
        )
        return cls(settings, request)

    def _error(self, column: str, names: Iterable[str], part: Part, remark: str = "") -> DataError:
        known = [name.strip()[:40] for name in names if name.strip()][:40]
        hint = suggestion(column, known) if known else "it has no columns at all."
        return DataError(
            f"{part.name} has no column '{column}' ({self.settings[column]}){remark}; {hint}"
        )

    def require(self, names: list[str], part: Part) -> None:
        """Raise an error if a column that every file must have is not among `names`."""
        for column in _absent(self.settings, names):
            if column not in self.request.optional:
                raise self._error(column, names, part)

    def check(self, parts: Sequence[Part], other_parts: Iterable[Part] = ()) -> None:
        """Look for the columns at the start of a batch, so that a mistake fails before Spark runs.

        A kept column need only be in one of the parts, or in one of the rest of the input.
        """
        kept = [column for column, setting in self.settings.items() if setting in _KEPT]
        sought = [c for c in self.settings if c in kept or c not in self.request.optional]
        names: dict[str, None] = {}
        records = 0
        # In JSON a field may be rare, so read on until it shows.
        for batch in (batch for part in parts for batch in part.read(self.request)):
            names |= dict.fromkeys(batch.names)
            records += batch.size
            if batch.has_header or records > RECORDS_SEARCHED or not _absent(sought, names):
                break
        if not names:
            return
        self.require(list(names), parts[0])
        rest = (part for group in (reversed(parts[1:]), other_parts) for part in group)
        missing = _absent(kept, names)
        while missing:
            if (part := next(rest, None)) is None:
                raise self._error(missing[0], names, parts[0], ", nor has any other input")
            missing = _absent(missing, _first_names(part, self.request))
