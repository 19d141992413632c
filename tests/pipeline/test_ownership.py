"""wmil deletes and replaces only what it made."""

import json
import shutil
from pathlib import Path

import pytest

from tests.helpers import FORMAT_2, Project, contents, reviews
from wmil_jobs.config import load_config
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.ownership import foreign_names


@pytest.mark.parametrize(
    "name",
    ["notes.txt", "report.html", "model/weights.bin", "model/model.json", "_work/a", "_meta/b"],
)
def test_a_folder_with_other_things_is_refused_and_left_alone(project, cli, name):
    project.write("reviews.csv", reviews(30))
    project.write(f"warehouse/{name}", [{"mine": 1}])
    before = contents(project.folder)
    for command in ("run", "train"):
        assert "`output.path`" in cli(command, project.config, status=2).err
    assert "neither an empty folder" in cli("status", project.config).out
    cli("clean", project.config)
    assert contents(project.folder) == before


def test_the_users_files_in_any_folder_of_a_warehouse_stay(rerun, cli, ask):
    warehouse = Warehouse.of(load_config(rerun.config))
    for folder in (warehouse.work, warehouse.models, warehouse.current_model):
        assert not foreign_names(warehouse, folder)  # every name that wmil writes is known
    folders = [path for path in rerun.warehouse.rglob("*") if path.is_dir()]
    folders += [
        rerun.warehouse / name for name in ("_work/mine", "_work/trash", "_meta/models/old")
    ]
    mine = [folder / name for folder in folders for name in ("notes.txt", "mine.parquet")]
    for file in mine:
        file.parent.mkdir(exist_ok=True)
        file.write_text("mine")
    cli("run", rerun.configure(train={"seed": 1}).config)
    cli("clean", rerun.config)
    cli("forget", rerun.config, "--id", "s0-1")
    cli("run", rerun.config)
    assert [file for file in mine if not file.exists()] == []
    assert json.loads(cli("status", rerun.config, "--json").out)["up_to_date"]
    assert ask(rerun, "SELECT count(*) FROM reviews, models WHERE status = 'current'") == [(1199,)]


def test_a_model_or_a_report_that_was_put_there_is_not_replaced(fresh, cli):
    shutil.copytree(FORMAT_2 / "warehouse/model", fresh.warehouse / "model")
    before = contents(fresh.warehouse / "model")
    assert "not trained here" in cli("run", fresh.config, status=2).err
    assert contents(fresh.warehouse / "model") == before
    shutil.rmtree(fresh.warehouse / "model")
    (fresh.warehouse / "report.html").write_text("mine")
    assert "did not write" in cli("run", fresh.config, status=2).err
    assert (fresh.warehouse / "report.html").read_text() == "mine"


@pytest.mark.parametrize(
    "name",
    [
        "days/2019-01-02.csv",
        "days/2019-01-03.csv",
        "link.csv",
        "wmil.toml",
        "warehouse/report.html",
        "warehouse/model/model.json",
        "warehouse/_meta/ledger.json",
        "warehouse/reviews/batch=2019-01-01/new.parquet",
    ],
)
def test_no_command_writes_over_the_input_the_settings_or_the_warehouse(
    project, cli, monkeypatch, name
):
    shutil.copytree(FORMAT_2 / "warehouse", project.warehouse)
    project.configure(input={"path": "days/{date}.csv"})
    monkeypatch.chdir(project.folder)
    Path("link.csv").hardlink_to(project.write("days/2019-01-02.csv", reviews(3)))
    before = contents(project.folder)
    cli("query", project.config, "FROM reviews", "--format", "csv", "--output", name, status=2)
    cli("query", project.config, f"COPY (SELECT 'é') TO '{name}' (FORMAT csv)", status=2)
    cli("report", project.config, "--output", name, status=2)
    cli("label", project.config, "--output", name, status=2)
    cli("init", "link.csv", "--output", "days/2019-01-02.csv", "--force", status=2)
    assert contents(project.folder) == before
    cli("query", project.config, "FROM reviews", "--output", "days/elsewhere.csv")


def test_another_corpus_is_refused_but_the_same_one_may_move_and_grow(rerun, cli, tmp_path):
    settings = Path(rerun.config).read_text()

    def write(name, source, rows=None, text=settings):
        if rows:
            rerun.write(source, rows)
        (rerun.folder / name).write_text(text.replace("reviews.csv", source))
        return rerun.folder / name

    other, before = write("other.toml", "other.csv", reviews(300, seed=1)), rerun.files()
    Path(rerun.config).rename(rerun.folder / "renamed.toml")
    for command in ("run", "train", "clean"):
        error = cli(command, other, status=2).err
        assert "another corpus" in error and "renamed.toml" in error and "[output]" in error
    assert "up to date" in cli("run", rerun.folder / "renamed.toml").out
    renamed = [{key.replace("text", "body"): v for key, v in r.items()} for r in reviews(50, 2)]
    overwritten = write("renamed.toml", "b.csv", renamed, settings.replace('"text"', '"body"'))
    assert "corpus.json" in cli("run", overwritten, status=2).err  # as `init --force` would
    assert rerun.files() == before

    write("renamed.toml", "reviews.csv")
    cli("run", write("longer.toml", "longer.csv", reviews(1300)))
    write("longer.toml", "next_month.csv", reviews(200, seed=3))
    moved = Project(Path(shutil.move(rerun.folder, tmp_path / "moved")))
    cli("run", moved.folder / "longer.toml")
    assert len(moved.table("reviews")) == 200


def test_score_does_not_replace_the_tables_of_another_warehouse(finished, released, cli):
    new, day = released.write("new.csv", reviews(3)), "2019-01-01"
    cli("score", finished.config, new, "--batch", day, "--output", released.warehouse, status=2)
