"""Every review counts once, and only the user's own do."""

import datetime as dt
import json
import re

import pytest

from tests.helpers import reviews
from wmil_jobs.config import load_config
from wmil_jobs.spark import ingest
from wmil_jobs.stages import Segment
from wmil_jobs.stages.training_set import TrainingSet
from wmil_jobs.store.bags import KeyRange

DATED = {"path": "days/{date}.csv"}


def arrive(project, number, rows):
    project.write(f"days/2019-01-{number:02d}.csv", rows)


def numbered(rows):
    return [row | {"review_id": at} for at, row in enumerate(rows)]


def findings(cli, project):
    return json.loads(cli("drivers", project.config, "--json").out)


@pytest.mark.parametrize("more", [{}, {"item": None, "date": None}])
def test_ids_that_restart_each_day_stop_the_run_until_they_are_kept_apart(released, cli, more):
    released.configure(input=DATED | more)
    arrive(released, 2, numbered(reviews(40, seed=2)))
    cli("run", released.config)
    arrive(released, 3, numbered(reviews(25, seed=3)))
    assert "`input.id`" in cli("run", released.config, status=2).err
    assert not released.files("2019-01-03")
    cli("run", released.configure(input=DATED | more | {"overlap": False}).config)
    assert findings(cli, released)["reviews"] == 30 + 40 + 25


def test_they_stop_a_first_run_before_it_trains(spark, project, cli):
    for day in (1, 2, 3):
        arrive(project, day, numbered(reviews(40, seed=day)))
    assert "`input.id`" in cli("run", project.configure(input=DATED).config, status=2).err
    assert "vocabulary" not in project.stages_run()


def test_overlapping_exports_without_ids_or_dates_stop_the_run_or_count_once(released, cli):
    bare, rows = DATED | {"id": None, "date": None}, reviews(90, seed=2)
    for day in (2, 3, 4):
        arrive(released, day, rows[20 * (day - 2) :][:50])
    assert (
        "`input.overlap = true`" in cli("run", released.configure(input=bare).config, status=2).err
    )
    cli("run", released.configure(input=bare | {"overlap": True}).config)
    assert findings(cli, released)["reviews"] == 30 + 90


@pytest.mark.parametrize("small_bytes", [ingest.SMALL_BYTES, 0])
def test_the_version_with_the_later_date_wins_everywhere(
    released, cli, ask, monkeypatch, small_bytes
):
    monkeypatch.setattr(ingest, "SMALL_BYTES", small_bytes)
    one, two, three, *rest = reviews(60, seed=2)

    def version(row, text, posted):
        return row | {"text": text, "posted": posted}

    within = [version(one, "Old.", "2018-05-01"), version(one, "New.", "2018-06-01")]
    across = [version(two, "New.", "2018-06-01"), version(three, "Old.", "2018-06-01")]
    arrive(released, 2, [*within, *across, *rest])
    arrive(released, 3, [version(two, "Old.", "2018-05-01"), version(three, "New.", "")])
    cli("run", released.config)
    sql = "SELECT text FROM latest_reviews WHERE length(text) = 4"
    assert ask(released, sql) == [("New.",)] * 3
    stage = Segment(load_config(released.config), dt.date(2019, 1, 3))
    texts = TrainingSet.of(stage).read(KeyRange(0, 1))["text"].to_pylist()
    assert (texts.count("New."), texts.count("Old.")) == (3, 0)


def test_scored_batches_stay_out_of_the_findings_unless_asked_for(released, cli, ask):
    before = findings(cli, released)
    own = [review_id for (review_id,) in ask(released, "SELECT review_id FROM reviews")]
    rival = [
        row | {"review_id": i}
        for row, i in zip(reviews(40, seed=7), [*own, *range(10)], strict=True)
    ]
    file = released.write("rival.csv", rival)
    assert "--in-findings" in cli("score", released.config, file, "--batch", "rival").out
    assert findings(cli, released) == before
    assert ask(released, "SELECT DISTINCT batch FROM latest_ratings") == [("2019-01-01",)]
    assert ask(released, "SELECT count(*) FROM reviews") == [(70,)]
    cli("score", released.config, file, "--batch", "rival", "--in-findings")
    assert findings(cli, released)["reviews"] == 40


def test_a_day_whose_input_is_gone_is_named_and_can_be_dropped(released, cli, ask):
    arrive(released, 2, reviews(40, seed=2))
    assert "The input of 2019-01-01 is gone" in cli("run", released.config).out
    assert "wmil drop" in cli("status", released.config).out
    assert "Remove its input" in cli("drop", released.config, "2019-01-02", status=2).err
    assert "2019-01-01" in cli("drop", released.config, "2019-01-1", status=2).err
    cli("drop", released.config, "2019-01-01")
    assert not released.files("2019-01-01")
    assert findings(cli, released)["reviews"] == 40
    assert not re.search(r"s1-\d", (released.warehouse / "report.html").read_text())
    assert "Everything is up to date" in cli("run", released.config).out


def test_a_model_that_the_reviews_outgrow_is_replaced(spark, project, cli):
    def status():
        return json.loads(cli("status", project.config, "--json").out)

    arrive(project, 1, reviews(60, seed=1))
    cli("run", project.configure(input=DATED).config)
    for day in range(2, 6):
        arrive(project, day, reviews(50, seed=day))
    cli("run", project.config)
    assert status()["model"]["trained_through"] == "2019-01-04"
    first, third, fourth, fifth = (project.model_of(f"2019-01-0{day}") for day in (1, 3, 4, 5))
    assert first == third != fourth == fifth

    arrive(project, 6, reviews(400, seed=6))
    cli("run", project.configure(input=DATED, schedule={"retrain_growth": False}).config)
    assert status()["up_to_date"]
    project.configure(input=DATED)
    assert not status()["up_to_date"] and "severalfold" in status()["warnings"][0]
    cli("run", project.config)
    assert status()["up_to_date"] and status()["model"]["trained_through"] == "2019-01-06"


def test_equal_ids_mean_equal_results(finished, fresh, cli, ask):
    def produced_by():
        return ask(fresh, "SELECT model_id, scoring_id FROM provenance")[0]

    cli("run", fresh.configure(train={"seed": 1}).config)
    other_seed = produced_by()
    cli("run", fresh.configure().config)
    inherited = produced_by()
    assert inherited[0] not in {finished.model_of(), other_seed[0]}
    cli("run", fresh.configure(**{"topics.rain": {"phrases": ["rained"]}}).config)
    assert produced_by()[0] == inherited[0] and produced_by()[1] != inherited[1]
    assert "rained" in ask(fresh, "SELECT settings FROM provenance")[0][0]
    cli("run", fresh.configure(train={"seed": 1}).config)
    assert (produced_by(), fresh.stages_run()) == (other_seed, ["score all"])
