"""Let one run at a time write to a warehouse: by a file lock, or in remote storage by a lease."""

import fcntl
import os
import socket
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from wmil.errors import WarehouseBusyError
from wmil_jobs.store import index
from wmil_jobs.store.background import repeating
from wmil_jobs.store.journal import finish_publishing
from wmil_jobs.store.layout import Warehouse, read_manifest
from wmil_jobs.store.ownership import require_usable
from wmil_jobs.store.storage import LEASES, Location, as_json, lease_numbers, lease_tokens

LEASE_SECONDS = 90
SETTLING_SECONDS = 5.0
# By context, so that a run's own `in_parallel` may enter again, but no other thread.
_held: ContextVar[frozenset[tuple[int, Location]]] = ContextVar("held", default=frozenset())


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


def _refuse_if_held(warehouse: Warehouse, file: Location) -> None:
    # One that cannot be read is being written, or was left so by a kill.
    modified = (file.info().mtime_ns or 0) / 1e9
    lease = read_manifest(file) or {"holder": "", "until": modified + LEASE_SECONDS}
    if lease["until"] > time.time():
        raise _busy(warehouse, lease["holder"])
    if lease["until"]:  # it was not given up, so a write of its holder may still be on its way
        time.sleep(SETTLING_SECONDS)


@contextmanager
def _lease(warehouse: Warehouse) -> Iterator[None]:
    """Hold a lease: a numbered file with an expiry time, which a thread keeps renewing.

    A run takes the number after the highest, by a conditional put that only one run can win. It
    never writes another number's file, so a write of its own that comes late evicts nobody. A run
    that is paused past the expiry may lose its lease. So `Location` checks, before every change to
    the warehouse, that this run's number is still the highest.
    """
    from wmil_jobs.store.conditional import put_if_absent  # a local run does not need it

    def file_of(number: int) -> Location:
        return warehouse.root / f"{LEASES}/{number}.json"

    def lease(until: float) -> bytes:
        return as_json({"holder": _holder(), "token": token, "until": until})

    token, earlier = uuid.uuid4().hex, lease_numbers(warehouse.root)
    if earlier:
        _refuse_if_held(warehouse, file_of(earlier[-1]))
    file = file_of(number := max(earlier, default=0) + 1)
    put_if_absent(file, lease(time.time() + LEASE_SECONDS))
    winner = read_manifest(file) or {}
    if winner.get("token") != token or lease_numbers(warehouse.root)[-1] != number:
        raise _busy(warehouse, winner.get("holder", ""))
    lease_tokens[warehouse.root.uri] = number
    try:
        for old in earlier:
            file_of(old).delete()
        # After a failure there are three more chances.
        with repeating(
            LEASE_SECONDS / 4, lambda: file.write_bytes(lease(time.time() + LEASE_SECONDS))
        ):
            yield
    finally:
        # The file stays, so that no number is used twice. If this fails, it runs out by itself.
        with suppress(WarehouseBusyError, OSError):
            file.write_bytes(lease(until=0))
        del lease_tokens[warehouse.root.uri]


@contextmanager
def locked(warehouse: Warehouse, wait: bool = False) -> Iterator[None]:
    """Hold the warehouse, and first complete what a stopped run was publishing.

    A run that already holds it may enter again. If another does, this raises
    `WarehouseBusyError`, or with `wait` tries until it is free.
    """
    key = (os.getpid(), warehouse.root)
    if key in _held.get():
        finish_publishing(warehouse)  # an earlier task of this run may have failed half-way
        yield
        return
    warehouse.check_format()
    require_usable(warehouse)
    with ExitStack() as stack:
        while True:
            try:
                stack.enter_context((_file_lock if warehouse.root.is_local else _lease)(warehouse))
                break
            except WarehouseBusyError:
                if not wait:
                    raise
                time.sleep(1)
        stack.callback(_held.reset, _held.set(_held.get() | {key}))
        warehouse.create()
        finish_publishing(warehouse)
        try:
            yield
        finally:
            with suppress(WarehouseBusyError, OSError):  # it only saves requests
                index.refresh(warehouse.root)
