"""Let one run at a time write to a warehouse: by a file lock, or in remote storage by a lease."""

import fcntl
import os
import socket
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from wmil.errors import WarehouseBusyError
from wmil_jobs.warehouse import index
from wmil_jobs.warehouse.background import repeating
from wmil_jobs.warehouse.layout import Warehouse, read_manifest
from wmil_jobs.warehouse.publishing import finish_publishing
from wmil_jobs.warehouse.shifted_sentences import invalidate_shifted_work
from wmil_jobs.warehouse.storage import LEASE_FILE, Location, lease_tokens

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
    """Hold a lock on a local file, which the kernel releases when its holder dies."""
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
    """Hold a lease: a file with this run's token and an expiry time, which a thread keeps renewing.

    A run that is paused or cut off past that time may lose the lease to another. So `Location`
    compares the token before every change to the warehouse, the lease's own file included.
    """
    file, token = warehouse.root / LEASE_FILE, uuid.uuid4().hex

    def write() -> None:
        file.write_json({"holder": _holder(), "token": token, "until": time.time() + LEASE_SECONDS})

    def refuse_if_taken() -> None:
        lease = read_manifest(file)
        if lease and lease["token"] != token and lease["until"] > time.time():
            raise _busy(warehouse, lease["holder"])

    refuse_if_taken()
    write()
    time.sleep(SETTLING_SECONDS)  # of two runs that started together, the later writer wins
    refuse_if_taken()
    lease_tokens[warehouse.root.uri] = token
    try:
        with repeating(LEASE_SECONDS / 4, write):  # after a failure there are three more chances
            yield
    finally:
        # A lost lease is the next holder's, and one that cannot be deleted runs out by itself.
        with suppress(WarehouseBusyError, OSError):
            file.delete()
        del lease_tokens[warehouse.root.uri]


@contextmanager
def locked(warehouse: Warehouse, wait: bool = False) -> Iterator[None]:
    """Hold the warehouse, and first complete what a stopped run was publishing.

    A process that already holds it may enter again. If another does, this raises
    `WarehouseBusyError`, or with `wait` tries until it is free.
    """
    key = (os.getpid(), warehouse.root)
    if key in _held:
        finish_publishing(warehouse)  # an earlier task of this run may have failed half-way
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
        invalidate_shifted_work(warehouse)
        try:
            yield
        finally:
            with suppress(WarehouseBusyError, OSError):  # it only saves requests
                index.refresh(warehouse.root)
