"""`wmil alerts`: list the alerts that have not been delivered, or deliver them."""

import json
import subprocess
import sys
from typing import Any

from wmil.errors import SettingsError, WarehouseBusyError, WmilError
from wmil_jobs.config import load_config
from wmil_jobs.registry.alert_log import AlertLog
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.lock import locked
from wmil_pipeline.findings import alerts, digest
from wmil_pipeline.findings.extract.reading import require_whole_batches
from wmil_pipeline.terminal.changes import alert_sentence, codebook_block


def _catch_up(warehouse: Warehouse) -> None:
    """Look at tables that no `wmil run` has looked at, such as those of a Luigi task."""
    require_whole_batches(snapshot := Snapshot.of(warehouse))
    if not alerts.is_current(snapshot):
        try:
            with locked(warehouse):
                digest.refresh(Snapshot.of(warehouse))
        except WarehouseBusyError:
            print("A run is under way. Its alerts will be listed next time.", file=sys.stderr)


def _send(command: str, pending: list[dict[str, Any]]) -> None:
    """The command is the user's own. Reviews reach it only as data, on its standard input."""
    if status := subprocess.run(
        command, shell=True, input=json.dumps(pending).encode(), check=False
    ).returncode:
        raise WmilError(
            f"The command of --send exited with status {status}, so no alert is marked as "
            "delivered. The next --send gives them again."
        )


def list_alerts(path: str, as_json: bool, command: str | None) -> None:
    if command is not None and not command.strip():  # as from an unset variable; it would succeed
        raise SettingsError("--send is empty. Give it the command that delivers the alerts.")
    _catch_up(warehouse := Warehouse.of(load_config(path)))
    pending = digest.as_plain((log := AlertLog(warehouse)).undelivered())
    for alert in pending:
        alert["message"] = alert_sentence(alert)
        if alert["kind"] == "emerging":
            alert["codebook"] = codebook_block(alert)
    if command is not None and pending:
        _send(command, pending)
        log.mark_delivered(alert["alert_id"] for alert in pending)
        print(f"Alerts delivered: {len(pending):,}.", file=sys.stderr)
    if as_json:
        print(json.dumps(pending, indent=2))
    elif not pending:
        print("No alert is waiting.")
    elif command is None:
        for alert in pending:
            print(alert["message"])
            if block := alert.get("codebook"):
                print(f"To make a topic of it, add this to {path}:\n\n{block}\n")
