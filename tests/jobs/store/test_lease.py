import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from wmil.errors import WarehouseBusyError
from wmil_jobs.spark.runtime.tasks import on_executors
from wmil_jobs.store import lock, storage
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.storage import Location

WAREHOUSE = Warehouse(Location("s3://bucket/w"))


@pytest.fixture
def lease(object_store):
    folder = object_store.folder / "w" / storage.LEASES
    folder.mkdir(parents=True)
    return folder


def give_to_another(lease, seconds=90):
    file = lease / f"{max(storage.lease_numbers(WAREHOUSE.root), default=0) + 1}.json"
    file.write_text(json.dumps({"holder": "other", "token": "t", "until": time.time() + seconds}))
    return file


def enter(warehouse=WAREHOUSE):
    with lock.locked(warehouse):
        (warehouse.meta / "ledger.json").write_bytes(b"{}")


def test_a_lease_excludes_others_until_it_runs_out(lease):
    give_to_another(lease)
    with pytest.raises(WarehouseBusyError, match="other"):
        enter()
    give_to_another(lease, seconds=-1)
    enter()
    enter()  # the first has given it up
    assert [file.name for file in lease.iterdir()] == ["4.json"]


def test_a_lease_is_renewed_and_a_late_renewal_takes_nothing_back(lease, monkeypatch):
    monkeypatch.setattr(lock, "LEASE_SECONDS", 0.4)
    with lock.locked(WAREHOUSE):
        first = (own := lease / "1.json").read_text()
        while own.read_text() in {first, ""}:
            time.sleep(0.002)
        theirs = (file := give_to_another(lease)).read_text()
        own.write_text(first)  # a renewal that was on its way
        with pytest.raises(WarehouseBusyError, match="lost its lease"):
            enter()
    assert file.read_text() == theirs


@pytest.mark.parametrize("runs_meanwhile", [1, 2])
def test_a_late_first_write_evicts_nobody(lease, object_store, monkeypatch, runs_meanwhile):
    put = object_store.put_if_absent

    def delayed(path, data):
        files = [give_to_another(lease) for _ in range(runs_meanwhile)]
        for file in files[:-1]:
            file.unlink()
        put(path, data)

    monkeypatch.setattr(object_store, "put_if_absent", delayed)
    with pytest.raises(WarehouseBusyError):
        enter()
    assert "other" in max(lease.iterdir()).read_text()


@pytest.mark.parametrize("is_local", [True, False])
def test_another_thread_is_another_run(lease, tmp_path, is_local):
    warehouse = Warehouse(Location(str(tmp_path / "w"))) if is_local else WAREHOUSE
    with lock.locked(warehouse), ThreadPoolExecutor(1) as pool:
        assert isinstance(pool.submit(enter, warehouse).exception(), WarehouseBusyError)
        storage.in_parallel(enter, [warehouse])  # the run's own threads


@pytest.mark.parametrize("other_has_finished", [False, True])
def test_a_run_that_lost_its_lease_changes_nothing(lease, other_has_finished):
    file = WAREHOUSE.work / "file"
    with lock.locked(WAREHOUSE):
        file.write_bytes(b"kept")
        give_to_another(lease, seconds=-90 if other_has_finished else 90)
        for change in (
            lambda: file.write_bytes(b"late"),
            lambda: file.rename(WAREHOUSE.report),
            file.delete,
            WAREHOUSE.work.delete,
        ):
            with pytest.raises(WarehouseBusyError, match="lost its lease"):
                change()
    assert file.read_bytes() == b"kept"


def test_its_tasks_on_the_executors_stop_too(lease):
    def write(_batches):
        yield (WAREHOUSE.work / "file").write_bytes(b"")

    with lock.locked(WAREHOUSE):
        task = on_executors(write)
        storage.lease_tokens.clear()  # as in another process
        list(task(iter([])))
        give_to_another(lease)
        with pytest.raises(RuntimeError, match="lost its lease"):
            list(task(iter([])))
