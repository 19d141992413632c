import json
import time

import pytest

from wmil.errors import WarehouseBusyError
from wmil_jobs.spark.runtime.tasks import on_executors
from wmil_jobs.warehouse import lock, storage
from wmil_jobs.warehouse.layout import Warehouse
from wmil_jobs.warehouse.storage import Location

WAREHOUSE = Warehouse(Location("s3://bucket/w"))


@pytest.fixture
def lease(object_store):
    file = object_store.folder / "w/_meta/lease.json"
    file.parent.mkdir(parents=True)
    return file


def give_to_another(lease, seconds=90):
    lease.write_text(json.dumps({"holder": "other", "token": "t", "until": time.time() + seconds}))
    return lease.read_text()


def test_a_lease_excludes_others_until_it_runs_out(lease):
    give_to_another(lease)
    with pytest.raises(WarehouseBusyError, match="other"), lock.locked(WAREHOUSE):
        pass
    give_to_another(lease, seconds=-1)
    with lock.locked(WAREHOUSE):
        assert "other" not in lease.read_text()
    assert not lease.exists()


def test_a_lease_is_renewed_but_never_taken_back_or_deleted(lease, monkeypatch):
    monkeypatch.setattr(lock, "LEASE_SECONDS", 2)
    with lock.locked(WAREHOUSE):
        first = lease.read_text()
        while lease.read_text() in {first, ""}:
            time.sleep(0.002)
        theirs = give_to_another(lease)
        time.sleep(0.7)
    assert lease.read_text() == theirs


@pytest.mark.parametrize("other_has_finished", [False, True])
def test_a_run_that_lost_its_lease_changes_nothing(lease, other_has_finished):
    file = WAREHOUSE.work / "file"
    with lock.locked(WAREHOUSE):
        file.write_bytes(b"kept")
        give_to_another(lease)
        if other_has_finished:
            lease.unlink()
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
