"""Find the input files that a file name, folder, glob or dated pattern stands for."""

import datetime as dt
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from pyarrow.fs import FileInfo
from wcmatch import glob

from wmil_jobs.config import DATE_FIELD
from wmil_jobs.store.cache import caching
from wmil_jobs.store.storage import Location

# In a folder, only these and files with no suffix are data. A glob takes whatever it matches.
DATA_SUFFIXES = {".parquet", ".pq", ".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson"}
DATA_SUFFIXES |= {".xlsx", ".zip", ".gz", ".bz2", ".xz", ".zst", ".zstd"}

_GLOB = glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX
_DIGITS = {"%Y": 4, "%m": 2, "%d": 2}
# Input may have been put inside the warehouse, so only the warehouse's own parts are left out.
WAREHOUSE_PARTS = r"/(models?/|evaluation\.parquet$|report\.html$|_work/|_meta/|\w+/batch=)"
# These formats keep old files beside the present ones. Each has its log in a folder of this name.
_TABLE_FORMATS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata": "Iceberg"}
_TABLE_LOG = re.compile(r"(.*)/(_delta_log|\.hoodie|metadata(?=/[^/]*\.metadata\.json))/")


@dataclass(frozen=True)
class SourceFile:
    location: Location
    size: int
    modified_ns: int


@dataclass(frozen=True)
class Listing:
    """What was found for a pattern. Both lists are in name order."""

    files: list[SourceFile]
    skipped: list[Location]  # files that could hold reviews, but are not read
    base: Location  # the part of the pattern before any wildcard
    table_logs: list[Location]  # files in the logs of tables below it

    def managed_tables(self) -> Iterator[tuple[Location, str]]:
        """Yield the folder and format of each Delta, Iceberg or Hudi table that the files are in.

        A file that the pattern names by itself is taken to be meant.
        """
        if [file.location for file in self.files] == [self.base]:
            return
        logs = map(_TABLE_LOG.match, map(str, [*self.table_logs, *_logs_above(self.base)]))
        for folder, log in dict.fromkeys(match.groups() for match in logs if match):
            if any(file.location.uri.startswith(f"{folder}/") for file in self.files):
                yield Location(folder), _TABLE_FORMATS[log]


def _logs_above(folder: Location) -> Iterator[Location]:
    """List what may be a table's log in this folder and in those above it."""
    while folder.name:
        for name in _TABLE_FORMATS:
            with suppress(OSError):  # access may be limited to the input itself
                yield from (folder / name).children()
        if folder.parent.uri.endswith(":/"):  # the top of a bucket
            return
        folder = folder.parent


def _split_at_wildcard(pattern: str) -> tuple[Location, str]:
    """Return a pattern's fixed start and the glob below it. A name that exists is no glob."""
    base = Location(pattern)
    while re.search(r"[*?[]", base.uri) and not base.exists():
        base = base.parent
    below = pattern[len(base.uri) :].strip("/")
    return base, re.sub(r"(^|/)\*\*$", "", below)  # a folder is read with its subfolders anyway


@caching()
def _files_below(base: Location, below: str) -> dict[str, FileInfo]:
    """List, by their paths from `base`, all the files that the glob's first level lets through."""
    first = below.partition("/")[0]
    if first in {"", "**"}:
        return base.files()
    found, children = {}, base.children()
    names = glob.globfilter([child.name for child in children], first, flags=_GLOB)
    if not base.is_local and 2 * sum((base / name).is_folder() for name in names) > len(children):
        base.files()  # one listing, instead of one for each day's folder
    for name in names:
        if (info := (base / name).info()).is_file:
            found[name] = info
        else:
            found |= {f"{name}/{inner}": info for inner, info in (base / name).files().items()}
    return found


def is_hidden(name: str) -> bool:
    """Tell whether a name is one that editors, Spark or spreadsheets give to their own files."""
    return name.startswith((".", "~$")) or (name.startswith("_") and "=" not in name)


