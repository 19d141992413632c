"""What a reader sees of a warehouse: whole batches only, even after a run died while publishing.

A batch counts as published from the moment its journal is written (see publishing.py). Each of its
files is then either in its table's folder or still waiting in `_work/`, and a snapshot finds it in
either place. Readers take no lock and change nothing.
"""

from dataclasses import dataclass, replace
from functools import cached_property

from wmil_jobs.stages.ingest import UNDATED, day_of, was_scheduled
from wmil_jobs.stages.score import ScoreResult
from wmil_jobs.store.cache import caching
from wmil_jobs.store.integrity import corrupt_tables
from wmil_jobs.store.journal import Journal
from wmil_jobs.store.layout import Manifest, Warehouse, read_manifest
from wmil_jobs.store.ownership import is_own
from wmil_jobs.store.storage import Location, in_parallel


@dataclass(frozen=True)
class PublishedBatch:
    name: str
    manifest: Manifest
    files: dict[str, list[Location]]  # by table, in name order
    damage: str | None  # what is wrong, if the batch is not whole

    @property
    def result(self) -> ScoreResult:
        return ScoreResult.published_in(self.manifest)

    @property
    def is_scheduled(self) -> bool:
        return was_scheduled(self.name, self.manifest)

    @property
    def is_counted(self) -> bool:
        """Whether its reviews are the user's own: it is scheduled, or was asked to be counted."""
        return self.is_scheduled or bool(self.manifest.get("in_findings"))

    @property
    def fault(self) -> str:
        """A sentence on the damage, with its remedy."""
        return (
            f"The batch {self.name} is damaged, and is left out: {self.damage}. "
            f"`wmil {'run' if self.is_scheduled else 'score'}` writes it again from its input."
        )

    @property
    def age(self) -> tuple[int, str]:
        """A sort key: the back catalogue, the days, then what `wmil score` wrote, as it came."""
        if self.is_scheduled:
            return bool(day_of(self.name)), self.name
        return 2, self.manifest.get("published", "")


@dataclass(frozen=True)
class Snapshot:
    """The published files as they were when this object first looked."""

    warehouse: Warehouse
    thorough: bool = False  # whether every file is verified, and not only where that is cheap

    @classmethod
    def of(cls, warehouse: Warehouse) -> "Snapshot":
        warehouse.check_format()
        return cls(warehouse)

    @cached_property
    def journal(self) -> Journal:
        return Journal.read(self.warehouse)

    @cached_property
    def names(self) -> set[str]:
        """The names of the batches, whole or not, which are known without listing the tables."""
        return {*self.journal.batches, *self.warehouse.batches()}

    @cached_property
    def _all_batches(self) -> list[PublishedBatch]:
        batches = self._look(doubted=[])
        # Files also seem to be missing if a run moved them while they were being listed, or if
        # the index is out of date.
        if doubted := [batch.name for batch in batches if batch.damage]:
            batches = replace(self)._look(doubted)
        return sorted(batches, key=lambda batch: batch.age)

    def _look(self, doubted: list[str]) -> list[PublishedBatch]:
        """Find every batch's files. The manifests of `doubted` are not taken from the index."""
        with caching():
            names = self.names
            in_parallel(self.warehouse.manifest, doubted)
            manifests = self.warehouse.manifests() | self.journal.batches
            self.warehouse.list_tables()
            corrupt = corrupt_tables(self.warehouse, self.thorough)
            return [self._read_batch(name, manifests.get(name), corrupt) for name in names]

    @property
    def batches(self) -> list[PublishedBatch]:
        """The whole batches, oldest first."""
        return [batch for batch in self._all_batches if not batch.damage]

    @property
    def counted(self) -> list[PublishedBatch]:
        """The whole batches that the findings are about, oldest first.

        What `wmil score` wrote may be anyone's reviews, so it counts only if there is nothing else.
        """
        has_own = any(batch.is_counted for batch in self._all_batches)
        return [batch for batch in self.batches if batch.is_counted or not has_own]

    @property
    def damaged(self) -> list[PublishedBatch]:
        return [batch for batch in self._all_batches if batch.damage]

    @property
    def model_card(self) -> Manifest | None:
        """The contents of the published model's `model.json`."""
        for file in self._sizes(self.warehouse.current_model):
            if file.name == "model.json":
                return read_manifest(file)
        return None

    def files(self, table: str) -> dict[Location, str]:
        """List a table's files, each with the name of its batch."""
        if table == "models":  # the ledger's table belongs to no scored batch
            found = self._sizes(self.warehouse.table(table, UNDATED))
            own = (file for file in found if is_own(self.warehouse, file))
            return {file: UNDATED for file in own if file.name.endswith(".parquet")}
        return {file: batch.name for batch in self.batches for file in batch.files.get(table, [])}

    def _sizes(self, folder: Location) -> dict[Location, int]:
        """List the files of a published folder, or those that are on their way to it."""
        found = {name: (folder / name, size) for name, size in folder.sizes().items()}
        if swap := self.journal.swap_to(self.warehouse, folder):
            new = self.warehouse.root / swap.new
            found |= {name: (new / name, size) for name, size in new.sizes().items()}
            found = {name: found[name] for name in swap.names if name in found}
        return dict(found.values())

    def _read_batch(
        self, name: str, manifest: Manifest | None, corrupt: set[Location]
    ) -> PublishedBatch:
        if not manifest:
            return PublishedBatch(name, {}, {}, "its manifest cannot be read")
        files = {}
        for table, listed in manifest["files"].items():
            present = self._sizes(self.warehouse.table(table, name))
            files[table] = [
                file
                for file, size in present.items()
                if listed.get(file.name) == size and file not in corrupt
            ]
        short = [table for table in files if len(files[table]) < len(manifest["files"][table])]
        damage = f"files of {', '.join(short)} are missing or changed" if short else None
        return PublishedBatch(name, manifest, files, damage)
