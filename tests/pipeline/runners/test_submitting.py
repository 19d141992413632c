"""What a submitted job is told, and how its driver is kept in touch. None of it needs Java."""

import os
import subprocess
import sys
import time
import zipfile

import pytest

from tests.helpers import reviews
from wmil.errors import DataError, SparkError, WmilError
from wmil_jobs import progress
from wmil_jobs.config import SparkSettings, load_config
from wmil_jobs.spark.runtime.versions import require_supported_spark
from wmil_jobs.stages import Ingest
from wmil_jobs.store import mailbox
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.storage import Location
from wmil_pipeline.runners import environment, invocation, submitted
from wmil_pipeline.runners.display import Display

PACKED = {"archives": ["e.tar#env"], "conf": {"spark.pyspark.python": "./env/bin/python"}}
CLUSTER_MODE = {"submit": True, "deploy_mode": "cluster"}
KUBERNETES = "k8s://127.0.0.1:6443"


def test_a_driver_here_uses_this_python_and_one_in_the_cluster_the_archives(monkeypatch):
    monkeypatch.delenv("PYSPARK_DRIVER_PYTHON", raising=False)
    here = environment.launch_conf(SparkSettings(master="yarn", submit=True, **PACKED))
    assert here["spark.pyspark.driver.python"] == sys.executable
    there = environment.launch_conf(SparkSettings(master="yarn", **CLUSTER_MODE, **PACKED))
    assert "spark.pyspark.driver.python" not in there
    assert there["spark.yarn.dist.archives"] == "e.tar#env"


@pytest.mark.parametrize("master", ["yarn", KUBERNETES])
def test_a_container_has_room_for_python_and_its_model_on_each_core(project, master):
    def overhead(model, **conf):
        given = {f"spark.executor.{key}": value for key, value in conf.items()}
        project.configure(model=model, spark={"master": master, "conf": given})
        settings = environment.with_room_for_python(load_config(project.config))
        return environment.launch_conf(settings)["spark.executor.memoryOverhead"]

    assert overhead({}) == "2944m"
    assert overhead({}, cores="4") == "5504m"
    assert overhead({}, memoryOverhead="9g") == "9g"
    assert overhead({"encoder": True}) == overhead({"kind": "hsan"}) == "4992m"
    assert overhead({"kind": "transformer"}) == "8064m"


def test_a_pod_runs_the_images_own_file_and_does_not_listen_on_loopback():
    settings = SparkSettings(master=KUBERNETES, **CLUSTER_MODE)
    assert submitted.entry_file(settings).startswith("local:///")
    assert "spark.driver.host" not in environment.launch_conf(settings)
    uploading = {"spark.kubernetes.file.upload.path": "s3a://bucket/up"}
    assert submitted.entry_file(settings.model_copy(update={"conf": uploading})).startswith("/")


def test_a_standalone_master_is_refused_the_cluster_mode(project, cli):
    project.configure(spark={"master": "spark://host:7077", **CLUSTER_MODE})
    assert "only YARN and Kubernetes" in cli("run", project.config, status=2).err


def test_the_sites_defaults_are_kept_and_overridden(tmp_path, monkeypatch):
    (tmp_path / "spark-defaults.conf").write_text("spark.a site\nspark.b site")
    monkeypatch.setenv("SPARK_CONF_DIR", str(tmp_path))
    lines = submitted.properties({"spark.b": "own"}).decode().split()
    assert lines == ["spark.a", "site", "spark.b", "site", "spark.b=own"]


@pytest.mark.parametrize("version", ["3.5.2-amzn-1", "4.0.0+databricks.connect", "10.1.0.dev0"])
def test_a_platforms_own_spelling_of_its_version_is_understood(version):
    require_supported_spark(version)
    with pytest.raises(WmilError, match=r"needs Spark 3\.5 or later"):
        require_supported_spark("3.4." + version.split(".", 2)[2])


def test_the_pyspark_of_spark_home_is_used_and_refused_if_too_old(project, tmp_path):
    (tmp_path / "python/lib").mkdir(parents=True)
    with zipfile.ZipFile(tmp_path / "python/lib/pyspark.zip", "w") as old:
        old.writestr("pyspark/__init__.py", "__version__ = '3.3.1'")
    project.write("reviews.csv", reviews(5))
    with project.start(env=os.environ | {"SPARK_HOME": str(tmp_path)}) as run:
        assert "this is Spark 3.3.1" in run.communicate()[0]
    assert project.last_run()["versions"]["pyspark"] == "3.3.1"


