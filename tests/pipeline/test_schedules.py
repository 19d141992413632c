import datetime as dt
import json
import random
import re
import shutil
from pathlib import Path

import duckdb
import luigi
import pyarrow.parquet as pq
import pytest

import wmil
from tests.helpers import FIXTURE, FORMAT_2, KEYS, Project, assert_same_rows, reviews
from wmil_pipeline.tasks import Tables

pytestmark = pytest.mark.usefixtures("spark")
DATED = {"path": "days/{date}.csv", "history": "history.csv"}


def day(number):
    return f"2019-01-{number:02d}"


def arrive(project, *numbers, count=40):
    for number in numbers:
        project.write(f"days/{day(number)}.csv", reviews(count, seed=number))


def periods(project):
    rows = project.table("models").to_pylist()
    spans = [(str(r["serves_from"] or ""), str(r["serves_to"] or ""), r["model_id"]) for r in rows]
    return sorted(
        span
        for span, row in zip(spans, rows, strict=True)
        if row["status"] in {"current", "earlier"}
    )


@pytest.fixture
def daily(project, cli):
    project.configure(input=DATED).write("history.csv", reviews(600))
    arrive(project, 1)
    cli("run", project.config, "--date", day(1))
    return project


def test_a_daily_run_costs_only_that_day(daily, cli):
    first = daily.model_of("history")
    arrive(daily, 2, 3)
    cli("run", daily.config, "--date", day(2))
    assert daily.stages_run() == [f"ingest {day(2)}", f"score {day(2)}"]
    assert daily.model_of(day(1)) == daily.model_of(day(2)) == first
    assert not any(daily.table("ratings", day(2))["in_training"].to_pylist())

    untouched = daily.files(day(2))
    removed = reviews(40, seed=1)[-1]
    arrive(daily, 1, count=39)  # a corrected file, of a day that the model trained on
    cli("run", daily.config, "--from", day(1), "--to", day(2))
    assert daily.stages_run() == [f"ingest {day(1)}", f"score {day(1)}"]
    assert (daily.model_of(day(1)), daily.files(day(2))) == (first, untouched)

    def copies():
        tables = map(pq.ParquetFile, daily.warehouse.rglob("*.parquet"))
        return sum(
            removed["text"] in t.read()["text"].to_pylist()
            for t in tables
            if "text" in t.schema_arrow.names
        )

    assert copies()
    cli("clean", daily.config)
    assert not copies()
    assert not list(daily.warehouse.rglob("*.arrow"))
    states = {
        b["batch"]: b["state"]
        for b in json.loads(cli("status", daily.config, "--json").out)["batches"]
    }
    assert states == {"history": "done", day(1): "done", day(2): "done", day(3): "pending"}


def test_missing_empty_and_broken_days_do_not_stop_the_others(daily, cli):
    arrive(daily, 3, 6)
    error = cli("run", daily.config, "--from", "2018-01-01", "--to", day(3), status=3).err
    assert f"2018-01-01 to 2018-12-31, {day(2)}" in error
    (daily.folder / f"days/{day(4)}.csv").write_text("review_id,hotel,posted,text\n")
    (daily.folder / f"days/{day(5)}.csv").write_bytes(b"\xff\xff")
    assert day(5) in cli("run", daily.config, status=1).err
    assert [len(daily.table("reviews", day(n))) for n in (3, 4, 6)] == [40, 0, 40]


def test_retraining_rescoring_and_pinning(daily, cli):
    schedule = {"retrain_days": 2, "window_days": 2, "max_regression": 1}
    daily.configure(input=DATED, schedule=schedule)
    arrive(daily, 2, 3, 4)
    cli("run", daily.config, "--from", day(2), "--to", day(4))
    old, new = daily.model_of(day(2)), daily.model_of(day(3))
    assert periods(daily) == [("", day(2), old), (day(3), "", new)]
    assert daily.model_of(day(4)) == new != old == daily.model_of("history")
    card = json.loads((daily.warehouse / "model/model.json").read_text())["training"]
    assert card["training_reviews"] + card["validation_reviews"] == 600 + 2 * 40

    cli("run", daily.config, "--date", day(1), "--rescore")
    assert daily.model_of(day(1)) == new
    assert [model for *_, model in periods(daily)] == [old, new, old, new]
    assert "up to date" in cli("run", daily.config).out

    arrive(daily, 5)
    cli("run", daily.configure(input=DATED, schedule=schedule | {"pin_model": old}).config)
    assert daily.stages_run() == [f"ingest {day(5)}", f"score {day(5)}"]
    assert daily.model_of(day(5)) == wmil.load(daily.warehouse / "model").model_id == old
    cli("run", daily.configure(input=DATED, schedule={"pin_model": "abc"}).config, status=2)


