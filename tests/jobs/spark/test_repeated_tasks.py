"""Spark may run a task twice, and a killed attempt sees its input end as if it were complete."""

import threading
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.helpers import assert_same_tables
from wmil_jobs import stages
from wmil_jobs.config import load_config
from wmil_jobs.spark import ingest
from wmil_jobs.spark.runtime import tasks
from wmil_jobs.spark.runtime.shuffling import regroup
from wmil_jobs.store.integrity import checksum

pytestmark = pytest.mark.usefixtures("spark")


@pytest.fixture
def disturb(monkeypatch):
    """Makes every task run `instead(function, rows)`, where `rows` is its whole input."""
    on_executors = tasks.on_executors
    monkeypatch.setattr(ingest, "SMALL_BYTES", 0)  # as for a large batch, which Spark shuffles

    def install(instead):
        def wrap(function):
            return on_executors(lambda rows: instead(function, pa.Table.from_batches(list(rows))))

        monkeypatch.setattr(tasks, "on_executors", wrap)

    return install


def test_a_killed_attempt_that_ends_after_the_winner_changes_nothing(finished, fresh, cli, disturb):
    def with_a_late_loser(function, rows):
        yield from function(iter(rows.to_batches()))
        list(function(iter(rows[: -(-len(rows) // 3)].to_batches())))

    disturb(with_a_late_loser)
    cli("run", fresh.config)
    assert_same_tables(finished, fresh)
    for files in ("_work/ingest/*/*/bags/*", "reviews/*/*"):
        assert len(list(fresh.warehouse.glob(files))) == 2
    assert len(list(fresh.warehouse.glob("items/*/*"))) == 1


@pytest.mark.parametrize(
    ("kept", "message"),
    [
        (slice(500), "Expected 1,202 records, but found 999"),
        (slice(1, None), "Expected 1 receipts"),
    ],
)
def test_rows_lost_in_the_shuffle_fail_the_run(fresh, cli, disturb, kept, message):
    disturb(lambda run, rows: run(iter((rows[kept] if len(rows) > 1 else rows).to_batches())))
    assert message in cli("run", fresh.config, status=1).err
    assert not fresh.files()


def test_tallies_lost_in_the_shuffle_fail_the_run(fresh, cli, disturb):
    def losing_a_tally(function, rows):
        if "quotes" in rows.column_names:
            rows = rows.sort_by("item_id")[1:]
        return function(iter(rows.to_batches()))

    disturb(losing_a_tally)
    assert "Expected 3,600 ratings in items" in cli("run", fresh.config, status=1).err
    assert not fresh.files()


def test_pieces_lost_in_the_shuffle_fail_the_job(spark, disturb):
    def losing_a_piece(function, rows):
        if "piece" in rows.column_names:
            rows = rows.sort_by("bucket")[:-1]
        return function(iter(rows.to_batches()))

    disturb(losing_a_piece)
    with pytest.raises(Exception, match="Expected 6 shuffled rows, but found 3"):
        regroup(spark, 2, lambda _: (None, [pa.table({"a": [1, 2, 3]})]), 1, lambda *_: None)


def test_a_task_that_reports_nothing_fails_the_job(spark, disturb):
    disturb(lambda run, rows: run(iter(rows.to_batches() if rows["id"][0].as_py() else [])))
    with pytest.raises(Exception, match="Expected 2 results of tasks, but found 1"):
        tasks.run_tasks(spark, 2, str)


def test_bags_that_were_committed_short_are_neither_scored_nor_learned_from(rerun, cli):
    ingested, before = stages.Ingest.of(load_config(rerun.config), "all"), rerun.files()
    (file,) = (ingested.folder / "bags").children()
    pq.write_table(pq.ParquetFile(file.uri).read()[:400], file.uri)
    manifest = (ingested.folder / "_manifest.json").read_json()
    manifest["files"][f"bags/{file.name}"] = file.info().size
    manifest["checksums"][f"bags/{file.name}"] = checksum(file)
    (ingested.folder / "_manifest.json").write_json(manifest)
    for changes in (
        {"summaries": {"every_aspect": True}},
        {"features": {"weighting": "binary"}},
        {"features": {"ngrams": 1}},
    ):
        error = cli("run", rerun.configure(**changes).config, status=1).err
        assert "Expected 1,200" in error and "but found 400" in error
    assert rerun.files() == before


def test_a_job_that_is_cancelled_while_it_writes_commits_nothing(fresh, cli, spark, disturb):
    started, cancelled = fresh.folder / "started", fresh.folder / "cancelled"

    def pausing(function, rows):
        def batches():
            yield from rows[:500].to_batches()
            if len(rows) > 1:  # the task that writes
                started.touch()
                while not cancelled.exists():
                    time.sleep(0.02)

        return function(batches())

    def cancel():
        while not started.exists():
            time.sleep(0.02)
        spark.sparkContext.cancelAllJobs()
        cancelled.touch()

    disturb(pausing)
    threading.Thread(target=cancel, daemon=True).start()
    cli("run", fresh.config, status=1)
    assert started.exists()
    assert not stages.Ingest.of(load_config(fresh.config), "all").is_done()
    assert not fresh.files()
