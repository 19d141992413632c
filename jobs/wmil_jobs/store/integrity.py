"""Notice files whose content has changed although their size has not.

Manifests record a checksum for each file. Reading a whole warehouse takes long, so by default only
those files are verified that were modified after their manifest, and some more on a local disk.
"""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from io import BytesIO

from pyarrow.fs import FileInfo

from wmil.tables.schemas import TABLES
from wmil_jobs.store import index
from wmil_jobs.store.attempts import is_unreadable
from wmil_jobs.store.cache import caching
from wmil_jobs.store.layout import MANIFEST, Manifest, Warehouse, read_manifest
from wmil_jobs.store.ownership import is_own
from wmil_jobs.store.storage import Location, as_json, in_parallel

LOCAL_BYTES = 64_000_000  # a tenth of a second's reading
MODIFIED_BYTES = 1_000_000_000  # a writer verifies all that is modified, and a reader this much
OPENING_BYTES = 200_000  # opening a file takes about as long as reading this much


def checksum(file: Location) -> int:
    """Compute a file's CRC-32."""
    value = 0
    with file.open() as stream:
        while data := stream.read(1 << 22):
            value = zlib.crc32(data, value)
    return value


def _can_be_parsed(file: Location, thorough: bool) -> bool:
    """Check a file that has no checksum, as those of earlier releases, by its own format."""
    try:
        if file.name.endswith(".parquet"):
            import pyarrow.parquet as pq  # slow to import

            with file.open() as stream:
                parquet = pq.ParquetFile(stream)
                for group in range(parquet.num_row_groups * thorough):
                    parquet.read_row_group(group)
        elif file.name.endswith(".npz"):
            return not zipfile.ZipFile(BytesIO(file.read_bytes())).testzip()
        elif file.name.endswith(".json"):
            json.loads(file.read_bytes())
    except (zipfile.BadZipFile, ValueError, OSError) as error:
        if isinstance(error, OSError) and not is_unreadable(error):
            raise
        return False
    return True


@dataclass(frozen=True)
class _Stored:
    """A file, the manifest that has its checksum, and its name there."""

    file: Location
    info: FileInfo
    manifest: Location
    name: str
    written_after: Location | None = None  # what wmil wrote next, if that was not the manifest

    def is_corrupt(self, thorough: bool) -> bool:
        with suppress(FileNotFoundError):  # a run has just replaced it
            recorded = (read_manifest(self.manifest) or {}).get("checksums", {}).get(self.name)
            if recorded is None:
                return not _can_be_parsed(self.file, thorough)
            return bool(checksum(self.file) != recorded)
        return False


def _table_files(warehouse: Warehouse) -> Iterator[_Stored]:
    warehouse.list_tables()
    for batch, manifest in reversed(warehouse.manifests().items()):
        for table in manifest["files"].keys() & TABLES.keys():
            folder = warehouse.table(table, batch)
            for name, info in folder.files().items():
                if name in manifest["files"][table]:
                    yield _Stored(
                        folder / name, info, warehouse.manifest_file(batch), f"{table}/{name}"
                    )


def _other_files(warehouse: Warehouse) -> Iterator[_Stored]:
    """Yield the files of the published model and ledger, of stored models and of finished work."""
    card = read_manifest(warehouse.current_model / "model.json") or {}
    of_model = warehouse.models / f"{card.get('model_id')}/{MANIFEST}"
    for folder, last in (
        (warehouse.current_model, warehouse.current_model / "model.json"),
        (warehouse.root / "models", warehouse.meta / "ledger.json"),
    ):
        for name, info in folder.files().items():
            # The published card is compared with the stored one whenever it is needed.
            if is_own(warehouse, folder / name) and name != "model.json" and of_model.exists():
                yield _Stored(folder / name, info, of_model, f"model/{name}", last)
    for top in (warehouse.models, warehouse.work):
        for manifest in (top / name for name in top.files() if name.endswith(f"/{MANIFEST}")):
            for name, info in manifest.parent.files().items():
                if name != MANIFEST and is_own(warehouse, manifest.parent / name):
                    yield _Stored(manifest.parent / name, info, manifest, name)


