"""Swap finished folders into place.

A journal is written before the first swap and removed after the last, and every step can be
repeated. So whatever stops a run, the next one completes the swap. Until then, readers
find the files through snapshot.py.
"""

import uuid
from collections.abc import Container
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from pydantic import BaseModel

from wmil_jobs.store import index
from wmil_jobs.store.layout import Manifest, Warehouse, read_manifest
from wmil_jobs.store.ownership import is_own, remove
from wmil_jobs.store.storage import Location, as_json, in_parallel


class Swap(NamedTuple):
    """A finished folder, the folder that it replaces, and the names of the files that result.

    The target's files that are named in `kept` stay: the user's own, and any that are still right.
    """

    new: str
    target: str
    names: list[str]
    kept: tuple[str, ...] = ()


class Journal(BaseModel):
    """The publication in progress. Its paths are relative, since a warehouse may be moved."""

    swaps: list[Swap] = []
    manifests: dict[str, Manifest] = {}

    @classmethod
    def read(cls, warehouse: Warehouse) -> "Journal":
        """Return an empty journal if nothing is being published."""
        return cls.model_validate(read_manifest(_journal_file(warehouse)) or {})

    @cached_property
    def batches(self) -> dict[str, Manifest]:
        """The manifests of the batches that are being published, by batch."""
        paths = {PurePosixPath(name): content for name, content in self.manifests.items()}
        return {path.stem: content for path, content in paths.items() if path.match("batches/*")}

    @cached_property
    def _by_target(self) -> dict[str, Swap]:
        return {swap.target: swap for swap in self.swaps}

    def swap_to(self, warehouse: Warehouse, folder: Location) -> Swap | None:
        return self._by_target.get(warehouse.relative(folder))


def _journal_file(warehouse: Warehouse) -> Location:
    return warehouse.meta / "publishing.json"


def _rename_folder(root: Location, swap: Swap, trash: Location) -> None:
    new, target = root / swap.new, root / swap.target
    if new.exists():
        for name in swap.kept:
            if (target / name).exists():
                (target / name).rename(new / name)
        if target.exists():
            target.rename(trash)
        new.rename(target)


def _move_files(root: Location, swaps: list[Swap]) -> None:
    """Swap folders in an object store, which copies each file within itself.

    Every old file goes first, even one that a new file of its name would replace. A reader of a
    folder may then find files missing, but never old ones beside new ones.
    """

    def plan(swap: Swap) -> tuple[list[Location], list[tuple[Location, Location]]]:
        new, target = root / swap.new, root / swap.target
        waiting = new.files()
        old = set(target.files()) - (set(swap.names) - set(waiting)) - set(swap.kept)
        return [target / name for name in old], [(new / name, target / name) for name in waiting]

    plans = in_parallel(plan, swaps)
    in_parallel(Location.delete, [file for old, _ in plans for file in old])
    in_parallel(lambda move: move[0].rename(move[1]), [m for _, moves in plans for m in moves])


def finish_publishing(warehouse: Warehouse) -> None:
    """Carry out what the journal holds, if there is one."""
    journal, root, trash = Journal.read(warehouse), warehouse.root, warehouse.work / "trash"
    if not (journal.swaps or journal.manifests):
        return
    remove(warehouse, trash)
    if all((root / swap.target).can_rename for swap in journal.swaps):
        for swap in journal.swaps:
            _rename_folder(root, swap, trash / uuid.uuid4().hex)
    else:
        _move_files(root, journal.swaps)
    manifests = {path: as_json(content) for path, content in journal.manifests.items()}
    in_parallel(lambda path: (root / path).write_bytes(manifests[path]), manifests)
    index.note(root, manifests)
    _journal_file(warehouse).delete()
    remove(warehouse, trash)


def swap_in(
    warehouse: Warehouse,
    swaps: dict[Location, Location],
    manifests: dict[Location, Manifest],
    kept: Container[Location] = (),
) -> None:
    """Move each new folder to its target, then write the manifests.

    Of the targets' files, those in `kept` stay, as do all that are not wmil's.
    """

    def planned(new: Location) -> Swap:
        target = swaps[new]
        staying = [
            n for n in target.files() if target / n in kept or not is_own(warehouse, target / n)
        ]
        names = [*new.files(), *(name for name in staying if target / name in kept)]
        return Swap(warehouse.relative(new), warehouse.relative(target), names, tuple(staying))

    journal = Journal(
        swaps=in_parallel(planned, swaps),
        manifests={warehouse.relative(file): content for file, content in manifests.items()},
    )
    _journal_file(warehouse).write_json(journal.model_dump())
    finish_publishing(warehouse)
