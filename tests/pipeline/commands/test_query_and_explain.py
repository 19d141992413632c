"""`wmil query` and `wmil explain`, and the examples of docs/reading.md."""

import csv
import io
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.helpers import FIXTURE, Project, documented, reviews, write_csv
from wmil_pipeline.cli import main

REVIEW = "- The staff was rude.\x1b[2J\x07 The coffee was delicious."
FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1"]


@pytest.fixture
def ask(cli):
    def rows(project, sql):
        return json.loads(cli("query", project.config, sql, "--format", "json").out)

    return rows


@pytest.fixture(scope="module")
def edited(finished, tmp_path_factory):
    """A second batch edits one review and adds another. The path tempts DuckDB's parsers."""
    project = Project(tmp_path_factory.mktemp("edited") / "date=x/it's [1]")
    shutil.copytree(finished.folder, project.folder)
    old, new = reviews(1)[0], reviews(1)[0] | {"review_id": "new"}
    file = write_csv(
        tmp_path_factory.mktemp("new") / "a.csv",
        [old | {"text": "The staff was hostile and rude to us."}, new],
    )
    with pytest.raises(SystemExit, match="0"):
        main(["score", project.config, str(file), "--batch=a", "--in-findings"])
    return project


@pytest.mark.parametrize("sql", documented("reading.md", "sql"), ids=lambda sql: sql[3:30])
def test_each_documented_question_has_an_answer(edited, ask, sql):
    assert ask(edited, sql)


def test_the_documented_pandas_and_spark_examples(finished, spark):
    for code in documented("reading.md", "python"):
        names = {"spark": spark}
        exec(code.replace("warehouse/", f"{finished.warehouse}/"), names)
        assert len(names["answer"]) == len(finished.table("items")["item_id"].unique())


def test_views_count_the_latest_version_once(edited, ask):
    first = reviews(1)[0]["review_id"]
    counts = "SELECT (SELECT count(*) FROM reviews) a, (SELECT count(*) FROM latest_reviews) b"
    assert ask(edited, counts) == [{"a": 1202, "b": 1201}]
    assert ask(edited, f"SELECT batch, text FROM latest_sentences WHERE review_id = '{first}'") == [
        {"batch": "a", "text": "The staff was hostile and rude to us."}
    ]
    totals = "SELECT DISTINCT sum(reviews) n, max(len(praise)) q FROM all_items GROUP BY aspect"
    assert ask(edited, totals) == [{"n": 1201, "q": 3}]


def test_one_batch_has_the_same_views(finished, edited, ask):
    for view in ("all_items", "latest_ratings"):
        sql = f"SELECT column_name, column_type FROM (DESCRIBE {view})"
        assert ask(finished, sql) == ask(edited, sql)


def test_a_warehouse_in_an_object_store(finished, project, ask, object_store):
    shutil.copytree(finished.warehouse, object_store.folder / "warehouse")
    project.configure(output={"path": "s3://bucket/warehouse"})
    sql = "SELECT batch, count(*) AS n FROM sentences GROUP BY batch"
    assert ask(project, sql) == ask(finished, sql)


def test_every_format_has_the_same_rows(finished, cli, tmp_path):
    sql = "SELECT review_id, polarity, saliency, 'é' AS e FROM sentences ORDER BY ALL LIMIT 300"
    for suffix in ("csv", "json", "parquet"):
        cli("query", finished.config, sql, "--output", tmp_path / f"out.{suffix}")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        from_csv = list(csv.DictReader(file))
    from_json = json.loads((tmp_path / "out.json").read_text())
    table = pq.read_table(tmp_path / "out.parquet")
    for rows in (from_csv, from_json):
        assert [float(row["polarity"]) for row in rows] == pytest.approx(
            table["polarity"].to_pylist()
        )
        assert rows[0]["e"] == "é"
    assert json.loads(from_csv[0]["saliency"]) == from_json[0]["saliency"]
    shown = cli("query", finished.config, sql)
    assert len(shown.out.splitlines()) >= 201 and "first 200 rows" in shown.err


def test_text_stays_text_in_a_spreadsheet_and_on_a_terminal(finished, cli):
    values = ", ".join(f"'{text}'" for text in FORMULAS)
    sql = f"""SELECT unnest([{values}]) AS "=head", -1 AS number"""
    rows = list(csv.reader(io.StringIO(cli("query", finished.config, sql, "--format=csv").out)))
    assert rows == [["'=head", "number"], *([f"'{text}", "-1"] for text in FORMULAS)]
    shown = cli("query", finished.config, "SELECT '[red]a' || chr(27) || 'b' AS \"\x1b\"").out
    assert "[red]a b" in shown and "\x1b" not in shown


@pytest.mark.parametrize("sql", ["SELECT stars FROM ratings", "FROM rating", "SELEC 1"])
def test_a_mistake_lists_the_tables_and_columns(finished, cli, sql):
    message = cli("query", finished.config, sql, status=2).err
    assert re.search(r"ratings: review_id, .*predicted", message) and "all_items:" in message


def test_nothing_to_read_yet(project, cli):
    for command in (["query", "SELECT 1"], ["report"]):
        assert "wmil run" in cli(command[0], project.config, *command[1:], status=3).err
    assert "no model yet" in cli("explain", project.config, "Fine.", status=1).err
    assert "--output" in cli("query", project.config, "SELECT 1", "--format=parquet", status=2).err


def test_explain_adds_up_and_keeps_control_characters_out(finished, cli):
    found = json.loads(cli("explain", finished.config, REVIEW, "--json").out)
    printed = cli("explain", finished.config, REVIEW).out
    for rating in found["ratings"]:
        added = [s["contribution"].get(rating["aspect"], 0) for s in found["sentences"]]
        assert rating["baseline"] + sum(added) == pytest.approx(rating["predicted"], abs=1e-5)
        assert f"{rating['predicted']:.2f}" in printed and f"{max(added, key=abs):+.2f}" in printed
    assert "The staff was rude." in printed and not re.search("[\x07\x1b]", printed)
    assert "empty" in cli("explain", finished.config, " ", status=2).err


def test_explain_reads_standard_input_and_loads_no_spark():
    command = [sys.executable, "-X", "importtime", "-m", "wmil_pipeline", "explain"]
    done = subprocess.run(
        [*command, Path(FIXTURE, "wmil.toml")], input=REVIEW, capture_output=True, text=True
    )
    assert "The coffee was delicious." in done.stdout
    assert not re.search(r"\| +(pyspark|luigi|sklearn|torch)\b", done.stderr)
