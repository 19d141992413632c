"""Keep `wmil` in touch with a driver that runs on another machine, through the warehouse.

In the cluster deploy mode, the driver's output does not reach spark-submit, and the driver outlives
it. So the driver writes its events to a file, and works only while `wmil` keeps changing another.
This is the same under every cluster manager.
"""

import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field

from wmil.errors import WmilError
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.ownership import remove
from wmil_jobs.store.storage import Location

BEAT_SECONDS = 1.0
PATIENCE_SECONDS = 60  # less than a lease, so the driver is gone before another run may start


@dataclass
class Mailbox:
    """The two files of one submitted job."""

    folder: Location
    _sent: list[str] = field(default_factory=list)
    _received: int = 0

    @classmethod
    def open(cls, warehouse: Warehouse) -> "Mailbox":
        """Make a mailbox. Earlier ones are removed, which stops any driver of a killed run."""
        remove(warehouse, warehouse.work / "mailbox")
        mailbox = cls(warehouse.work / "mailbox" / uuid.uuid4().hex)
        mailbox.beat()
        return mailbox

    @property
    def _heartbeat(self) -> Location:
        return self.folder / "heartbeat"

    @property
    def _events(self) -> Location:
        return self.folder / "events"

    def beat(self) -> None:
        self._heartbeat.write_bytes(uuid.uuid4().hex.encode())

    def receive(self) -> list[str]:
        """Return the events that the driver has sent since the last call."""
        try:
            # Whole lines only: a file that grows while it is read may come cut short.
            new = self._events.read_bytes().decode().split("\n")[self._received : -1]
        except FileNotFoundError:
            return []
        self._received += len(new)
        return new

    def dismiss_driver(self) -> bool:
        """Tell the driver to stop, and return whether it has started. If not, it never works."""
        self._heartbeat.delete()
        return self._events.exists()

    def send(self, event: str) -> None:
        """Add an event, on the driver. One that cannot be written goes with the next."""
        self._sent.append(f"{event}\n")
        with suppress(OSError, WmilError):
            self._events.write_bytes("".join(self._sent).encode())

    def is_wanted(self) -> bool:
        return self._heartbeat.exists()

    def wait_for_dismissal(self) -> None:
        """Return, on the driver, when `wmil` has said to stop or has fallen silent."""
        last_beat, last_heard = None, time.monotonic()
        while time.monotonic() - last_heard < PATIENCE_SECONDS:
            with suppress(OSError):  # it counts as silence
                if not self.is_wanted():
                    return
                if (beat := self._heartbeat.read_bytes()) != last_beat:
                    last_beat, last_heard = beat, time.monotonic()
            time.sleep(BEAT_SECONDS)
