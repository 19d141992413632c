"""The one way to reach storage: a path or URI, on the driver and on the executors alike."""

import errno
import json
import os
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import copy_context
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, TypeVar

import pyarrow as pa
from pyarrow import fs

from wmil.core import uris
from wmil.errors import WarehouseBusyError
from wmil_jobs.store import cache

if TYPE_CHECKING:
    from pyarrow.dataset import Dataset

LEASES = "_meta/leases"
# The number of each lease that this run has taken, by the URI of the warehouse. See lock.py.
lease_tokens: dict[str, int] = {}
REQUESTS_AT_ONCE = 32  # a request to an object store mostly waits

T = TypeVar("T")
R = TypeVar("R")


def in_parallel(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map a function that mostly waits for storage, in threads that share the caller's cache."""
    context = copy_context()
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        return list(pool.map(lambda item: context.copy().run(function, item), items))


@dataclass(frozen=True, order=True)
class Location:
    """A file or folder, on a local disk or in remote storage."""

    uri: str  # an absolute path, or scheme://authority/path

    def __str__(self) -> str:
        return self.uri

    def __truediv__(self, name: str) -> "Location":
        is_top = self.uri.endswith("://")  # of the default name node, as in hdfs:///name
        return Location(f"{self.uri if is_top else self.uri.rstrip('/')}/{name}")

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
        """Whether a rename is atomic. On an object store it is a copy and a deletion."""
        return self._resolve()[0].type_name in {"local", "hdfs", "py::hdfs"}

    def _resolve(self) -> tuple[fs.FileSystem, str]:
        return uris.file_system(self.uri)

    def _prepare_change(self) -> None:
        """Forget what was listed, and refuse if the warehouse's lease has passed to another run."""
        cache.current().forget()
        for root, token in list(lease_tokens.items()):
            if (
                self.uri.startswith(f"{root}/")
                and max(lease_numbers(Location(root)), default=0) != token
            ):
                raise WarehouseBusyError(
                    f"This run has lost its lease on {root} to another run, probably while it "
                    "was paused or cut off, and has stopped writing. Run again when the other "
                    "has finished."
                )

    def info(self) -> fs.FileInfo:
        known, (system, path) = cache.current(), self._resolve()
        if not (info := known.listed_info(self.uri)):
            if self.uri not in known.infos:
                known.infos[self.uri] = system.get_file_info(path)
            return known.infos[self.uri]
        if info.is_file and system.type_name == "s3":
            # Times go into keys. Asked about one file, S3 gives whole seconds; a listing may not.
            whole_seconds = info.mtime_ns // 10**9 * 10**9
            return fs.FileInfo(info.path, info.type, size=info.size, mtime_ns=whole_seconds)
        return info

    def exists(self) -> bool:
        return bool(self.info().type != fs.FileType.NotFound)

    def is_folder(self) -> bool:
        return bool(self.info().type == fs.FileType.Directory)

    def _list(self, recursive: bool) -> dict[str, fs.FileInfo]:
        known = cache.current()
        if (entries := known.listing(self.uri, recursive)) is not None:
            return entries
        system, path = self._resolve()
        # Arrow shows only those folders of Google's storage that have a marker object. The others
        # are found from the files below them.
        hides_folders = system.type_name == "gcs"
        try:
            found = system.get_file_info(fs.FileSelector(path, True, recursive or hides_folders))
        except NotADirectoryError:
            return {}
        entries = {info.path[len(path) :].strip("/"): info for info in found}
        if hides_folders:
            above = {str(folder) for name in entries for folder in PurePosixPath(name).parents[:-1]}
            entries |= {
                name: fs.FileInfo(f"{path}/{name}", fs.FileType.Directory) for name in above
            }
        entries = dict(sorted(entries.items()))
        known.keep_listing(self.uri, entries, recursive or hides_folders)
        return entries if recursive else {n: info for n, info in entries.items() if "/" not in n}

    def children(self) -> list["Location"]:
        return [self / name for name in self._list(recursive=False)]

    def files(self) -> dict[str, fs.FileInfo]:
        """List all the files below this folder, by relative path, in order."""
        return {name: info for name, info in self._list(recursive=True).items() if info.is_file}

    def sizes(self) -> dict[str, int]:
        return {name: info.size for name, info in self.files().items()}

    def open(self) -> pa.NativeFile:
        system, path = self._resolve()
        return system.open_input_file(path)

    def map(self) -> pa.NativeFile:
        """Open a file that never changes; a local one is mapped into memory."""
        return pa.memory_map(self.uri) if self.is_local else self.open()

    def read_bytes(self) -> bytes:
        known = cache.current()
        if (data := known.contents.get(self.uri)) is None:
            if (info := known.listed_info(self.uri)) and info.type == fs.FileType.NotFound:
                raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), self.uri)
            with self.open() as file:
                data = known.contents[self.uri] = bytes(file.read())
        return data

    def read_json(self) -> Any:
        return json.loads(self.read_bytes())

    def make_folder(self) -> None:
        system, path = self._resolve()
        if self.can_rename:
            system.create_dir(path)

    @contextmanager
    def create(self) -> Iterator[pa.NativeFile]:
        """Write a file that appears whole or not at all.

        After a failure, a file that was already there is as it was.
        """
        with self._draft_and_rename() if self.can_rename else self._draft_and_upload() as file:
            yield file

    def _draft(self) -> "Location":
        return self.parent / f".{uuid.uuid4().hex}.draft"

    @contextmanager
    def _draft_and_rename(self) -> Iterator[pa.NativeFile]:
        self._prepare_change()
        self.parent.make_folder()
        draft = self._draft()
        system, path = draft._resolve()
        try:
            with system.open_output_stream(path, compression=None) as file:
                yield file
            draft.rename(self)
        except BaseException:
            with suppress(OSError):
                system.delete_file(path)
            raise

    @contextmanager
    def _draft_and_upload(self) -> Iterator[pa.NativeFile]:
        # Arrow cannot abort an upload: closing the stream after an error would publish the part
        # written so far. So the upload starts only when a local draft is complete.
        system, path = self._resolve()
        with tempfile.NamedTemporaryFile(prefix="wmil-") as draft:
            with pa.OSFile(draft.name, "wb") as file:
                yield file
            self._prepare_change()
            # Azure's upload starts by emptying the file, whereas a copy replaces it at once.
            place = self._draft() if system.type_name == "abfs" else self
            target = place._resolve()[1]
            fs.copy_files(draft.name, target, destination_filesystem=system, use_threads=False)
            if target != path:
                place.rename(self)

    def write_bytes(self, data: bytes) -> None:
        with self.create() as file:
            file.write(data)

    def write_json(self, value: object) -> None:
        self.write_bytes(as_json(value))

    def rename(self, target: "Location") -> None:
        target._prepare_change()
        system, path = self._resolve()
        if self.can_rename:
            target.parent.make_folder()
            system.move(path, target._resolve()[1])
        else:  # Arrow's `move` does the same on S3, but needs folders on the others
            system.copy_file(path, target._resolve()[1])
            system.delete_file(path)

    def delete(self) -> None:
        """Delete a file or a folder, if it is there."""
        self._prepare_change()
        system, path = self._resolve()
        kind = system.get_file_info(path).type
        if kind == fs.FileType.Directory and system.type_name in {"gcs", "abfs"}:
            # Arrow's `delete_dir` needs a marker object on Google's storage, and a batch request
            # on Azure's. Without its files, a folder is gone, or takes no space.
            in_parallel(system.delete_file, [info.path for info in self.files().values()])
        elif kind == fs.FileType.Directory:
            system.delete_dir(path)
        elif kind != fs.FileType.NotFound:
            system.delete_file(path)


