"""Publishing to Spark's catalog, as Parquet. Delta and Iceberg are in tests/servers."""

import json

import pytest

from tests.catalogs import assert_delivered
from tests.helpers import reviews
from wmil.tables.comments import TABLE_COMMENTS, column_comment
from wmil.tables.findings import ALERTS, VIEWS
from wmil.tables.schemas import TABLES
from wmil_jobs.config import load_config
from wmil_jobs.registry.deliveries import CATALOG_TABLES, is_behind
from wmil_jobs.spark.catalog.database import Database
from wmil_jobs.store.ledger import MODELS
from wmil_pipeline.tasks import ScoreFile

OUTPUT = {"catalog": "insights", "report": False}


@pytest.fixture
def insights(spark, tmp_path):
    spark.sql(f"CREATE DATABASE insights LOCATION '{tmp_path}/insights'")
    yield
    spark.sql("DROP DATABASE insights CASCADE")


def test_every_table_and_column_has_a_comment():
    schemas = {name: spec.schema for name, spec in TABLES.items()} | {"models": MODELS} | VIEWS
    schemas["alerts"] = ALERTS
    assert set(schemas) == set(TABLE_COMMENTS) == set(CATALOG_TABLES)
    assert not [
        (t, c) for t, schema in schemas.items() for c in schema.names if not column_comment(t, c)
    ]


def test_batches_are_delivered_replaced_and_finished(spark, insights, rerun, cli, monkeypatch):
    rows = [row | {"Sold (by)": "us"} for row in reviews(6, seed=3)]
    new = rerun.write("new.csv", [*rows, rows[0] | {"review_id": "x", "text": ""}])
    cli("score", rerun.config, new, "--batch", "new")
    rerun.configure(output=OUTPUT)  # after two batches have been published
    written, replace = [], Database.replace

    def dying_once(database, table, batches, rows):
        written.append((table, batches))
        replace(database, table, batches, rows)
        if len(written) == 3:
            raise ConnectionError("The metastore is gone")

    monkeypatch.setattr(Database, "replace", dying_once)
    assert "next run delivers" in cli("run", rerun.config, status=1).err
    assert not json.loads(cli("status", rerun.config, "--json").out)["up_to_date"]
    cli("run", rerun.config)

    assert [table for table, _ in written] == [*CATALOG_TABLES[:3], *CATALOG_TABLES[2:]]
    assert written[0] == ("reviews", ["all", "new"])
    assert_delivered(spark, "insights", rerun, ["all", "new"])
    assert spark.table("insights.models").first().model_id == rerun.model_of()
    drivers = json.loads(cli("query", rerun.config, "FROM drivers", "--format", "json").out)
    found = {row.topic: row.stars for row in spark.table("insights.drivers").collect()}
    assert found and found == pytest.approx({row["topic"]: row["stars"] for row in drivers})
    assert "up to date" in cli("run", rerun.config).out and not rerun.stages_run()

    # Fewer reviews, no reject any more, a new column, and a table that someone has dropped.
    rerun.write("new.csv", rows[:2])
    rerun.configure(output=OUTPUT, input={"keep": "Sold (by)"})
    spark.sql("DROP TABLE insights.items")
    task = ScoreFile(config=rerun.config, path=str(new), batch="new")
    task.run()

    assert task.complete()
    assert_delivered(spark, "insights", rerun, ["all", "new"])
    kept = spark.sql("SELECT DISTINCT batch, sold__by_ FROM insights.reviews").collect()
    assert dict(kept) == {"all": None, "new": "us"}
    assert ("ratings", ["new"]) in written

    cli("forget", rerun.config, "--id", "s0-1")
    assert_delivered(spark, "insights", rerun, ["all", "new"])
    assert not spark.table("insights.sentences").where("review_id = 's0-1'").count()
    cli("drop", rerun.config, "new")
    assert_delivered(spark, "insights", rerun, ["all"])
    assert not is_behind(load_config(rerun.config))


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ({}, "a table 'ratings' that wmil did not make"),
        ({"catalog": "lake.insights"}, "no catalog for lake.insights"),
        ({"catalog": "default", "format": "delta"}, "lacks the jars"),
        ({"catalog": None, "format": "delta"}, "name a database"),
    ],
)
def test_mistakes_show_before_any_work(spark, insights, fresh, cli, output, message):
    spark.range(1).write.saveAsTable("insights.ratings")
    fresh.configure(output=OUTPUT | output)
    assert message in cli("run", fresh.config, status=2).err
    assert not (fresh.warehouse / "_work/ingest").exists()
    tables = spark.catalog.listTables("insights")
    assert [table.name for table in tables if not table.isTemporary] == ["ratings"]
