"""YARN and HDFS from Hadoop's own jars, with the environment that `wmil pack` makes."""

import os
import re
import signal
import subprocess
import sys
import tomllib
import urllib.request
from contextlib import closing
from xml.etree import ElementTree

import pytest
from hdfs_native import Client

from tests.helpers import QUICK_START, assert_same_tables
from tests.servers.remote import FETCHED, RemoteProject
from tests.serving import (
    EXECUTORS,
    ROOT,
    assert_listens_on_loopback,
    finish,
    free_port,
    serving,
    wait_until,
)
from wmil_pipeline.runners.submitted import spark_submit

JAVA_HOME = re.compile(r"java\.home = (.*)")
SMALL_AND_LOCAL = {
    **EXECUTORS,
    "spark.executor.instances": 1,
    "spark.driver.memory": "600m",
    "spark.driver.extraJavaOptions": QUICK_START,
    "spark.yarn.am.extraJavaOptions": QUICK_START,
    "spark.ui.enabled": False,
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.yarn.appMasterEnv.SPARK_LOCAL_IP": "127.0.0.1",
    "spark.executorEnv.SPARK_LOCAL_IP": "127.0.0.1",
}
SUBMITTER = "analyst"


@pytest.fixture(scope="module")
def hadoop(tmp_path_factory):
    """The mini cluster's process, with the variables and Spark's defaults that a site would set."""
    folder, port = tmp_path_factory.mktemp("hadoop"), free_port()
    java = subprocess.run(["java", "-XshowSettings", "-version"], capture_output=True, text=True)
    command = ["java", "-Xmx700m", *QUICK_START.split(), "-cp", f"{FETCHED}/hadoop/*"]
    command += ["--add-opens=java.base/java.lang=ALL-UNNAMED"]
    command += [ROOT / "tests/servers/MiniCluster.java", port]
    site = {"HADOOP_CONF_DIR": folder / "conf", "JAVA_HOME": JAVA_HOME.search(java.stderr)[1]}
    with serving(command, port, folder, **site) as server, pytest.MonkeyPatch.context() as patch:
        (folder / "conf/spark-defaults.conf").write_text(
            f"spark.yarn.jars local:{spark_submit().parents[1]}/jars/*"
        )
        patch.setenv("HADOOP_CONF_DIR", str(folder / "conf"))
        patch.setenv("SPARK_CONF_DIR", str(folder / "conf"))
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("HADOOP_USER_NAME", SUBMITTER)  # the containers run as another user
        patch.delenv("PYTHONPATH", raising=False)  # which Spark would pass on to the containers
        yield server


def application_outcomes():
    """Ask YARN how each application has ended, oldest first. One that runs is UNDEFINED."""
    site = ElementTree.parse(f"{os.environ['HADOOP_CONF_DIR']}/core-site.xml")
    address = site.findtext("*[name='yarn.resourcemanager.webapp.address']/value")
    request = urllib.request.Request(
        f"http://{address}/ws/v1/cluster/apps", headers={"Accept": "application/xml"}
    )
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with closing(direct.open(request)) as answer:
        found = ElementTree.parse(answer).findall("app")
    return [
        app.findtext("finalStatus") for app in sorted(found, key=lambda app: app.findtext("id"))
    ]


@pytest.fixture(scope="module")
def packed(hadoop):
    """The `[spark]` settings that `wmil pack` prints."""
    command = [sys.executable, "-m", "wmil_pipeline", "pack", "hdfs:///envs/wmil.tar"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return tomllib.loads(printed[printed.index("[spark]") :])["spark"]


@pytest.fixture
def on_yarn(packed, finished, tmp_path):
    def configured(**spark):
        conf = SMALL_AND_LOCAL | packed["conf"] | spark.pop("conf", {})
        project = RemoteProject(tmp_path, f"hdfs:///{tmp_path.name}").with_input_of(finished)
        return project.configure(spark={"master": "yarn", **packed, "conf": conf, **spark})

    return configured


CLUSTER_MODE = {"submit": True, "deploy_mode": "cluster"}


@pytest.mark.parametrize(
    "mode",
    [
        pytest.param({}, id="one session"),
        pytest.param({"submit": True}, id="client", marks=pytest.mark.slow),
        pytest.param(CLUSTER_MODE, id="cluster", marks=pytest.mark.slow),
    ],
)
def test_a_run_gives_the_same_tables(on_yarn, finished, hadoop, mode):
    project = on_yarn(**mode)
    with project.start() as run:
        project.wait_for_log(run, "round 1")
        assert_listens_on_loopback(hadoop)
        assert "round  3: validation error" in finish(project, run)
    assert_same_tables(finished, project)
    written = Client().list_status(project.root.uri.removeprefix("hdfs://"), recursive=True)
    assert {file.owner for file in written} == {SUBMITTER}


@pytest.mark.parametrize("mode", [{"submit": True}, CLUSTER_MODE], ids=["client", "cluster"])
def test_a_submitted_job_reports_its_error_in_words(on_yarn, mode):
    project = on_yarn(**mode)
    file = project.root / "reviews.csv"
    file.write_bytes(file.read_bytes() * 8 + b"caf\xe9")  # beyond what is checked before the job
    with project.start() as run:
        printed = finish(project, run, status=1)
    assert "input.encoding" in printed and "Traceback" not in printed
    assert "Submitted application" in project.log()


def test_stopping_wmil_stops_the_driver_in_the_cluster(on_yarn):
    project = on_yarn(**CLUSTER_MODE)
    with project.start() as run:
        project.wait_for_log(run, "The driver runs on")
        run.send_signal(signal.SIGTERM)
        finish(project, run, status=128 + signal.SIGTERM)
    assert application_outcomes()[-1] == "FAILED"
    assert not [name for name in (project.root / "w/_work/ingest").files() if "_manifest" in name]


@pytest.mark.slow
def test_the_driver_of_a_killed_wmil_stops_by_itself(on_yarn):
    project = on_yarn(**CLUSTER_MODE, conf={"spark.executor.memory": "7g"})  # it never gets one
    with project.start() as run:
        project.wait_for_log(run, "The driver runs on")
        run.kill()
    wait_until(lambda: application_outcomes()[-1] == "FAILED")
    assert len(project.read("_work/mailbox/")) == 2  # nobody told it to


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ({"archives": ["hdfs:///none.tar#env"]}, "none.tar"),
        ({"conf": {"spark.pyspark.python": "./none/python"}}, "./none/python"),
    ],
)
def test_a_driver_that_cannot_start_is_explained(on_yarn, mistake, words):
    project = on_yarn(**CLUSTER_MODE, **mistake)
    with project.start() as run:
        assert words in finish(project, run, status=1)
