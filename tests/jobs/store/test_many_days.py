"""The number of requests to an object store does not grow with the days in the warehouse."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import FIXTURE, Project, reviews
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.sources.files import list_files
from wmil_jobs.store import index
from wmil_jobs.store.cache import caching
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.storage import Location
from wmil_pipeline.findings.database import NAMES, names_in

DAY = "2019-01-01"
REMOTE = {"path": "s3://bucket/warehouse"}


def copy_day(warehouse, name):
    for folder in warehouse.glob(f"*/batch={DAY}"):
        shutil.copytree(folder, folder.with_name(f"batch={name}"))
    shutil.copy(*(warehouse / f"_meta/batches/{batch}.json" for batch in (DAY, name)))


def test_status_asks_as_much_for_three_days_as_for_one(spark, project, cli, object_store):
    dated, counts = {"path": "days/{date}.csv"}, []
    for days in ([1], [2, 3]):
        for day in days:
            project.write(f"days/2019-01-0{day}.csv", reviews(200 // day, seed=day))
        cli("run", project.configure(input=dated, output={"report": False}).config)
        shutil.copytree(project.warehouse, object_store.folder / "warehouse", dirs_exist_ok=True)
        object_store.reads.clear()
        status = cli("status", project.configure(input=dated, output=REMOTE).config, "--json")
        assert json.loads(status.out)["up_to_date"]
        counts.append(len(object_store.reads))
    assert counts[0] == counts[1] < 35


def test_a_query_opens_only_the_tables_that_it_names(project, cli, object_store):
    warehouse = shutil.copytree(FIXTURE / "warehouse", object_store.folder / "warehouse")
    for day in range(2, 30):
        copy_day(warehouse, f"2019-01-{day:02d}")
    cli("clean", project.configure(output=REMOTE).config)  # any writer makes the index
    object_store.reads.clear()
    cli("query", project.config, "SELECT 1")
    assert len(object_store.reads) < 6
    assert "870" in cli("query", project.config, "SELECT count(reviews) FROM Items").out
    opened = {path.split("/")[2] for path in object_store.reads if path.endswith(".parquet")}
    assert opened == {"items"}
    assert not [path for path in object_store.reads if "/batches/2019" in path]


@pytest.mark.parametrize(
    "sql",
    [
        "SHOW TABLES",
        "DESCRIBE",
        "FROM information_schema.tables",
        "FROM duckdb_columns()",
        "FROM query_table('rat' || 'ings')",
        "COPY ratings TO 'a.csv'",
    ],
)
def test_a_statement_that_finds_tables_by_itself_gets_them_all(sql):
    assert names_in(sql) == NAMES


@pytest.mark.parametrize("pattern", ["{date}.csv", "day={date}/a.csv"])
def test_dated_input_is_listed_at_once(object_store, pattern):
    counts = []
    for days in (3, 30):
        for day in range(1, days + 1):
            name = pattern.format(date=f"2019-01-{day:02d}")
            Location(f"s3://bucket/in/{name}").write_bytes(b"x")
        object_store.reads.clear()
        assert len(list_files(f"s3://bucket/in/{pattern}", "-").files) == days
        counts.append(len(object_store.reads))
    assert counts[0] == counts[1]


def test_an_index_that_an_earlier_release_left_behind_hides_nothing(tmp_path):
    folder = Project(shutil.copytree(FIXTURE, tmp_path / "old")).warehouse
    warehouse = Warehouse(Location(str(folder)))
    index.refresh(warehouse.root)
    manifest = folder / f"_meta/batches/{DAY}.json"
    manifest.write_text(manifest.read_text().replace("7f87cf", "aaaaaa"))  # of the same size
    for file in folder.glob(f"*/batch={DAY}/*"):
        file.rename(str(file).replace("7f87cf", "aaaaaa"))
    copy_day(folder, "new")
    assert [batch.name for batch in Snapshot.of(warehouse).batches] == [DAY, "new"]
    index.refresh(warehouse.root)
    assert warehouse.manifests()[DAY] == json.loads(manifest.read_text())


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root = Location(str(tmp_path_factory.mktemp("tree")))
    for name in ("a/a/a", "a/a.b", "a/a0/a", "a.b/a", "a0"):
        (root / name).write_bytes(name.encode())
    return root


PATHS = st.lists(st.sampled_from(["a", "a.b", "a0", "z"]), max_size=3).map("/".join)


@given(st.lists(st.tuples(PATHS, st.sampled_from(["sizes", "children", "exists", "is_folder"]))))
def test_remembered_answers_are_the_true_ones(tree, questions):
    def answers():
        return [getattr(tree / path if path else tree, ask)() for path, ask in questions]

    with caching():
        remembered = answers()
    assert remembered == answers()


def test_a_write_is_seen_while_remembering(tmp_path):
    root = Location(str(tmp_path))
    with caching():
        assert not root.files()
        (root / "new").write_bytes(b"x")
        assert root.sizes() == {"new": 1}
