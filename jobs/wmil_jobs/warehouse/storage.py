"""The one way to reach storage: a path or URI, on the driver and on the executors alike."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import fs

from wmil.errors import SettingsError

_LOCAL = fs.LocalFileSystem()
_HADOOP_SCHEMES = {"s3a": "s3", "s3n": "s3"}


@cache
def _connect(scheme: str, authority: str) -> tuple[fs.FileSystem, str]:
    try:
        return fs.FileSystem.from_uri(f"{_HADOOP_SCHEMES.get(scheme, scheme)}://{authority}")
    except (pa.ArrowException, OSError) as error:
        raise SettingsError(
            f"Cannot reach {scheme}:// storage: {error}. See 'Storage' in docs/cluster.md."
        ) from error


@dataclass(frozen=True, order=True)
class Location:
    uri: str  # an absolute path, or scheme://authority/path

    def __str__(self) -> str:
        return self.uri

    def __truediv__(self, name: str) -> "Location":
        return Location(f"{self.uri.rstrip('/')}/{name}")

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]

    @property
    def parent(self) -> "Location":
        return Location(self.uri.rpartition("/")[0] or "/")

    @property
    def is_local(self) -> bool:
        return "://" not in self.uri

    @property
    def can_rename(self) -> bool:
        """Object stores cannot, but they show a file only once it is whole."""
        return self._resolve()[0].type_name in {"local", "hdfs"}

    def _resolve(self) -> tuple[fs.FileSystem, str]:
        if self.is_local:
            return _LOCAL, self.uri
        scheme, _, rest = self.uri.partition("://")
        authority, _, path = rest.partition("/")
        system, root = _connect(scheme, authority)
        return system, f"{root.rstrip('/')}/{path}".rstrip("/")

    def info(self) -> fs.FileInfo:
        system, path = self._resolve()
        return system.get_file_info(path)

    def exists(self) -> bool:
        return bool(self.info().type != fs.FileType.NotFound)

    def is_folder(self) -> bool:
        return bool(self.info().type == fs.FileType.Directory)

    def _list(self, recursive: bool) -> dict[str, fs.FileInfo]:
        system, path = self._resolve()
        try:
            found = system.get_file_info(fs.FileSelector(path, True, recursive))
        except NotADirectoryError:
            return {}
        return dict(sorted((info.path[len(path) :].lstrip("/"), info) for info in found))

    def children(self) -> list["Location"]:
        return [self / name for name in self._list(recursive=False)]

    def files(self) -> dict[str, fs.FileInfo]:
        """All the files below, by relative path, in order."""
        return {name: info for name, info in self._list(recursive=True).items() if info.is_file}

    def sizes(self) -> dict[str, int]:
        return {name: info.size for name, info in self.files().items()}

    def open(self) -> pa.NativeFile:
        system, path = self._resolve()
        return system.open_input_file(path)

    def map(self) -> pa.NativeFile:
        """Like `open`, without copying where that can be done. For files that never change."""
        return pa.memory_map(self.uri) if self.is_local else self.open()

    def read_bytes(self) -> bytes:
        with self.open() as file:
            return bytes(file.read())

    def read_json(self) -> Any:
        return json.loads(self.read_bytes())

    def make_folder(self) -> None:
        system, path = self._resolve()
        if self.can_rename:
            system.create_dir(path)

    @contextmanager
    def create(self) -> Iterator[pa.NativeFile]:
        """Write a file that appears whole or not at all, so a task may safely run twice."""
        self.parent.make_folder()
        draft = self.parent / f".{uuid.uuid4().hex}.draft" if self.can_rename else self
        system, path = draft._resolve()
        try:
            with system.open_output_stream(path, compression=None) as file:
                yield file
            if draft != self:
                draft.rename(self)
        except BaseException:
            with suppress(OSError):
                draft.delete()
            raise

    def write_bytes(self, data: bytes) -> None:
        with self.create() as file:
            file.write(data)

    def write_json(self, value: Any) -> None:
        self.write_bytes(json.dumps(value, indent=1, default=str).encode())

    def rename(self, target: "Location") -> None:
        system, path = self._resolve()
        target.parent.make_folder()
        system.move(path, target._resolve()[1])

    def delete(self) -> None:
        """A file or a folder, if it is there."""
        system, path = self._resolve()
        if self.is_folder():
            system.delete_dir(path)
        elif self.exists():
            system.delete_file(path)


def arrow_dataset(files: list[Location], partition: str) -> Any:
    """Parquet files as one table, with the text after `partition=` in their paths as a column."""
    from pyarrow import dataset  # slow to import

    (system, *_), paths = zip(*(file._resolve() for file in files), strict=True)
    named = pa.schema([(partition, pa.string())])
    schemas = [
        part.physical_schema
        for part in dataset.dataset(list(paths), filesystem=system).get_fragments()
    ]
    partitioning = dataset.partitioning(named, flavor="hive")
    schema = pa.unify_schemas([*schemas, named])
    return dataset.dataset(list(paths), schema, filesystem=system, partitioning=partitioning)


def locate(path: str, base: str) -> Location:
    """A relative path starts at the folder `base`."""
    path = path.removeprefix("file://")
    if "://" in path:
        return Location(path.rstrip("/"))
    return Location(os.path.normpath(Path(base, Path(path).expanduser())))
