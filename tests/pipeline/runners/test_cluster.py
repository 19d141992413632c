"""A real standalone cluster, Spark Connect and luigid, all on the loopback interface."""

import json
import os
import shutil
import subprocess
import sys
import urllib.request

import pyspark
import pytest

from tests.helpers import assert_same_tables
from tests.serving import (
    ENVIRONMENT,
    EXECUTORS,
    ROOT,
    finish,
    free_port,
    serving,
    standalone_cluster,
)
from wmil_pipeline.runners.submitted import spark_submit

SUBMIT = spark_submit()
SECRET = "correct-horse-battery"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with standalone_cluster(tmp_path_factory.mktemp("cluster")) as master_and_workers:
        yield master_and_workers


def test_submitted_jobs_give_the_same_tables_and_print_no_secret(finished, fresh, cluster):
    conf = {"spark.hadoop.fs.s3a.secret.key": SECRET, "spark.cores.max": 1, **EXECUTORS}
    fresh.configure(spark={"master": cluster[0], "submit": True, "conf": conf})
    with fresh.start("--verbose") as run:
        printed = finish(fresh, run)
    assert "Connected to Spark cluster" in printed
    assert SECRET not in printed
    assert not any(
        SECRET.encode() in f.read_bytes() for f in fresh.warehouse.rglob("*") if f.is_file()
    )
    assert_same_tables(finished, fresh)


def test_executors_killed_in_training_and_in_scoring(finished, fresh, cluster):
    master, workers = cluster
    with fresh.configure(spark={"master": master, "conf": EXECUTORS}).start() as run:
        for moment in ("round 2", "1,200 reviews"):
            fresh.wait_for_log(run, moment)
            executors = [executor for worker in workers for executor in worker.children()]
            assert executors
            for executor in executors:
                executor.kill()
        finish(fresh, run)
    assert "Lost executor" in fresh.log()
    assert_same_tables(finished, fresh)


def test_a_job_can_be_submitted_by_hand(fresh, cli, spark):
    def submit(job):
        command = [
            SUBMIT,
            "--master",
            "local[1]",
            "--conf",
            "spark.ui.enabled=false",
            ROOT / "jobs/run.py",
            job,
            fresh.config,
        ]
        return subprocess.run(command, env=os.environ | ENVIRONMENT, capture_output=True, text=True)

    assert "Run the job 'ingest' first" in submit("train").stdout
    assert submit("ingest").returncode == 0
    cli("train", fresh.config)
    assert fresh.stages_run()[0] == "vocabulary"


@pytest.mark.skipif(pyspark.__version__ < "4", reason="its server listens on every interface")
def test_spark_connect_gives_the_same_tables(finished, fresh, tmp_path):
    port = free_port()
    conf = {
        "connect.grpc.binding.address": "127.0.0.1",
        "connect.grpc.binding.port": port,
        "ui.enabled": "false",
    }
    command = [SUBMIT, "--master", "local[2]", *(f"--conf=spark.{k}={v}" for k, v in conf.items())]
    command += [
        "--class",
        "org.apache.spark.sql.connect.service.SparkConnectServer",
        "spark-internal",
    ]
    fresh.configure(spark={"master": f"sc://127.0.0.1:{port}"})
    with serving(command, port, tmp_path / "server"), fresh.start() as run:
        finish(fresh, run)
    assert_same_tables(finished, fresh)


def test_the_luigi_command_under_a_central_scheduler(finished, rerun, tmp_path):
    port = free_port()
    shutil.rmtree(rerun.warehouse / "ratings")
    luigid = ["luigid", "--address", "127.0.0.1", "--port", port, "--state-path", "state"]
    with serving(luigid, port, tmp_path / "luigid"):
        command = [
            sys.executable,
            "-m",
            "luigi",
            "--module",
            "wmil_pipeline.tasks",
            "wmil.Tables",
            "--config",
            rerun.config,
        ]
        command += ["--scheduler-url", f"http://127.0.0.1:{port}", "--workers", "2"]
        subprocess.run(
            command,
            env=os.environ | {"LUIGI_CONFIG_PATH": str(ROOT / "conf/luigi.cfg")},
            check=True,
        )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        tasks = json.load(direct.open(f"http://127.0.0.1:{port}/api/graph"))["response"]
    assert {task["status"] for task in tasks.values()} == {"DONE"}
    assert_same_tables(finished, rerun)