def test_a_clearly_worse_model_is_not_promoted(daily, cli):
    good = daily.model_of(day(1))
    daily.configure(input=DATED, train={"learning_rate": 1e-6})
    assert "up to date" in cli("run", daily.config).out  # in a dated run, settings do not retrain
    assert "not promoted" in cli("train", daily.config).out
    assert wmil.load(daily.warehouse / "model").model_id == good
    assert daily.table("models")["status"].to_pylist() == ["current", "not promoted"]

    arrive(daily, 2, count=500)
    cli("train", daily.configure(input=DATED).config)
    cli("run", daily.config)
    assert daily.model_of(day(1)) == good != daily.model_of(day(2))


def test_a_new_aspect_whose_model_is_held_back_is_named_and_can_be_promoted(daily, cli):
    rooms = {"aspects.rooms": {"keywords": ["bed"]}}
    daily.configure(input=DATED, train={"learning_rate": 1e-6}, **rooms)
    assert "settings: rooms. Run `wmil train`" in cli("run", daily.config).out
    cli("train", daily.config)
    for command in ("run", "status"):
        printed = cli(command, daily.config).out
        assert "not promoted" in printed
        assert "rooms. The newest model has them: run `wmil promote`" in printed

    cli("promote", daily.config)
    printed = cli("run", daily.config, "--date", day(1), "--rescore").out
    assert "rooms" in daily.table("ratings", day(1))["aspect"].to_pylist()
    assert "promote" not in printed
    assert "no better than the mean on overall, service" in printed  # it has barely learned


def test_after_a_failed_retraining_the_current_model_scores(daily, cli):
    daily.configure(input=DATED, schedule={"retrain_days": 1, "max_regression": 1})
    current = daily.model_of(day(1))
    (daily.folder / f"days/{day(1)}.csv").write_bytes(b"\xff\xff")
    arrive(daily, 2)
    for _ in range(2):  # a second run is no reason to report success
        error = cli("run", daily.config, "--date", day(2), status=1).err
        assert "Retraining failed" in error and f"{day(1)}.csv" in error
    assert daily.model_of(day(2)) == current
    (warning,) = json.loads(cli("status", daily.config, "--json").out)["warnings"]
    assert f"retraining of {day(2)} failed" in warning

    arrive(daily, 1)
    assert "Warning: The retraining" not in cli("run", daily.config, "--date", day(2)).out
    assert wmil.load(daily.warehouse / "model").model_id != current == daily.model_of(day(2))


def test_the_documented_query_keeps_the_latest_edit(daily, cli, monkeypatch):
    edited = random.Random(0).sample(reviews(600), 2) + reviews(1, seed=1)
    daily.write(f"days/{day(2)}.csv", [row | {"text": "Edited."} for row in edited])
    cli("run", daily.config)
    (query,) = re.findall(
        r"```sql\n(.*?)```",
        (Path(__file__).parents[2] / "docs/schedules.md").read_text(),
        re.DOTALL,
    )
    monkeypatch.chdir(daily.folder)
    texts = duckdb.connect().sql(query).df().text
    assert (len(texts), sum(texts == "Edited.")) == (640, 3)


def test_a_users_task_can_depend_on_the_tables(daily):
    class Count(luigi.Task):
        def requires(self):
            return Tables(config=daily.config, date=dt.date(2019, 1, 2))

        def output(self):
            return luigi.LocalTarget(daily.folder / "count")

        def run(self):
            Path(self.output().path).write_text(
                str(len(pq.read_table(self.input()["reviews"].path)))
            )

    def build():
        return luigi.build([Count()], local_scheduler=True, detailed_summary=True).status

    assert build() == luigi.LuigiStatusCode.MISSING_EXT
    arrive(daily, 2)
    assert build() == luigi.LuigiStatusCode.SUCCESS
    assert (daily.folder / "count").read_text() == "40"


@pytest.mark.parametrize(
    ("fixture", "tables"), [(FIXTURE, ["sentences"]), (FORMAT_2, ["sentences", "mentions"])]
)
def test_a_released_warehouse_opens_and_carries_on(tmp_path, cli, fixture, tables):
    project = Project(shutil.copytree(fixture, tmp_path / "old"))
    stored, model = project.table("reviews", day(1)), wmil.load(project.warehouse / "model")
    analysis = model.analyze(stored["text"].to_pylist())
    for name in tables:
        found = getattr(analysis, name)
        ids = stored["review_id"].take(found["review_id"].cast("int64"))
        both = found.set_column(0, "review_id", ids), project.table(name, day(1))
        assert len(found)
        assert_same_rows(*(t.drop_columns(["item_id", "date"]) for t in both), KEYS[name])
    assert json.loads(cli("status", project.config, "--json").out)["up_to_date"]

    arrive(project, 2)
    cli("run", project.config, "--date", day(2))
    assert project.stages_run() == [f"ingest {day(2)}", f"score {day(2)}"]
    assert project.model_of(day(2)) == model.model_id
