"""Whatever goes wrong, the next run ends with the tables of an undisturbed one."""

import errno
import json
import signal
import time
from functools import partial

import psutil
import pytest

from tests.helpers import assert_same_tables, reviews, zero
from wmil_jobs.store import integrity
from wmil_jobs.store.storage import Location

pytestmark = pytest.mark.usefixtures("spark")


def stop_when_logged(project, text, stop):
    """Start a run, signal it when its log shows the text, and see that nothing outlives it."""
    with project.start() as run:
        project.wait_for_log(run, text)
        family = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(stop)
        printed = run.communicate(timeout=60)[0]
    assert family
    deadline = time.monotonic() + 30
    while alive := [p for p in family if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]:
        assert time.monotonic() < deadline, alive
        time.sleep(0.1)
    return run.returncode, printed


def test_killed_in_every_stage(finished, fresh, cli):
    moments = [
        "wmil reading",
        "counting terms",
        "stage features",
        "round 3",
        "finding aspects and topics",
        "wmil 1,200 reviews",
    ]
    printed = []
    for moment in moments:
        printed.append(stop_when_logged(fresh, moment, signal.SIGKILL)[1])
        assert not fresh.files()
    assert "resuming after round 2" in printed[4]
    cli("run", fresh.config)
    assert_same_tables(finished, fresh)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_no_jvm(fresh, stop):
    status, printed = stop_when_logged(fresh, "wmil reading", stop)
    assert status == fresh.last_run()["exit_status"] == 128 + stop
    assert "Traceback" not in printed


@pytest.mark.parametrize(
    "pattern",
    [
        "sentences/*/*",
        "models/*/*",
        "model/scorer.npz",
        "model/model.json",
        "_meta/models/*/model/scorer.npz",
        "_meta/batches/*",
        "_work/ingest/*/*/bags/*",
    ],
)
def test_a_lost_truncated_or_zeroed_file_is_rebuilt(finished, rerun, cli, pattern):
    for damage in (
        lambda file: file.write_bytes(file.read_bytes()[:40]),
        lambda file: file.unlink(),
        partial(zero, keep_time="batches" not in pattern),  # the index has a copy of those
    ):
        cli("clean", rerun.config)
        damage(next(rerun.warehouse.glob(pattern)))
        assert "not up to date" in cli("status", rerun.config).out
        cli("run", rerun.config)
        assert len(next(rerun.warehouse.glob(pattern)).read_bytes().strip(b"\0")) > 40
        assert "is up to date" in cli("status", rerun.config).out
    assert_same_tables(finished, rerun)


def test_in_a_large_warehouse_a_file_is_verified_if_modified_unreadable_or_asked_for(
    finished, rerun, cli, monkeypatch
):
    def state(*options):
        return json.loads(cli("status", rerun.config, "--json", *options).out)["batches"][0][
            "state"
        ]

    monkeypatch.setattr(integrity, "LOCAL_BYTES", 0)
    zero(next(rerun.warehouse.glob("summaries/*/*")))
    assert state() == "damaged"
    cli("run", rerun.config)

    zero(next(rerun.warehouse.glob("summaries/*/*")), keep_time=True)
    assert (state(), state("--verify")) == ("done", "damaged")
    assert "--verify" in cli("query", rerun.config, "FROM summaries", status=1).err
    cli("run", rerun.config, "--verify")

    zero(next(rerun.warehouse.glob("ratings/*/*")))
    for file in rerun.warehouse.glob("_work/ingest/*/*/bags/*"):
        zero(file, keep_time=True)
    assert "are made again" in cli("run", rerun.config).err
    assert_same_tables(finished, rerun)


def test_a_damaged_table_without_input_is_kept_and_can_be_restored(released, cli):
    file = next(released.warehouse.glob("sentences/*/*"))
    backup = file.read_bytes()
    zero(file)
    released.write("days/2019-01-02.csv", reviews(5))
    assert "2019-01-01 is damaged" in cli("run", released.config).out
    assert file.exists()
    file.write_bytes(backup)
    assert "is damaged" not in cli("run", released.config).out


def test_a_full_disk_fails_clearly_and_leaves_the_tables(rerun, cli, monkeypatch):
    before, write = rerun.files(), Location.write_bytes

    def full(self, data):
        if self.name == "scorer.npz":
            raise OSError(errno.ENOSPC, "No space left on device")
        write(self, data)

    with monkeypatch.context() as patch:
        patch.setattr(Location, "write_bytes", full)
        assert "free space" in cli("run", rerun.configure(train={"seed": 1}).config, status=1).err
    assert rerun.files() == before
    assert "resuming after round 3" in cli("run", rerun.config).err
