"""What readers see after a run was killed while publishing."""

import itertools
import json
import shutil

import pytest

import wmil
from tests.helpers import FIXTURE, Project
from tests.object_store import KilledError
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.store.journal import swap_in
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.storage import Location

DAY = "2019-01-01"
REMOTE = Warehouse(Location("s3://bucket/warehouse"))
COUNTS = (
    "SELECT batch, count(*) AS n FROM sentences JOIN reviews USING (review_id, batch) GROUP BY 1"
)


@pytest.fixture
def stored(tmp_path):
    return Project(shutil.copytree(FIXTURE, tmp_path / "old"))


def killed_at(writes, store, publish):
    """Whether publishing into a fresh copy of the fixture was killed before it had finished."""
    shutil.rmtree(store.folder / "warehouse", ignore_errors=True)
    shutil.copytree(FIXTURE / "warehouse", store.folder / "warehouse")
    swaps, manifests = publish(REMOTE)
    store.writes_left = writes
    try:
        swap_in(REMOTE, swaps, manifests)
    except KilledError:
        return True
    finally:
        store.writes_left = float("inf")
    return False


def new_batch(warehouse):
    """The same rows in files of new names."""
    manifest, swaps = warehouse.manifest(DAY), {}
    for table, files in manifest["files"].items():
        ((name, size),) = files.items()
        new, target = warehouse.work / table, warehouse.table(table, DAY)
        (new / "new.parquet").write_bytes((target / name).read_bytes())
        manifest["files"][table], swaps[new] = {"new.parquet": size}, target
    return swaps, {warehouse.manifest_file(DAY): manifest}


def test_a_snapshot_has_one_whole_generation_after_a_kill_at_any_write(object_store):
    for writes in itertools.count():
        was_killed = killed_at(writes, object_store, new_batch)
        (batch,) = Snapshot.of(REMOTE).batches
        is_new = [file.name == "new.parquet" for (file,) in batch.files.values()]
        assert is_new == [writes > 0] * 6  # the first write is the journal
        if not was_killed:
            break
    assert writes > 18


def test_every_command_reads_a_half_published_batch(object_store, stored, cli):
    expected = cli("query", stored.config, COUNTS).out
    settings = stored.folder / "wmil.toml"
    settings.write_text(f'{settings.read_text()}\n[output]\npath = "{REMOTE.root}"')
    assert killed_at(8, object_store, new_batch)
    assert cli("query", stored.config, COUNTS).out == expected
    cli("report", stored.config)
    assert "negative" in cli("explain", stored.config, "The staff was rude.").out
    status = json.loads(cli("status", stored.config, "--json").out)
    assert not status["up_to_date"]
    assert "`wmil run` completes it" in status["batches"][0]["reason"]


def test_a_local_batch_is_read_between_two_renames(stored, cli, monkeypatch):
    expected = cli("query", stored.config, COUNTS).out
    warehouse, rename = Warehouse(Location(str(stored.warehouse))), Location.rename

    def dying(self, target):
        if target == warehouse.table("sentences", DAY):
            raise KilledError
        rename(self, target)

    monkeypatch.setattr(Location, "rename", dying)
    with pytest.raises(KilledError):
        swap_in(warehouse, *new_batch(warehouse))
    assert cli("query", stored.config, COUNTS).out == expected


def test_a_model_folder_never_mixes_two_models(object_store):
    def new_model(warehouse):
        for name in warehouse.current_model.files():
            (warehouse.work / "model" / name).write_bytes(b"new")
        return {warehouse.work / "model": warehouse.current_model}, {}

    for writes in itertools.takewhile(
        lambda writes: killed_at(writes, object_store, new_model), itertools.count()
    ):
        folder = REMOTE.current_model
        assert len({(folder / name).read_bytes() == b"new" for name in folder.files()}) <= 1
        if writes == 2:
            with pytest.raises(wmil.WmilError, match="`wmil run`"):
                wmil.load(folder.uri)


def test_a_damaged_batch_is_named_and_left_out(stored, cli):
    for folder in stored.warehouse.glob(f"*/batch={DAY}"):
        shutil.copytree(folder, folder.with_name("batch=copy"))
    shutil.copy(*(stored.warehouse / f"_meta/batches/{name}.json" for name in (DAY, "copy")))
    next(stored.warehouse.glob("ratings/batch=copy/*")).unlink()
    printed = cli("query", stored.config, COUNTS)
    assert DAY in printed.out and "copy" not in printed.out
    assert "copy is damaged, and is left out: files of ratings" in printed.err
    next(stored.warehouse.glob(f"items/batch={DAY}/*")).write_bytes(b"short")
    for command in (["query", COUNTS], ["report"]):
        assert "files of items" in cli(command[0], stored.config, *command[1:], status=1).err
