"""The extract's files in the warehouse: segments that each hold some batches, and an index.

A file is named by a hash of its content, and the index is written last. Whatever is missing,
damaged or of another version is ignored, and made again from the tables. So no lock is needed.
"""

import hashlib
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from wmil_jobs.registry.snapshot import PublishedBatch, Snapshot
from wmil_jobs.stages.keys import digest
from wmil_jobs.store.layout import Warehouse, read_manifest
from wmil_jobs.store.storage import Location

_INDEX, _STORED = "index.json", re.compile(r"[0-9a-f]{24}\.parquet")


def stamp_of(batch: PublishedBatch) -> str:
    """Name a batch's contents. A batch that is replaced or rescored gets another stamp.

    It leaves out the time and the files' names, since it also breaks ties between quotes, and equal
    runs should give equal reports. It is short, because DuckDB compares up to twelve bytes fastest.
    """
    sizes = [sorted(files.values()) for files in batch.manifest["files"].values()]
    return digest(batch.name, batch.manifest["key"], sizes)[:12]


def folder_of(warehouse: Warehouse) -> Location:
    return warehouse.work / "extract"


class Segment(BaseModel):
    stamps: list[str]
    reviews: int
    files: dict[str, str]  # by table


class Index(BaseModel):
    version: str = ""
    segments: list[Segment] = []
    texts: str | None = None  # the file of the reviews that have been quoted

    @classmethod
    def read(cls, folder: Location) -> "Index":
        try:
            return cls.model_validate(read_manifest(folder / _INDEX) or {})
        except ValidationError:
            return cls()

    @property
    def files(self) -> set[str]:
        names = {name for segment in self.segments for name in segment.files.values()}
        return names | set(filter(None, [self.texts]))


def _content_name(file: Path) -> str:
    with file.open("rb") as stream:
        return f"{hashlib.file_digest(stream, 'sha256').hexdigest()[:24]}.parquet"


@dataclass(frozen=True)
class Store:
    """Moves files between the warehouse's `folder` and a local one, where DuckDB works on them."""

    folder: Location
    local: Path

    def _download(self, name: str) -> bool:
        try:
            with (self.folder / name).open() as source, (self.local / name).open("wb") as copy:
                shutil.copyfileobj(source, copy, 1 << 23)
        except FileNotFoundError:
            return False
        return _content_name(self.local / name) == name

    def load(self, version: str) -> Index:
        """Download the stored files, and return an index of those that are whole."""
        stored = Index.read(self.folder)
        if stored.version != version:
            return Index(version=version)
        whole = set(filter(self._download, stored.files))
        return Index(
            version=version,
            segments=[s for s in stored.segments if whole.issuperset(s.files.values())],
            texts=stored.texts if stored.texts in whole else None,
        )

    def adopt(self, draft: Path) -> str:
        """Give a finished local file its name, and return that."""
        return draft.rename(self.local / _content_name(draft)).name

    def save(self, index: Index, loaded: Index) -> None:
        """Upload what has changed since `loaded`, and delete what is no longer listed."""
        if index == loaded:
            return
        for name in index.files - loaded.files:
            with (self.local / name).open("rb") as source, (self.folder / name).create() as copy:
                shutil.copyfileobj(source, copy, 1 << 23)
        (self.folder / _INDEX).write_json(index.model_dump())
        for name in self.folder.files().keys() - index.files:
            if _STORED.fullmatch(name):
                with suppress(FileNotFoundError):  # another process was quicker
                    (self.folder / name).delete()


def needless_files(snapshot: Snapshot) -> list[Location]:
    """List what `wmil clean` deletes: strays, or all if it has reviews that the tables have not."""
    folder = folder_of(snapshot.warehouse)
    index, published = Index.read(folder), set(map(stamp_of, snapshot.counted))
    if not index.segments or any(set(segment.stamps) - published for segment in index.segments):
        return [folder]
    return [file for file in folder.children() if file.name not in {*index.files, _INDEX}]
