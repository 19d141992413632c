"""Many days in a few Spark jobs give what they give one at a time."""

import json
import re
import shutil

import pyarrow as pa
import pytest

from tests.helpers import KEYS, Project, assert_same_rows, assert_same_tables, contents, reviews
from wmil_jobs.config import load_config
from wmil_jobs.spark import ingest
from wmil_jobs.stages import training_set
from wmil_jobs.stages.training_set import TrainingSet
from wmil_jobs.store.bags import KeyRange
from wmil_pipeline.cli import main
from wmil_pipeline.tasks import latest_training

DAYS = [f"2019-01-{number:02d}" for number in range(1, 13)]


def jobs_in(printed):
    return re.findall(r"^((?:ingest|score).*?) +done", printed, re.MULTILINE)


@pytest.fixture(scope="module")
def backfilled(spark, tmp_path_factory):
    """The reviews of `finished` as twelve days, with an earlier version of five on the first."""
    project = Project(tmp_path_factory.mktemp("days")).configure(input={"path": "{date}.csv"})
    rows = reviews(1200)
    outdated = [row | {"text": "To be edited.", "stars": 3} for row in rows[-5:]]
    for at, day in enumerate(DAYS):
        project.write(f"{day}.csv", rows[100 * at : 100 * at + 100] + outdated * (at == 0))
    with pytest.raises(SystemExit, match="0"):
        main(["run", project.config])
    return project


@pytest.fixture
def copy(backfilled, tmp_path):
    return Project(shutil.copytree(backfilled.folder, tmp_path / "copy"))


def test_days_train_the_model_that_one_file_does(backfilled, finished):
    days = pa.concat_tables(backfilled.table("ratings", day) for day in DAYS)
    latest = days.to_pandas().drop_duplicates(KEYS["ratings"], keep="last")
    columns = [*KEYS["ratings"], "predicted", "in_training"]
    assert_same_rows(
        pa.table(latest[columns]).select(columns),
        finished.table("ratings").select(columns),
        KEYS["ratings"],
    )


def test_training_reads_one_gathered_file_and_not_every_day(backfilled):
    corpus = TrainingSet.of(latest_training(load_config(backfilled.config)))
    assert [len(files.files) for files in corpus.files] == [1]
    assert (corpus.reviews, corpus.stored_reviews) == (1205, 1200)
    assert "To be edited." not in corpus.read(KeyRange(0, 1))["text"].to_pylist()


def test_gathering_among_many_tasks_keeps_the_latest_versions(copy, cli, monkeypatch):
    monkeypatch.setattr(training_set, "BLOCK_REVIEWS", 250)
    cli("clean", copy.config)
    cli("train", copy.configure(input={"path": "{date}.csv"}, train={"max_rounds": 1}).config)
    stage = latest_training(load_config(copy.config))
    gathered = TrainingSet.of(stage)
    by_day = TrainingSet.of_batches(load_config(copy.config), stage.batches)
    assert [len(files.files) for files in gathered.files] == [5]
    assert gathered.read(KeyRange(1, 3)).equals(by_day.read(KeyRange(1, 3)))
    assert gathered.read(KeyRange(0, 1)).equals(by_day.read(KeyRange(0, 1)))


def test_a_backfill_takes_a_few_jobs_also_where_days_are_large(backfilled, copy, cli, monkeypatch):
    for day in DAYS[:4]:
        (copy.warehouse / f"_meta/batches/{day}.json").unlink()
    shutil.rmtree(copy.warehouse / "_work")
    monkeypatch.setattr(ingest, "SMALL_BYTES", 0)
    printed = cli("run", copy.config, "--from", DAYS[0], "--to", DAYS[3]).err
    assert jobs_in(printed) == ["ingest 4 batches", "score 4 batches"]
    for day in DAYS[:4]:
        assert_same_tables(backfilled, copy, day)


def test_a_faulty_day_is_named_and_the_others_are_still_done_together(copy, cli):
    later = [f"2019-02-{number:02d}" for number in range(1, 9)]
    for seed, day in enumerate(later):
        copy.write(f"{day}.csv", reviews(5, seed + 1))
    (copy.folder / f"{later[6]}.csv").write_text("review_id,hotel,posted,wrong\n1,a,,b\n")
    printed = cli("run", copy.config, status=1).err
    assert f"These batches failed: {later[6]}. " in printed and "no column 'text'" in printed
    assert "score 7 batches" in jobs_in(printed)
    assert [len(copy.files(day)) > 0 for day in later] == [day != later[6] for day in later]


def test_days_are_done_one_by_one_if_their_common_job_fails(copy, cli, monkeypatch):
    run_each = ingest.run_each

    def failing_together(spark, stages, progress):
        if len(stages) > 1:
            raise ConnectionError("The executors are gone")
        return run_each(spark, stages, progress)

    monkeypatch.setattr(ingest, "run_each", failing_together)
    for seed, day in enumerate(later := ["2019-02-01", "2019-02-02", "2019-02-03"]):
        copy.write(f"{day}.csv", reviews(5, seed + 1))
    printed = cli("run", copy.config, "--from", later[0], "--to", later[-1]).err
    assert jobs_in(printed) == [*(f"ingest {day}" for day in later), "score 3 batches"]


def test_a_dry_run_and_status_print_the_steps_that_a_run_then_takes(copy, cli):
    cli("run", copy.config)
    for seed, day in enumerate(["2019-01-13", "2019-01-14"]):
        copy.write(f"{day}.csv", reviews(5, seed + 1))
    copy.configure(
        input={"path": "{date}.csv"}, schedule={"retrain_days": 2}, train={"max_rounds": 1}
    )
    before, printed = contents(copy.folder), cli("run", copy.config, "--dry-run").out
    assert re.search(
        r"ingest +2019-01-13 to 2019-01-14.*\nscore +2019-01-13.*\ntrain +gather, ", printed
    )
    assert contents(copy.folder) == before
    steps = json.loads(cli("status", copy.config, "--json").out)["plan"]
    cli("run", copy.config)
    assert copy.stages_run() == [
        name if step["action"] == "train" else f"{step['action']} {name}"
        for step in steps
        for name in step["names"]
    ]
    assert "nothing to do" in cli("run", copy.config, "--dry-run").out
