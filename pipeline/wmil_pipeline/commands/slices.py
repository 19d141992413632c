"""Read the options `--since`, `--until` and `--where`."""

from wmil.errors import SettingsError
from wmil_pipeline.days import parse_day
from wmil_pipeline.findings.extract.tables import Slice


def slice_of(since: str | None, until: str | None, where: str | None) -> Slice:
    first, last = (None if text is None else parse_day(text) for text in (since, until))
    if first and last and first > last:
        raise SettingsError("--since is after --until. Swap them.")
    if where is not None and not where.strip():
        raise SettingsError("--where is empty. Give it a condition, or leave it out.")
    return Slice(first, last, where)