def _with_date_formats(pattern: str) -> str:
    """Replace each `{date}` with its format."""
    return DATE_FIELD.sub(lambda field: field[1] or "%Y-%m-%d", pattern)


def _for_any_day(pattern: str) -> str:
    """Replace each `{date}` with a glob that matches every date."""
    if not DATE_FIELD.search(pattern):
        return pattern
    return re.sub("%[Ymd]", lambda field: "[0-9]" * _DIGITS[field[0]], _with_date_formats(pattern))


def list_files(pattern: str, output: str) -> Listing:
    """Find a pattern's files; those of every day if it is dated.

    A folder or glob never takes in files of the warehouse at `output`.
    """
    base, below = _split_at_wildcard(_for_any_day(pattern))
    if not below and (info := base.info()).is_file:
        return Listing([SourceFile(base, info.size, info.mtime_ns or 0)], [], base, [])
    found = _files_below(base, below)
    matched = set(glob.globfilter(list(found), below, flags=_GLOB)) if below else set()
    in_folders = glob.globfilter(list(found), f"{below}/**", flags=_GLOB) if below else found
    own = re.compile(re.escape(output) + WAREHOUSE_PARTS)
    files, skipped = [], []
    for name in sorted(matched.union(in_folders)):
        location, info, path = base / name, found[name], PurePosixPath(name)
        if own.match(location.uri) and not own.match(pattern):
            continue
        suffix = path.suffix.lower()
        hidden = [part for part in path.parts if is_hidden(part) and part not in below.split("/")]
        if not hidden and (name in matched or suffix in DATA_SUFFIXES or not suffix):
            files.append(SourceFile(location, info.size, info.mtime_ns or 0))
        elif not hidden or (suffix in DATA_SUFFIXES and all(h.startswith("_") for h in hidden)):
            skipped.append(location)
    logs = [base / name for name in found if _TABLE_LOG.match(f"/{name}")]
    return Listing(files, sorted(set(skipped) - set(logs)), base, logs)


def would_read(pattern: str, file: Location) -> bool:
    """Tell whether a file is one of a pattern's, or would be if it were written."""
    base, below = _split_at_wildcard(_for_any_day(pattern))
    folder, path = (os.path.realpath(at.uri) if at.is_local else at.uri for at in (base, file))
    if not path.startswith(f"{folder}/"):
        return path == folder
    name = PurePosixPath(path.removeprefix(f"{folder}/"))
    is_data = name.suffix.lower() in {*DATA_SUFFIXES, ""}
    globs = [below, f"{below}/**" * is_data] if below else ["**" * is_data]
    return not any(map(is_hidden, name.parts)) and glob.globmatch(name, globs, flags=_GLOB)


def find_files(pattern: str, output: str) -> list[SourceFile]:
    return list_files(pattern, output).files


def path_on(pattern: str, day: dt.date) -> str:
    return DATE_FIELD.sub(lambda field: day.strftime(field[1] or "%Y-%m-%d"), pattern)


def find_days(pattern: str, files: list[SourceFile]) -> list[dt.date]:
    """Return, in order, the days that a dated pattern gives to the files found for it."""
    base, _ = _split_at_wildcard(_for_any_day(pattern))
    dated = "/".join(_with_date_formats(pattern).split("/")[base.uri.rstrip("/").count("/") + 1 :])
    (regex,), _ = glob.translate(dated.removesuffix("/**"), flags=_GLOB)
    for field, digits in _DIGITS.items():
        # The first use of a field captures its digits, and any other must repeat them.
        regex = regex.replace(field, f"(?P<{field[1]}>[0-9]{{{digits}}})", 1)
        regex = regex.replace(field, f"(?P={field[1]})")
    days = set()
    for file in files:
        path = PurePosixPath(file.location.uri[len(base.uri) :].lstrip("/"))
        for match in filter(None, (re.match(regex, str(name)) for name in (path, *path.parents))):
            with suppress(ValueError):  # digits that are no date
                days.add(dt.date(int(match["Y"]), int(match["m"]), int(match["d"])))
    return sorted(days)
