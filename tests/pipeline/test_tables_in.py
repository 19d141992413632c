"""Runs on tables and views of Spark's catalog. Delta and Iceberg are in tests/servers."""

import datetime as dt
import json
import shutil
from dataclasses import replace

import pytest

from tests.helpers import Project, assert_same_tables, reviews
from wmil_jobs.config import load_config
from wmil_jobs.sources.tables.table_source import TableSource
from wmil_pipeline.tasks import Tables


@pytest.fixture
def database(spark, tmp_path):
    spark.sql(f"CREATE DATABASE shop LOCATION '{tmp_path}/shop'")
    yield "shop"
    spark.sql("DROP DATABASE shop CASCADE")


def states(cli, project):
    status = json.loads(cli("status", project.config, "--json").out)
    return {batch["batch"]: batch["state"] for batch in status["batches"]}


def test_a_table_gives_what_its_file_gives(spark, database, finished, tmp_path, cli):
    project = Project(shutil.copytree(finished.folder, tmp_path / "copy"))
    rows = spark.read.csv(
        str(project.folder / "reviews.csv"), header=True, multiLine=True, escape='"'
    )
    rows.fillna("").write.saveAsTable("shop.reviews")
    project.configure(input={"path": None, "table": "shop.reviews"})

    cli("run", project.config)

    assert project.stages_run()[0] == "ingest all" and "train" not in project.stages_run()
    assert_same_tables(project, finished)
    assert set(project.table("rejects")["source"].to_pylist()) == {"shop.reviews"}
    assert "up to date" in cli("run", project.config).out and not project.stages_run()
    cli("clean", project.config)
    assert states(cli, project) == {"all": "done"}
    cli("evaluate", project.config, "--quick", "--max-reviews", 100)
    spark.sql("INSERT INTO shop.reviews SELECT * FROM shop.reviews LIMIT 1")
    assert states(cli, project) == {"all": "stale"}
    spark.sql("DROP TABLE shop.reviews")
    assert "shown as the last run saw it" in cli("status", project.config).out
    assert "no table or view shop.reviews" in cli("run", project.config, status=3).err


def test_days_of_a_view(spark, database, rerun, cli, monkeypatch):
    def write(day, rows, mode):
        typed = [
            (r["review_id"], r["text"], {"stars": int(r["stars"])}, r["hotel"], day) for r in rows
        ]
        columns = "review_id string, text string, marks map<string, int>, hotel string, day string"
        frame = spark.createDataFrame(typed, columns).coalesce(1)
        frame.write.partitionBy("day").saveAsTable("shop.raw", mode=mode)

    rows = reviews(40, seed=5)
    write("03/04/2024", rows[:10], "overwrite")  # only the other day shows that this is in April
    write("13/04/2024", rows[10:20], "append")
    write("01/04/2024", rows[:1], "append")
    spark.sql("CREATE VIEW shop.v AS SELECT * FROM shop.raw")
    where = "day = '{date:%d/%m/%Y}'"
    (rerun.warehouse / "_meta/corpus.json").unlink()  # other input with other columns
    project = rerun.configure(
        input={"path": None, "table": "shop.v", "where": where, "date": "day"},
        output={"report": False},
        **{"aspects.overall": {"rating": "marks.stars"}, "aspects.service": {"rating": None}},
    )

    with monkeypatch.context() as patch:  # the days share one pass
        scan, scanned = TableSource.scan, []
        patch.setattr(TableSource, "scan", lambda *a: scanned.append(a[0].day) or scan(*a))
        cli("run", project.config)
    assert scanned == []
    assert [len(project.table("reviews", f"2024-04-{d}")) for d in ("01", "03", "13")] == [
        1,
        10,
        10,
    ]
    assert {str(d) for d in project.table("reviews", "2024-04-03")["date"]} == {"2024-04-03"}
    assert project.table("ratings", "2024-04-13")["observed"].drop_null().length() == 10

    write("14/04/2024", rows[20:30], "append")
    write("03/04/2024", rows[30:], "append")
    assert not Tables(config=project.config, date=dt.date(2024, 4, 3)).complete()
    assert Tables(config=project.config, date=dt.date(2024, 4, 13)).complete()
    old = project.files("2024-04-13")
    gap = cli("run", project.config, "--from", "2024-04-13", "--to", "2024-04-15", status=3)
    assert "no input for 2024-04-15" in gap.err
    assert project.stages_run() == ["ingest 2024-04-14", "score 2024-04-14"]
    found = states(cli, project)
    assert [found[f"2024-04-{d}"] for d in ("03", "04", "13")] == ["stale", "missing", "done"]

    with monkeypatch.context() as patch:  # the table is rewritten after its census
        patch.setattr(TableSource, "scan", lambda *a: replace(s := scan(*a), rows=s.rows.limit(3)))
        assert "changed while it was read" in cli("run", project.config, status=1).err
    cli("run", project.config)
    assert len(project.table("reviews", "2024-04-03")) == 20
    assert project.files("2024-04-13") == old


def test_scoring_a_database_table(spark, rerun, cli, tmp_path):
    spark.sparkContext.setSystemProperty("derby.stream.error.file", str(tmp_path / "derby.log"))
    url = "jdbc:derby:memory:shop;create=true"
    rows = [(7, "Rude staff.", "h1", dt.date(2024, 1, 2)), (8, None, "h1", None)]
    frame = spark.createDataFrame(rows, "REVIEW_ID int, TEXT string, HOTEL string, POSTED date")
    frame.coalesce(1).write.jdbc(url, "new")
    jdbc = "org.apache.spark.sql.execution.datasources.v2.jdbc.JDBCTableCatalog"
    spark.conf.set("spark.sql.catalog.derby", jdbc)
    spark.conf.set("spark.sql.catalog.derby.url", url)

    cli("score", rerun.config, "derby.APP.NEW", "--batch", "new")

    assert rerun.table("reviews", "new").to_pylist() == [
        {"review_id": "7", "item_id": "h1", "date": dt.date(2024, 1, 2), "text": "Rude staff."}
    ]
    assert rerun.table("rejects", "new")["reason"].to_pylist() == ["no text"]
    assert "up to date" in cli("score", rerun.config, "derby.APP.NEW", "--batch", "new").out


def test_init_takes_a_table(spark, tmp_path, cli, monkeypatch):
    rows = [
        (row["review_id"], row["text"], (int(row["stars"]),), row["posted"]) for row in reviews(300)
    ]
    columns = "review_id string, text string, given struct<stars: int>, posted date"
    frame = spark.createDataFrame(rows, columns).selectExpr("*", "INTERVAL 1 YEAR AS guarantee")
    frame.createOrReplaceTempView("sold")
    monkeypatch.chdir(tmp_path)

    assert "no table or view shop.gone" in cli("init", "shop.gone", status=3).err
    cli("init", "table:sold", "--no-download", "--conf", "spark.sql.ansi.enabled=true")

    config = load_config("wmil.toml")
    given = config.input
    assert (given.table, given.text, given.id, given.date) == (
        "sold",
        ("text",),
        "review_id",
        "posted",
    )
    assert config.aspects["overall"].rating == "given.stars"
    assert config.spark.conf["spark.sql.ansi.enabled"] == "true"
    spark.catalog.dropTempView("sold")
