"""Spark ML, and tables in and out, over Spark Connect."""

import shutil

import pyspark
import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.sql import SparkSession

import wmil
from tests.catalogs import assert_delivered
from tests.helpers import FIXTURE, Project, reviews
from tests.serving import free_port, serving
from wmil_jobs.ml import Wmil, WmilModel
from wmil_pipeline.runners.submitted import spark_submit

pytestmark = pytest.mark.skipif(
    pyspark.__version__ < "4", reason="the Connect server of Spark 3.5 listens on every interface"
)


@pytest.fixture(scope="module")
def master(tmp_path_factory):
    port = free_port()
    conf = {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.ui.enabled": "false",
    }
    command = [spark_submit(), "--master=local[2]", *(f"--conf={k}={v}" for k, v in conf.items())]
    command += ["--class=org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
    with serving(command, port, tmp_path_factory.mktemp("server")):
        yield f"sc://127.0.0.1:{port}"


@pytest.fixture
def remote(master):
    session = SparkSession.builder.remote(master).create()
    yield session
    session.stop()


def test_spark_ml_over_connect(remote, tmp_path):
    rows = [(row["text"], int(row["stars"])) for row in reviews(300)]
    rated = remote.createDataFrame(rows, "text string, stars int")
    estimator = Wmil(ratingCols=["stars"], workDir=tmp_path, settings={"train": {"max_rounds": 2}})

    estimator.fit(rated).save(str(tmp_path / "saved"))

    model = WmilModel.load(str(tmp_path / "saved"))
    model.toFolder(tmp_path / "model")
    found = [row.ratings["stars"] for row in model.transform(rated).collect()]
    expected = wmil.load(tmp_path / "model").analyze([text for text, _ in rows]).ratings
    assert found == pytest.approx(expected["predicted"].to_pylist())
    Pipeline(stages=[model]).fit(rated).save(str(tmp_path / "pipeline"))
    assert PipelineModel.load(str(tmp_path / "pipeline")).transform(rated).first().sentences


def test_from_a_table_to_a_catalog(remote, master, tmp_path, cli):
    days = ["2019-01-02", "2019-01-03", "2019-01-04"]
    rows = [
        (r["review_id"], r["text"], "h", 3, 4, days[at % 3]) for at, r in enumerate(reviews(30))
    ]
    columns = ["review_id", "text", "hotel", "stars", "service", "posted"]
    remote.createDataFrame(rows, columns).write.saveAsTable("sold")
    project = Project(shutil.copytree(FIXTURE, tmp_path / "project")).configure(
        input={"path": None, "table": "sold", "where": "posted = '{date}'"},
        output={"catalog": "insights", "report": False},
        spark={"master": master},
    )

    cli("run", project.config)

    assert [len(project.table("reviews", day)) for day in days] == [10] * 3
    assert_delivered(remote, "insights", project, ["2019-01-01", *days])