def as_json(value: object) -> bytes:
    return json.dumps(value, indent=1, default=str).encode()


def lease_numbers(root: Location) -> list[int]:
    """List the numbers of a warehouse's leases as they are now. Only the highest counts."""
    system, path = (root / LEASES)._resolve()
    found = system.get_file_info(fs.FileSelector(path, allow_not_found=True))
    names = (info.base_name.removesuffix(".json") for info in found)
    return sorted(int(name) for name in names if name.isdecimal())


def export_access() -> str:
    """Pack this run's storage secrets and lease tokens, for another process that works for it."""
    return json.dumps({"secrets": uris.secrets, "lease_tokens": lease_tokens})


def import_access(exported: str) -> None:
    """Adopt the result of `export_access`. A reused worker forgets the previous run's."""
    access = json.loads(exported)
    for own, given in ((uris.secrets, access["secrets"]), (lease_tokens, access["lease_tokens"])):
        own.clear()
        own.update(given)


def arrow_dataset(
    files: Mapping[Location, str], column: str, same_columns: bool = False
) -> "Dataset":
    """Open Parquet files as one table, with a further column that holds each file's given value.

    Files of one value have the same columns, so one footer is read for each; with `same_columns`,
    one for all.
    """
    from pyarrow import dataset  # slow to import

    from wmil_jobs.store.datasets import FileDataset

    system, parquet = next(iter(files))._resolve()[0], dataset.ParquetFileFormat()
    fragments = [
        parquet.make_fragment(file._resolve()[1], system, dataset.field(column) == value)
        for file, value in files.items()
    ]
    samples = dict(zip(files.values(), fragments, strict=True)).values()
    schemas = in_parallel(lambda f: f.physical_schema, fragments[:1] if same_columns else samples)
    schema = pa.unify_schemas([*schemas, pa.schema([(column, pa.string())])])
    return FileDataset(fragments, schema, parquet, system)


def locate(path: str, base: str | None = None) -> Location:
    """Interpret a path or URI that a user gave. A relative path starts at `base`, or here."""
    return Location(uris.absolute_uri(path, base))
