"""`_meta/index.json`: a copy of the manifests of all days, which one request can read.

It only saves requests. A manifest that is missing from it, or whose file has another size or
time, is read from its own file.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from pyarrow.fs import FileInfo

from wmil_jobs.store import cache
from wmil_jobs.store.storage import Location, in_parallel

VERSION = 1
# The folders whose manifests are copied, and how the manifests' names end.
PUBLISHED, INGESTED = "_meta/batches", "_work/ingest"
_ENDINGS = {PUBLISHED: ".json", INGESTED: "/_manifest.json"}


class _Copy(NamedTuple):
    text: str
    modified_ns: int | None  # of its file, if that has been looked at


def _file(root: Location) -> Location:
    return root / "_meta/index.json"


def _read(root: Location) -> dict[str, _Copy]:
    with suppress(FileNotFoundError, NotADirectoryError, ValueError):
        if (stored := _file(root).read_json())["version"] == VERSION:
            return {path: _Copy(*copy) for path, copy in stored["manifests"].items()}
    return {}


def _write(root: Location, copies: Mapping[str, _Copy]) -> None:
    _file(root).write_bytes(json.dumps({"version": VERSION, "manifests": copies}).encode())


def _list(root: Location, *folders: str) -> dict[str, FileInfo]:
    return {
        f"{folder}/{name}": info
        for folder in folders
        for name, info in (root / folder).files().items()
        if name.endswith(_ENDINGS[folder])
    }


def _text_of(file: Location) -> str:
    try:
        return file.read_bytes().decode(errors="replace")
    except FileNotFoundError:  # it has gone since it was listed
        return ""


def recall(root: Location, *folders: str) -> None:
    """Put the manifests in these folders into the enclosing `caching()`."""
    copies, contents, unknown = _read(root), cache.current().contents, []
    for path, info in _list(root, *folders).items():
        copy = copies.get(path, _Copy("", 0))
        if len(data := copy.text.encode()) == info.size and copy.modified_ns in {
            None,
            info.mtime_ns,
        }:
            contents.setdefault((root / path).uri, data)
        else:
            unknown.append(root / path)
    in_parallel(_text_of, unknown)


def note(root: Location, written: Mapping[str, bytes]) -> None:
    """Copy the manifests that are being published, by path. The caller holds the lock."""
    new = {p: _Copy(data.decode(), None) for p, data in written.items() if p.startswith(PUBLISHED)}
    if new:
        _write(root, _read(root) | new)


def refresh(root: Location) -> None:
    """Copy every manifest that has changed in any way. The caller holds the lock."""
    old, present = _read(root), _list(root, *_ENDINGS)
    times = {path: info.mtime_ns for path, info in present.items()}
    changed = [path for path in present if path not in old or old[path].modified_ns != times[path]]
    if changed or old.keys() != present.keys():
        texts = dict(zip(changed, in_parallel(_text_of, [root / p for p in changed]), strict=True))
        new = {path: _Copy(text, times[path]) for path, text in texts.items()}
        _write(root, {path: new.get(path) or old[path] for path in present})