@pytest.fixture
def opened(tmp_path, monkeypatch):
    """A mailbox as `wmil` has it, and as the driver has it."""
    monkeypatch.setattr(mailbox, "BEAT_SECONDS", 0.01)
    own = mailbox.Mailbox.open(Warehouse(Location(str(tmp_path))))
    return own, mailbox.Mailbox(own.folder)


def test_each_event_is_received_once(opened):
    own, drivers = opened
    assert own.receive() == []
    drivers.send("one")
    assert own.receive() == ["one"]
    drivers.send("two")
    drivers.send("three")
    assert own.receive() == ["two", "three"]


def test_a_driver_stops_when_dismissed_superseded_or_left_alone(opened, tmp_path, monkeypatch):
    own, drivers = opened
    with monkeypatch.context() as patch:
        patch.setattr(mailbox, "PATIENCE_SECONDS", 0.05)
        drivers.wait_for_dismissal()
    assert drivers.is_wanted()
    assert not own.dismiss_driver()  # it has not reported, so there is nothing to wait for
    assert not drivers.is_wanted()
    own.beat()
    mailbox.Mailbox.open(Warehouse(Location(str(tmp_path))))
    assert not drivers.is_wanted()


@pytest.mark.parametrize(
    ("script", "error", "words"),
    [
        ("echo 'Error: No such queue.'; exit 1", SparkError, "It said: No such queue"),
        (f"echo '{progress.encode('DataError', 'Bad date.')}' >$box/events", DataError, "Bad date"),
        ("true", SparkError, "The driver sent no word"),  # as Kubernetes ends after a failed pod
    ],
)
def test_a_failure_in_the_cluster_comes_back_in_words(project, monkeypatch, script, error, words):
    fake = project.folder / "bin/spark-submit"
    fake.parent.mkdir()
    fake.write_text(f"#!/bin/sh\nbox=$(echo {project.warehouse}/_work/mailbox/*)\n{script}")
    fake.chmod(0o700)
    monkeypatch.setenv("SPARK_HOME", str(project.folder))
    monkeypatch.setattr(environment, "require_java", lambda: None)
    config = load_config(project.configure(spark={"master": KUBERNETES, **CLUSTER_MODE}).config)
    with pytest.raises(error, match=words):
        submitted.SubmittingRunner(config.spark).run([Ingest.of(config, "all")], Display())


def test_a_remote_warehouse_gets_the_log_while_the_run_goes_on(project, object_store, monkeypatch):
    monkeypatch.setattr(invocation, "LOG_COPY_SECONDS", 0.01)
    with invocation.running(
        load_config(project.configure(output={"path": "s3://b/w"}).config), None, "run"
    ):
        invocation.logger.info("half-way")
        (kept,) = (object_store.folder / "w/_meta/logs").iterdir()
        for _ in range(3000):
            if "half-way" in kept.read_text():
                return
            time.sleep(0.01)
    pytest.fail("The log was not copied.")


def test_the_packed_environment_works_elsewhere_and_has_no_spark(cli, tmp_path, monkeypatch):
    site = tmp_path / "site"
    for name in ("library.py", "pyspark/__init__.py", "_editable_impl_wmil.pth"):
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).touch()
    monkeypatch.setattr("sysconfig.get_path", lambda _kind: site)
    assert 'env.tar.gz#env"]' in cli("pack", tmp_path / "env.tar.gz").out
    subprocess.run(["tar", "xf", "env.tar.gz"], cwd=tmp_path, check=True)
    code = "import library, wmil_jobs; print(wmil_jobs.__file__, flush=True); import pyspark"
    tried = subprocess.run([tmp_path / "bin/python", "-Ic", code], capture_output=True, text=True)
    assert tried.stdout.startswith(str(tmp_path)) and "No module named 'pyspark'" in tried.stderr
    assert ".tar.gz" in cli("pack", tmp_path / "env.zip", status=2).err
