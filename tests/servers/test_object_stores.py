"""Whole runs on MinIO and on the emulators of Google's and Azure's storage."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier

import pytest

from tests.helpers import assert_same_tables
from tests.servers.conftest import KEY, SECRET, s3_at
from tests.servers.remote import RemoteProject
from wmil.core import uris
from wmil.errors import WarehouseBusyError
from wmil_jobs.store.conditional import put_if_absent
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.lock import locked
from wmil_jobs.store.storage import locate


@pytest.fixture(params=["s3", "gs", "abfss"])
def remote(request, tmp_path):
    bucket, options = request.getfixturevalue(request.param)
    return RemoteProject(tmp_path, f"{bucket}/{tmp_path.name}", options)


def test_folders_behave_as_on_a_disk(remote):
    root = remote.root
    for name in ("a/b/one", "a/b/two", "a/batch=1 2/three", "ab"):
        (root / name).write_bytes(name.encode())
    assert [child.name for child in root.children()] == ["a", "ab"]
    assert (root / "a/b").is_folder() and not (root / "a/x").exists()
    assert not (root / "none").children() and not (root / "ab").files()
    with pytest.raises(FileNotFoundError):
        (root / "a/none").read_bytes()
    (root / "a/b/one").rename(root / "a/batch=1 2/three")
    assert (root / "a").sizes() == {"b/two": 7, "batch=1 2/three": 7}
    (root / "a").delete()
    assert list(root.files()) == ["ab"]


@pytest.mark.parametrize(
    "remote", ["s3", "gs", pytest.param("abfss", marks=pytest.mark.slow)], indirect=True
)
def test_a_run_and_every_reader_give_what_they_give_on_a_disk(remote, finished, cli):
    cli("run", remote.with_input_of(finished).configure().config)
    assert_same_tables(finished, remote)
    assert "Everything is up to date" in cli("run", remote.config).out
    cli("run", remote.configure(summaries={"every_aspect": True}).config)  # it replaces the batch
    assert len(remote.table("summaries")) > len(finished.table("summaries"))
    assert len(remote.table("reviews")) == 1200
    cli("clean", remote.config)
    assert not remote.read("_work/features")
    status = json.loads(cli("status", remote.config, "--json").out)
    assert status["up_to_date"] and status["last_run"]["exit_status"] == 0
    sql = "SELECT count(*), sum(mentions) FROM ratings"
    assert cli("query", remote.config, sql).out == cli("query", finished.config, sql).out
    assert "negative" in cli("explain", remote.config, "The staff was rude.").out


def test_a_file_that_is_being_replaced_is_never_empty(remote):
    file, seen = remote.root / "lease", set()
    file.write_bytes(b"whole")
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(lambda: [file.write_bytes(b"whole") for _ in range(10)])
        while not writing.done():
            seen.add(file.info().size)
    assert seen == {5} and len(writing.result()) == 10


# Google's emulator ignores the condition.
@pytest.mark.parametrize("remote", ["s3", "abfss"], indirect=True)
def test_of_runs_that_start_together_one_gets_the_lease(remote):
    start, end = Barrier(4), Barrier(4)

    def run(_):
        start.wait()
        with suppress(WarehouseBusyError), locked(Warehouse(remote.root)):
            end.wait()
            return True
        end.wait()
        return False

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(run, range(4))) == 1
    for data in (b"first", b"second"):
        put_if_absent(remote.root / "file", data)
    assert (remote.root / "file").read_bytes() == b"first"


def test_the_conditional_put_finds_an_aws_profile(minio_port, tmp_path, monkeypatch):
    profiles = tmp_path / "credentials"
    profiles.write_text(f"[work]\naws_access_key_id={KEY}\naws_secret_access_key={SECRET}\n")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(profiles))
    monkeypatch.setenv("AWS_PROFILE", "work")
    monkeypatch.setattr(uris, "secrets", {})
    put_if_absent(locate(f"s3://bucket/profile{s3_at(minio_port)[1]}", "/"), b"written")
    assert locate("/profile".join(s3_at(minio_port)), "/").read_bytes() == b"written"
