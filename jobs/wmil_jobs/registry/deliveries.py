"""`_meta/catalog.json`: which batches have been delivered to `output.catalog`, table by table.

A batch is noted only after Spark has committed it, and delivering it again does no harm. So
whatever stops a run, the next one delivers the rest.
"""

from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel

from wmil.tables.findings import FINDINGS_VERSION, VIEWS
from wmil.tables.schemas import TABLES
from wmil_jobs.config import Config
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.stages.ingest import UNDATED
from wmil_jobs.stages.keys import digest
from wmil_jobs.store.layout import Warehouse, read_manifest
from wmil_jobs.store.storage import Location

FORMAT_VERSION = 1
MODELS = "models"
FINDINGS = (*VIEWS, "alerts")  # of all batches together
CATALOG_TABLES = (*TABLES, MODELS, *FINDINGS)


@dataclass(frozen=True)
class Delivery:
    """One batch of one table, as the warehouse has it now."""

    stamp: str  # changes whenever the rows may have
    files: dict[Location, int]  # with their sizes


DROPPED = Delivery("dropped", {})
_TO_DROP = "to drop"  # the stamp of a delivered batch that `wmil drop` has removed since


def findings_folder(warehouse: Warehouse) -> Location:
    """Return the folder in which the pipeline leaves the `FINDINGS` for the job."""
    return warehouse.work / "findings"


def deliveries(snapshot: Snapshot) -> dict[str, dict[str, Delivery]]:
    """List what the catalog should hold, by table and batch."""
    stamps = {
        b.name: digest(b.manifest["key"], b.manifest.get("published")) for b in snapshot.batches
    }
    found: dict[str, dict[str, Delivery]] = {table: {} for table in CATALOG_TABLES}
    for batch in snapshot.batches:
        for table in TABLES:
            files = {f: batch.manifest["files"][table][f.name] for f in batch.files.get(table, [])}
            found[table][batch.name] = Delivery(stamps[batch.name], files)
    if models := snapshot.files(MODELS):
        found[MODELS][UNDATED] = Delivery(
            digest([f.name for f in models]), dict.fromkeys(models, 0)
        )
    stamp = digest(
        FINDINGS_VERSION, [stamps[batch.name] for batch in snapshot.counted], snapshot.model_card
    )
    for table in FINDINGS if snapshot.counted else ():
        file = findings_folder(snapshot.warehouse) / f"{table}-{stamp}.parquet"
        found[table][UNDATED] = Delivery(stamp, {file: 0})
    return found


class Delivered(BaseModel):
    """The stamps of the delivered batches, by table and batch."""

    format_version: int = FORMAT_VERSION
    catalog: str | None
    format: str
    stamps: dict[str, dict[str, str]] = {}

    @classmethod
    def read(cls, config: Config) -> Self:
        """Return the record for the configured catalog. One for another catalog does not count."""
        empty = cls(catalog=config.output.catalog, format=config.output.format)
        stored = read_manifest(_file(config)) or {}
        is_ours = empty.model_dump(exclude={"stamps"}).items() <= stored.items()
        return cls.model_validate(stored) if is_ours else empty

    def write(self, config: Config) -> None:
        _file(config).write_json(self.model_dump())

    def lacking(self, table: str, wanted: dict[str, Delivery]) -> dict[str, Delivery]:
        """Choose the batches to deliver. One that was dropped gets no rows."""
        known = self.stamps.get(table, {})
        wanted = {batch: DROPPED for batch in known if known[batch] == _TO_DROP} | wanted
        return {batch: each for batch, each in wanted.items() if known.get(batch) != each.stamp}

    def note(self, table: str, due: dict[str, Delivery]) -> None:
        known = self.stamps.get(table, {}) | {batch: each.stamp for batch, each in due.items()}
        self.stamps[table] = {
            batch: stamp for batch, stamp in known.items() if stamp != DROPPED.stamp
        }


def note_dropped(config: Config, batches: list[str]) -> None:
    """Have the next delivery take these batches out of the catalog, and renew the findings."""
    delivered = Delivered.read(config)
    for table, stamps in delivered.stamps.items():
        names = [UNDATED] if table in FINDINGS else batches if table in TABLES else []
        stamps |= dict.fromkeys(stamps.keys() & names, _TO_DROP)
    if delivered.stamps:
        delivered.write(config)


def _file(config: Config) -> Location:
    return Warehouse.of(config).meta / "catalog.json"


def is_behind(config: Config) -> bool:
    """Tell whether a catalog is configured, and lacks something that the warehouse has."""
    if not config.output.catalog:
        return False
    delivered, wanted = Delivered.read(config), deliveries(Snapshot.of(Warehouse.of(config)))
    return any(delivered.lacking(table, batches) for table, batches in wanted.items())
