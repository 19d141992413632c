"""Which files a pattern stands for, and what is said of the others."""

import datetime as dt
import json

import pytest

from tests.helpers import reviews
from tests.jobs.sources.samples import HEADER, as_csv, ingest
from wmil.errors import DataError, InputMissingError
from wmil_jobs.config import load_config
from wmil_jobs.sources.file_source import FileSource
from wmil_jobs.stages import Ingest
from wmil_jobs.store.storage import Location


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "exports [2024]"

    def create(pattern, names):
        for name in names:
            Location(str(folder / name)).write_bytes(b"x")
        return FileSource(str(folder / pattern), str(folder / "out"))

    return create


def names_in(source):
    return [part.name.partition("[2024]/")[2] for part in source.parts()]


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("", ["a.csv", "b[1].csv", "deep/er/c.csv"]),
        ("**", ["a.csv", "b[1].csv", "deep/er/c.csv"]),
        ("*.csv", ["a.csv", "b[1].csv"]),
        ("*.md", ["notes.md"]),
        ("b[1].csv", ["b[1].csv"]),
        ("[!b].cs?", ["a.csv"]),
        ("**/*.csv", ["a.csv", "b[1].csv", "deep/er/c.csv"]),
        ("d*", ["deep/er/c.csv"]),
        ("*/_raw/*", ["deep/_raw/d.csv"]),
        ("none*", []),
        ("none/*", []),
    ],
)
def test_files_folders_and_globs(source, pattern, found):
    hidden = ["_SUCCESS", ".a.csv.crc", "~$a.csv", "deep/_raw/d.csv", "notes.md"]
    warehouse = ["out/ratings/batch=all/p.parquet", "out/model/a.json", "out/models/1/a.json"]
    names = ["a.csv", "b[1].csv", "deep/er/c.csv", *hidden, *warehouse]
    assert names_in(source(pattern, names)) == found


@pytest.mark.parametrize(
    ("pattern", "name"),
    [
        ("r-{date}.csv", "r-2020-02-29.csv"),
        ("{date:%Y/%m/%d}/*.csv", "2020/02/29/a.csv"),
        ("dt={date}", "dt=2020-02-29/a.csv"),
        ("**/[rs]{date:%d.%m.%Y}*/**", "a/b/r29.02.2020-x/c/a.csv"),
        ("{date}/r{date:%Y%m%d}.csv", "2020-02-29/r20200229.csv"),
    ],
)
def test_days_are_found(source, pattern, name):
    others = [name.replace("29", "31"), "2020-02-27/r20200228.csv"]
    assert source(pattern, [name, *others]).days() == [dt.date(2020, 2, 29)]


def test_skipped_files_are_named_but_not_the_markers_of_other_programs(source):
    markers = ["_SUCCESS", "_committed_12", ".DS_Store", "._jan.csv", "~$jan.xlsx"]
    (warning,) = source("", ["jan.csv", "feb.xls", "q1/mar.rar", "_apr.csv", *markers]).warnings()
    assert all(name in warning for name in ("feb.xls", "q1/mar.rar", "_apr.csv"))
    assert not any(name in warning for name in ("/jan.csv", *markers))
    with pytest.raises(InputMissingError, match=r"no input at .*q1/mar\.rar"):
        source("q1", []).check()


def test_a_day_with_nothing_but_an_archive_is_named(source):
    dated = source("{date}", ["2024-01-01/a.csv", "2024-01-02/a.rar"])
    assert dated.days() == [dt.date(2024, 1, 1)]
    assert "2024-01-02/a.rar" in dated.warnings()[0]


@pytest.mark.parametrize(
    "pattern", ["", "t", "t/data", "t/data/*.parquet", "*/data/*", "**/*.parquet"]
)
@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/00000000000000000000.json", "Delta Lake"),
        ("metadata/00001-ab.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
    ],
)
def test_a_table_with_a_log_is_not_read_as_files(source, pattern, log, kind):
    with pytest.raises(DataError, match=f"/t holds a table in the {kind} format.*deleted"):
        source(pattern, [f"t/{log}", "t/data/a.parquet"]).check()


def test_files_beside_a_table_or_named_singly_are_read(source):
    names = ["t/_delta_log/0.json", "t/a.parquet", "raw/a.csv", "raw/metadata/b.csv"]
    for pattern, count in (("raw", 2), ("**/*.csv", 2), ("t/a.parquet", 1)):
        found = source(pattern, names)
        found.check()
        assert len(found.parts()) == count


def test_a_kept_column_is_null_in_the_files_that_lack_it(tmp_path):
    (tmp_path / "1.csv").write_text(as_csv([(1, "Old", 4)]))
    (tmp_path / "2.csv").write_text(as_csv([(2, "New", 5, "app")], (*HEADER, "Channel")))
    (tmp_path / "3.jsonl").write_text(json.dumps({"id": 3, "text": "Other", "stars": 1}))
    assert [row["keep_0"] for row in ingest(tmp_path, keep="channel")[0]] == [None, "app", None]
    with pytest.raises(DataError, match=r"no column 'chanel' \(input.keep\), nor has any other"):
        ingest(tmp_path, keep="chanel")


@pytest.mark.parametrize("keep", [[], ["Title"]])
def test_the_name_of_an_item_is_kept_once(load, keep):
    file = as_csv([(1, "Hi", 4, "B07", "Desk lamp")], (*HEADER, "asin", "title"))
    (review,), _ = load(file, item="asin", item_name="title", keep=keep)
    assert (review["item_id"], review["keep_0"], "keep_1" in review) == ("B07", "Desk lamp", False)
    with pytest.raises(DataError, match=r"no column 'name' \(input.item_name\)"):
        load(file, item="asin", item_name="name")


def test_an_old_day_may_lack_a_kept_column_that_another_day_has(project):
    def check(keep):
        config = load_config(project.configure(input={"path": "{date}.csv", "keep": keep}).config)
        Ingest.of(config, "2024-01-01").check_input()

    project.write("2024-01-01.csv", reviews(2))
    project.write("2024-01-02.csv", [row | {"channel": "app"} for row in reviews(2)])
    (project.folder / "2024-01-03.csv").write_bytes(b"\x1f\x8b damaged")
    check("channel")
    with pytest.raises(DataError, match="no column 'chanel'"):
        check("chanel")
