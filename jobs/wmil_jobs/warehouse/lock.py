"""One writer per warehouse. A lock never outlives its holder for long."""

import fcntl
import os
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from wmil.errors import WarehouseBusyError
from wmil_jobs.warehouse.layout import Warehouse, read_manifest
from wmil_jobs.warehouse.publishing import finish_publishing
from wmil_jobs.warehouse.storage import Location

LEASE_SECONDS = 90
SETTLING_SECONDS = 1.0
_held: set[tuple[int, Location]] = set()


def _holder() -> str:
    return f"process {os.getpid()} on {socket.gethostname()}"


def _busy(warehouse: Warehouse, holder: str) -> WarehouseBusyError:
    return WarehouseBusyError(
        f"The warehouse {warehouse.root} is busy: another run ({holder or 'starting'}) is writing "
        "to it. Try again when that has finished."
    )


@contextmanager
def _file_lock(warehouse: Warehouse) -> Iterator[None]:
    """The kernel releases it when its holder dies."""
    warehouse.meta.make_folder()
    with Path((warehouse.meta / "lock").uri).open("a+") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.seek(0)
            raise _busy(warehouse, file.read()) from None
        file.truncate(0)
        print(_holder(), end="", file=file, flush=True)
        yield


@contextmanager
def _lease(warehouse: Warehouse) -> Iterator[None]:
    """For stores without locks: a file that its holder keeps renewing."""
    file, token, stopped = warehouse.meta / "lease.json", uuid.uuid4().hex, threading.Event()

    def renew() -> None:
        file.write_json({"holder": _holder(), "token": token, "until": time.time() + LEASE_SECONDS})

    def refuse_if_taken() -> None:
        lease = read_manifest(file)
        if lease and lease["token"] != token and lease["until"] > time.time():
            raise _busy(warehouse, lease["holder"])

    def keep_renewing() -> None:
        while not stopped.wait(LEASE_SECONDS / 4):
            with suppress(OSError):  # there are three more chances
                renew()

    refuse_if_taken()
    renew()
    time.sleep(SETTLING_SECONDS)  # of two that started together, the later writer wins
    refuse_if_taken()
    renewer = threading.Thread(target=keep_renewing, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        stopped.set()
        renewer.join()
        file.delete()


@contextmanager
def locked(warehouse: Warehouse, wait: bool = False) -> Iterator[None]:
    """Hold the warehouse, and first complete what a stopped run was publishing. Re-entrant."""
    key = (os.getpid(), warehouse.root)
    if key in _held:
        yield
        return
    warehouse.check_format()
    with ExitStack() as stack:
        while True:
            try:
                stack.enter_context((_file_lock if warehouse.root.is_local else _lease)(warehouse))
                break
            except WarehouseBusyError:
                if not wait:
                    raise
                time.sleep(1)
        _held.add(key)
        stack.callback(_held.discard, key)
        warehouse.create()
        finish_publishing(warehouse)
        yield
