"""The table `alerts`, and the record of which alerts have been delivered.

The table is one small file, which is replaced whole, so a reader sees all of an append or none.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import pyarrow as pa

from wmil.tables.findings import ALERTS, Alert
from wmil_jobs.stages.ingest import UNDATED
from wmil_jobs.store.layout import Warehouse, read_manifest
from wmil_jobs.store.storage import Location

FORMAT_VERSION = 1
TABLE = "alerts"
UNNAMED = "A matter without a topic"


@dataclass(frozen=True)
class AlertLog:
    """Whoever changes the table holds the warehouse's lock. Delivery needs none."""

    warehouse: Warehouse

    @property
    def file(self) -> Location:
        return self.warehouse.table(TABLE, UNDATED) / "part.parquet"

    @property
    def _deliveries(self) -> Location:
        return self.warehouse.meta / "delivered_alerts.json"

    def table(self) -> pa.Table:
        from wmil_jobs.store.parquet_files import (
            read_in_pieces,  # slow, and not needed by an idle run
        )

        return pa.Table.from_batches(
            read_in_pieces(self.file) if self.file.exists() else [], ALERTS
        )

    def rows(self) -> list[Alert]:
        return list(self.table().to_pylist())

    def _write(self, alerts: list[Alert]) -> None:
        from wmil_jobs.store.parquet_files import write_parquet

        write_parquet(self.file, pa.Table.from_pylist(alerts, ALERTS))

    def append(self, alerts: list[Alert]) -> None:
        if alerts or not self.file.exists():
            self._write([*self.rows(), *alerts])

    def quoted_ids(self) -> list[str]:
        return [quote["review_id"] for alert in self.rows() for quote in alert["quotes"]]

    def erase_quotes(self, is_erased: Callable[[str], bool]) -> None:
        """Take out the quotes of some reviews, by id. This is the one change that a row can get."""
        if not any(map(is_erased, self.quoted_ids())):
            return
        alerts = self.rows()
        for alert in alerts:
            kept = [quote for quote in alert["quotes"] if not is_erased(quote["review_id"])]
            if alert["topic"] is None and kept[:1] != alert["quotes"][:1]:
                alert["name"] = UNNAMED  # it was the first quote
            alert["quotes"] = kept
        self._write(alerts)

    def _delivered(self) -> set[str]:
        return set((read_manifest(self._deliveries) or {}).get("ids", ()))

    def undelivered(self) -> list[Alert]:
        delivered = self._delivered()
        return [alert for alert in self.rows() if alert["alert_id"] not in delivered]

    def mark_delivered(self, ids: Iterable[str]) -> None:
        """Two senders at once may lose each other's marks, which only delivers some again."""
        self._deliveries.write_json(
            {"format_version": FORMAT_VERSION, "ids": sorted({*self._delivered(), *ids})}
        )
