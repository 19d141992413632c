"""Find the input files that a file name, folder, glob or dated pattern stands for."""

import datetime as dt
import re
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from wmil_jobs.config import DATE_FIELD
from wmil_jobs.warehouse.storage import Location

# In a folder, only these are taken for data. A glob takes whatever it matches.
DATA_SUFFIXES = {
    "",
    ".parquet",
    ".pq",
    ".csv",
    ".tsv",
    ".txt",
    ".json",
    ".jsonl",
    ".ndjson",
    ".xlsx",
    ".gz",
}
_DIGITS = {"%Y": 4, "%m": 2, "%d": 2}


@dataclass(frozen=True)
class SourceFile:
    location: Location
    size: int
    modified_ns: int


def _is_visible(name: str) -> bool:
    """Not an editor's, Spark's or a spreadsheet's own file."""
    return not name.startswith((".", "_", "~$"))


def _expand(pattern: Location) -> list[Location]:
    if pattern.exists():
        return [pattern]
    if not re.search(r"[*?[]", pattern.uri):
        return []
    found = _expand(pattern.parent)
    if pattern.name == "**":
        for folder in found:  # grows as it is walked
            found += [c for c in folder.children() if c.is_folder() and _is_visible(c.name)]
        return found
    return [
        child
        for folder in found
        for child in folder.children()
        if child.name == pattern.name
        or (fnmatchcase(child.name, pattern.name) and _is_visible(child.name))
    ]


def find_files(pattern: str, output: str) -> list[SourceFile]:
    """In name order. A folder or glob never takes in files of the warehouse at `output`."""
    found = {}
    for match in _expand(Location(pattern)):
        if not match.is_folder():
            found[match] = match.info()
            continue
        for name, info in match.files().items():
            path = PurePosixPath(name)
            if all(map(_is_visible, path.parts)) and path.suffix.lower() in DATA_SUFFIXES:
                found[match / name] = info
    # The warehouse may also be the folder that holds the input, so only its own parts are skipped.
    parts = r"/(model/|evaluation\.parquet$|report\.html$|_work/|_meta/|\w+/batch=)"
    own = re.compile(re.escape(output) + parts)
    return [
        SourceFile(location, info.size, info.mtime_ns or 0)
        for location, info in sorted(found.items())
        if own.match(pattern) or not own.match(location.uri)
    ]


def path_on(pattern: str, day: dt.date) -> str:
    return DATE_FIELD.sub(lambda field: day.strftime(field[1] or "%Y-%m-%d"), pattern)


def find_days(pattern: str, output: str) -> list[dt.date]:
    """The days for which a dated pattern has files, in order."""
    spelled = DATE_FIELD.sub(lambda field: field[1] or "%Y-%m-%d", pattern)
    fields = re.findall("%[Ymd]", spelled)
    wildcard = re.sub("%[Ymd]", lambda field: "[0-9]" * _DIGITS[field[0]], spelled)
    digits = "".join(
        rf"(\d{{{_DIGITS[part]}}})"
        if part in _DIGITS
        else ".*?"
        if part[0] in "*?["
        else re.escape(part)
        for part in re.findall(r"%[Ymd]|\*\*/|\[.*?]|.", spelled)
    )
    days = set()
    for file in find_files(wildcard, output):
        if match := re.match(digits, file.location.uri):
            parts = dict(zip(fields, map(int, match.groups()), strict=True))
            with suppress(ValueError):  # digits that are no date
                days.add(dt.date(parts["%Y"], parts["%m"], parts["%d"]))
    return sorted(day for day in days if find_files(path_on(pattern, day), output))
