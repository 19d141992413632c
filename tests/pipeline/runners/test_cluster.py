"""A real standalone cluster, Spark Connect and luigid, all on the loopback interface."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from tests.helpers import QUICK_START, assert_same_tables
from wmil_pipeline.runners.submitted import spark_submit

ROOT = Path(__file__).parents[3]
SUBMIT = spark_submit()
SECRET = "correct-horse-battery"
EXECUTORS = {"spark.executor.memory": "600m", "spark.executor.extraJavaOptions": QUICK_START}
ENVIRONMENT = {
    "SPARK_DAEMON_JAVA_OPTS": QUICK_START,
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "SPARK_LOCAL_IP": "127.0.0.1",
    "PYSPARK_PYTHON": sys.executable,
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def serving(command, port, folder, **variables):
    folder.mkdir(exist_ok=True)
    environment = os.environ | ENVIRONMENT | {name: str(value) for name, value in variables.items()}
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            command, cwd=folder, env=environment, stdout=log, stderr=log, start_new_session=True
        ) as server,
    ):
        try:
            deadline = time.monotonic() + 120
            while True:
                assert server.poll() is None and time.monotonic() < deadline, (
                    folder / "log"
                ).read_text()
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.3)
            yield psutil.Process(server.pid)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The master's address and the two workers, started as the Compose file starts them."""
    entry, port, folder = (
        ROOT / "docker/entrypoint.sh",
        free_port(),
        tmp_path_factory.mktemp("cluster"),
    )
    shared = {"SPARK_MASTER_HOST": "127.0.0.1", "SPARK_MASTER_PORT": port, "SPARK_WORKER_CORES": 1}
    with ExitStack() as stack:
        stack.enter_context(
            serving([entry, "master"], port, folder / "master", SPARK_MASTER_WEBUI_PORT=0, **shared)
        )
        workers = []
        for name in ("one", "two"):
            own = {
                "SPARK_WORKER_PORT": free_port(),
                "SPARK_WORKER_WEBUI_PORT": 0,
                "SPARK_WORKER_DIR": folder / name,
            }
            workers.append(
                stack.enter_context(
                    serving(
                        [entry, "worker"], own["SPARK_WORKER_PORT"], folder / name, **own, **shared
                    )
                )
            )
        yield f"spark://127.0.0.1:{port}", workers


def finish(project, run):
    printed = run.communicate(timeout=900)[0]
    assert run.returncode == 0, printed + project.log()[-3000:]
    return printed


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

    assert "Run the job 'features' first" in submit("train").stdout
    assert submit("ingest").returncode == 0
    cli("train", fresh.config)
    assert fresh.stages_run()[0] == "vocabulary"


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
    with serving(
        [ROOT / "docker/entrypoint.sh", "luigid"],
        port,
        tmp_path / "luigid",
        LUIGID_ADDRESS="127.0.0.1",
        LUIGID_PORT=port,
    ):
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
