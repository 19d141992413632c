import datetime as dt
import json
import shutil

import pytest

import wmil
from tests.helpers import FIXTURE, Project, assert_same_rows, documented, reviews
from wmil_jobs.config import load_config


def query(cli, project, sql):
    return json.loads(cli("query", project.config, sql, "--format=json").out)


def test_a_run_ends_with_the_costliest_complaints_of_the_view(finished, rerun, cli):
    top = query(cli, finished, "FROM drivers ORDER BY stars LIMIT 5")
    assert all(row["stars_low"] < row["stars"] < 0 for row in top)
    closing = cli("run", rerun.config).out.partition("complaints that cost most")[2]
    assert all(row["name"] in closing and f"{row['stars']:.3f}" in closing for row in top)
    told = json.loads(cli("drivers", finished.config, "--json").out)["complaints"]
    assert [row["topic"] for row in told] == [row["topic"] for row in top]


def test_the_documented_question_and_settings(finished, project, cli):
    assert query(cli, finished, *documented("findings.md", "sql"))
    with (project.folder / "wmil.toml").open("a") as file:
        file.write("\n" + documented("topics.md", "toml")[0])
    assert load_config(project.config).topics["manager"].hide


def test_analyze_gives_the_mentions_of_the_table(finished):
    texts = finished.table("reviews")[:40].to_pandas()
    analysed = wmil.load(finished.warehouse / "model").analyze(texts.text).mentions
    stored = finished.table("mentions").to_pandas()
    columns = ["text", "start_char", "topic", "polarity_label"]
    stored = stored[stored.review_id.isin(texts.review_id)][columns]
    assert len(stored) > 20
    assert_same_rows(analysed.select(columns), analysed.from_pandas(stored), columns)


def test_an_own_topic_that_rises_is_told_once_by_item_and_by_column(rerun, cli):
    topics = {"topics.filth": {"phrases": ["slime"], "name": "Slime"}, "topics.nosuch": {}}
    printed = cli("run", rerun.configure(**topics, input={"keep": ["rooms"]}).config).out
    assert "'nosuch'" in printed
    assert "segment" not in rerun.stages_run()
    text = "The room was filthy with slime."
    assert (
        "filth"
        in wmil.load(rerun.warehouse / "model").analyze([text]).mentions["topic"].to_pylist()
    )

    late = {"hotel": "Amber Inn", "posted": dt.date(2025, 1, 5), "text": text, "rooms": 9}
    batch = rerun.write("late.csv", [row | late for row in reviews(30, seed=1)])
    cli("score", rerun.config, batch, "--batch=late", "--in-findings")
    assert "New: Slime at Amber Inn rose from 0.0%" in cli("run", rerun.config).out
    (item,) = json.loads(cli("drivers", rerun.config, "--item=Amber Inn", "--json").out)["groups"]
    (change,) = [change for change in item["changes"] if change["topic"] == "filth"]
    assert (change["reviews"], change["since"], change["is_new"]) == (30, "2025-01-05", True)
    assert change["quotes"][0]["text"] == text
    assert "rooms = 9. " in cli("drivers", rerun.config, "--by=rooms").out

    cli(
        "score",
        rerun.config,
        rerun.write("one.csv", reviews(1, seed=2)),
        "--batch=one",
        "--in-findings",
    )
    assert "New: Slime" not in cli("run", rerun.config).out


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--item=Nowhere", "No review has"),
        ("--by=country", "`input.keep`"),
        ("--where=country = 'DE'", "on the columns review_id"),
        ("--where=true; DROP TABLE stamps", "cannot be applied"),
        ("--since=2031-01-01", "There is no review from 2031-01-01"),
        ("--until=March", "is no date"),
    ],
)
def test_an_unknown_item_column_or_slice_is_refused(finished, cli, option, message):
    assert message in cli("drivers", finished.config, option, status=2).err


def test_a_warehouse_of_format_1_has_empty_views_and_says_why(tmp_path, cli):
    project = Project(shutil.copytree(FIXTURE, tmp_path / "old"))
    for view in ("mentions", "drivers", "item_drivers", "changes", "alerts"):
        assert query(cli, project, f"FROM {view}") == []
    assert "before wmil had topics" in cli("drivers", project.config).out


def test_a_slice_narrows_the_drivers_alone_or_with_an_item(finished, cli):
    where, days = "text LIKE '%staff%'", "date BETWEEN '2024-03-01' AND '2024-08-31'"
    options = "--since=2024-03-01", "--until=2024-08-31", f"--where={where}", "--json"
    told = json.loads(cli("drivers", finished.config, *options).out)
    top = told["complaints"][0]
    (counted,) = query(
        cli,
        finished,
        f"""
        SELECT count(*) AS reviews, count(*) FILTER (item_id = 'Amber Inn') AS own,
               count(*) FILTER (review_id IN (
                   SELECT review_id FROM mentions
                   WHERE topic = '{top["topic"]}' AND polarity_label = 'negative')) AS complaints
        FROM reviews WHERE {where} AND {days}""",
    )
    assert (told["reviews"], top["reviews"]) == (counted["reviews"], counted["complaints"])
    (item,) = json.loads(cli("drivers", finished.config, "--item=Amber Inn", *options).out)[
        "groups"
    ]
    assert item["reviews"] == counted["own"]


def test_compare_prints_both_sides_and_refuses_one_side_twice(finished, cli):
    sides = "text LIKE '%rude%'", "item_id IS NOT NULL"
    printed = cli("compare", finished.config, *sides).out
    assert "more than chance" in printed and "(unexplained)" in printed
    found = json.loads(cli("compare", finished.config, *sides, "--json").out)
    assert {"topic", "share_a", "share_b", "q_value"} <= found["topics"][0].keys()
    assert "the same reviews" in cli("compare", finished.config, "true", "1 = 1", status=2).err
    assert "No review meets" in cli("compare", finished.config, "true", "false", status=2).err
