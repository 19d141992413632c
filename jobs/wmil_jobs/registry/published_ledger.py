"""Save the ledger, together with the table `models` that shows it."""

import pyarrow as pa

from wmil_jobs.stages.ingest import UNDATED
from wmil_jobs.store.attempts import Attempt
from wmil_jobs.store.journal import swap_in
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.ledger import MODELS, Ledger
from wmil_jobs.store.ownership import remove


def publish_ledger(warehouse: Warehouse, ledger: Ledger) -> None:
    from wmil_jobs.store.parquet_files import write_parquet  # slow, and not needed by an idle run

    new = warehouse.work / "new/models"
    remove(warehouse, new)
    write_parquet(Attempt().own(new / "part.parquet"), pa.Table.from_pylist(ledger.rows(), MODELS))
    content = ledger.model_dump(mode="json") | {"files": new.sizes()}
    target = warehouse.table("models", UNDATED)
    swap_in(warehouse, {new: target}, {warehouse.meta / "ledger.json": content})


def is_ledger_published(warehouse: Warehouse) -> bool:
    listed = (warehouse.meta / "ledger.json").read_json()["files"]
    return bool(listed.items() <= warehouse.table("models", UNDATED).sizes().items())
