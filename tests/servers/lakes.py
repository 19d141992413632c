"""Delta and Iceberg tables, in and out. `test_delta_and_iceberg.py` runs these, with the jars."""

import json
import os
import shutil

import pytest
from pyspark.sql import SparkSession

from tests.catalogs import assert_delivered
from tests.helpers import FIXTURE, Project, reviews
from tests.serving import finish
from wmil_jobs.config import SparkSettings
from wmil_jobs.spark import census
from wmil_pipeline.runners import environment

OLD, DAYS = "2019-01-01", ["2019-01-02", "2019-01-03", "2019-01-04"]


@pytest.fixture(scope="module")
def lake_conf(tmp_path_factory):
    return {
        "spark.jars": os.environ["LAKE_JARS"],
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("delta")),
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lake.type": "hadoop",
        "spark.sql.catalog.lake.warehouse": str(tmp_path_factory.mktemp("iceberg")),
    }


@pytest.fixture(scope="module")
def spark(lake_conf):
    os.environ.update(environment.launch_environment(SparkSettings()))
    conf = environment.launch_conf(SparkSettings(conf=lake_conf))
    with SparkSession.builder.master("local[2]").config(map=conf).getOrCreate() as session:
        yield session


@pytest.fixture
def released(tmp_path):
    """A project with a model and the batch `OLD`, as the first release left them."""
    return Project(shutil.copytree(FIXTURE, tmp_path / "project"))


def frame(spark, *days):
    rows = [
        (f"{day}/{row['review_id']}", row["text"], row["hotel"], int(row["stars"]), day)
        for day in days
        for row in reviews(10, seed=DAYS.index(day))
    ]
    columns = "review_id string, text string, hotel string, stars int, posted string"
    typed = spark.createDataFrame(rows, columns).coalesce(1)
    return typed.selectExpr(*typed.columns[:-1], "date(posted) AS posted", "stars AS service")


@pytest.mark.parametrize(("form", "catalog"), [("delta", "spark_catalog"), ("iceberg", "lake")])
def test_from_a_table_to_a_catalog(spark, released, cli, monkeypatch, form, catalog):
    table, insights = f"{catalog}.sales.reviews", f"{catalog}.insights"
    spark.sql(f"CREATE DATABASE {catalog}.sales")
    frame(spark, *DAYS[:2]).writeTo(table).using(form).create()
    spark.sql(f"INSERT INTO {table} VALUES ('blank', '', 'h', 3, DATE '{DAYS[0]}', 3)")
    released.configure(
        input={"path": None, "table": table, "where": "posted = '{date}'"},
        output={"catalog": insights, "format": form, "report": False},
    )

    cli("run", released.config)

    assert len(released.table("rejects", DAYS[0])) == 1
    with monkeypatch.context() as patch:  # at the same version, no row is read
        patch.delattr(census, "_count")
        assert "up to date" in cli("run", released.config).out

    frame(spark, DAYS[2]).writeTo(table).append()
    spark.sql(f"DELETE FROM {table} WHERE review_id = 'blank'")
    status = json.loads(cli("status", released.config, "--json").out)
    assert [batch["state"] for batch in status["batches"]] == ["done", "stale", "done", "pending"]
    untouched = released.files(DAYS[1])

    cli("run", released.config)

    assert released.files(DAYS[1]) == untouched
    assert_delivered(spark, insights, released, [OLD, *DAYS])
    history = f"DESCRIBE HISTORY {insights}.ratings" if form == "delta" else None
    commits = spark.sql(history or f"SELECT * FROM {insights}.ratings.snapshots").collect()
    assert len([commit for commit in commits if "CREATE" not in commit.operation]) == 2


def test_a_delta_folder_through_spark_submit(spark, lake_conf, released):
    folder = released.folder / "lake"
    frame(spark, DAYS[0]).write.format("delta").save(str(folder))
    frame(spark, DAYS[1]).limit(4).write.format("delta").mode("overwrite").save(str(folder))
    released.configure(
        input={"path": "lake", "where": "posted = '{date}'"},
        output={"report": False},
        spark={"master": "local[2]", "submit": True, "conf": lake_conf},
    )
    with released.start("--from", DAYS[0], "--to", DAYS[1]) as run:
        assert f"no input for {DAYS[0]}" in finish(released, run, status=3)
    assert len(released.table("reviews", DAYS[1])) == 4


def test_a_delta_folder_is_scored_and_looked_at_by_init(spark, released, cli):
    folder = released.folder / "lake"
    frame(spark, *DAYS).write.format("delta").save(str(folder))
    spark.sql(f"DELETE FROM delta.`{folder}` WHERE posted = '{DAYS[0]}'")
    cli("score", released.config, folder, "--batch", "new")
    assert len(released.table("reviews", "new")) == 20
    found = cli("init", folder, "--output", released.folder / "new.toml", "--no-download")
    assert "Format: a Delta table" in found.out


def test_an_iceberg_catalog_is_not_taken_for_parquet(spark, released, cli):
    released.configure(input={"path": "days/{date}.csv"}, output={"catalog": "lake.mistaken"})
    assert "of the format 'iceberg'" in cli("run", released.config, status=2).err