def _verified_file(warehouse: Warehouse) -> Location:
    """Return the file whose time says up to when all modified files have been verified."""
    return warehouse.meta / "verified"


def _modified(warehouse: Warehouse, stored: list[_Stored]) -> list[_Stored]:
    verified = _verified_file(warehouse).info().mtime_ns or 0
    return [
        each
        for each in stored
        if (each.file.info().mtime_ns or 0)  # not `each.info`, which may be finer than the others
        > max(verified, (each.written_after or each.manifest).info().mtime_ns or 0)
    ]


def _within(room: int, stored: list[_Stored]) -> Iterator[_Stored]:
    for each in stored:
        if (cost := each.info.size + OPENING_BYTES) <= room:
            room -= cost
            yield each


def _cheap(warehouse: Warehouse, stored: list[_Stored]) -> list[_Stored]:
    """Choose what a reader verifies. In a warehouse that was just copied, all looks modified."""
    modified = sorted(_modified(warehouse, stored), key=lambda each: -each.info.mtime_ns)
    return [
        *_within(MODIFIED_BYTES, modified),
        *_within(LOCAL_BYTES * warehouse.root.is_local, stored),
    ]


def _corrupt(stored: list[_Stored], thorough: bool) -> set[Location]:
    chosen = {each.file: each for each in stored}
    verdicts = in_parallel(partial(_Stored.is_corrupt, thorough=thorough), chosen.values())
    return {file for file, is_corrupt in zip(chosen, verdicts, strict=True) if is_corrupt}


@caching()
def corrupt_tables(warehouse: Warehouse, thorough: bool = False) -> set[Location]:
    """Find the corrupt files of published batches. With `thorough`, every file is read."""
    stored = list(_table_files(warehouse))
    return _corrupt(stored if thorough else _cheap(warehouse, stored), thorough)


@caching()
def corrupt_models_and_work(warehouse: Warehouse, thorough: bool = False) -> set[Location]:
    """Find the corrupt files among all that are no batch's tables."""
    stored = list(_other_files(warehouse))
    return _corrupt(stored if thorough else _cheap(warehouse, stored), thorough)


def _with_verdicts(
    warehouse: Warehouse, batch: str, manifest: Manifest, corrupt: set[Location]
) -> Manifest:
    """Give each corrupt file the size null, and give a size back to one that has been restored."""
    files = {table: dict(sizes) for table, sizes in manifest["files"].items()}
    for table, sizes in files.items():
        for name, size in sizes.items():
            file = warehouse.table(table, batch) / name
            if file in corrupt:
                sizes[name] = None
            elif size is None and (info := file.info()).is_file:
                stored = _Stored(file, info, warehouse.manifest_file(batch), f"{table}/{name}")
                sizes[name] = None if stored.is_corrupt(thorough=True) else info.size
    return manifest | {"files": files}


def invalidate_corrupt(warehouse: Warehouse, thorough: bool = False) -> bool:
    """Make corrupt files count as missing, and tell whether there were any.

    The caller holds the lock. A table's file is only marked in its manifest, since its input may be
    gone and part of it could still be saved. Any other is deleted.
    """
    with caching():
        tables, others = list(_table_files(warehouse)), list(_other_files(warehouse))
        is_any_modified = bool(_modified(warehouse, [*tables, *others]))
        of_tables, of_others = (
            _corrupt(
                own if thorough else _modified(warehouse, own) + _cheap(warehouse, own), thorough
            )
            for own in (tables, others)
        )
        judged = {
            warehouse.relative(warehouse.manifest_file(batch)): as_json(new)
            for batch, manifest in warehouse.manifests().items()
            if (new := _with_verdicts(warehouse, batch, manifest, of_tables)) != manifest
        }
    for path, content in judged.items():
        (warehouse.root / path).write_bytes(content)
    index.note(warehouse.root, judged)
    in_parallel(Location.delete, of_others)
    if is_any_modified:
        _verified_file(warehouse).write_bytes(b"")
    return bool(of_tables or of_others)
