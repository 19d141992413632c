import json
import os
import shutil
from types import SimpleNamespace

import pytest
from hypothesis import settings
from pyarrow import fs

import wmil
from tests.helpers import FIXTURE, FORMAT_2, QUICK_START, Project, reviews
from tests.object_store import ObjectStore
from wmil.core import uris
from wmil_jobs.config import SparkSettings
from wmil_jobs.store import lock
from wmil_pipeline.cli import main
from wmil_pipeline.runners import environment

settings.register_profile("wmil", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("wmil")

os.environ["SPARK_SUBMIT_OPTS"] = QUICK_START


@pytest.fixture(scope="session")
def spark():
    """The session that every run in this process finds and uses."""
    from pyspark.sql import SparkSession

    os.environ.update(environment.launch_environment(SparkSettings()))
    conf = environment.launch_conf(SparkSettings())
    with SparkSession.builder.master("local[2]").config(map=conf).getOrCreate() as session:
        yield session


@pytest.fixture
def cli(capsys):
    """Runs `wmil` in this process, and checks its exit status."""

    def run(*arguments, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert stopped.value.code == status, out + err
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture
def object_store(tmp_path, monkeypatch):
    """Every URI of this process then leads to one simulated bucket."""
    store = ObjectStore(tmp_path / "bucket")

    def connect(uri):
        store.connections.add(uri)
        return fs.PyFileSystem(store), ""

    monkeypatch.setattr(uris, "_connect", connect)
    monkeypatch.setattr(uris, "secrets", {})
    monkeypatch.setattr(lock, "SETTLING_SECONDS", 0)
    return store


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project").configure()


@pytest.fixture(scope="session")
def finished(spark, tmp_path_factory):
    """A project after one undisturbed run. Not to be changed: `rerun` is a copy."""
    project = Project(tmp_path_factory.mktemp("finished")).configure()
    rows = reviews(1200)
    project.write("reviews.csv", [*rows, rows[0], rows[1] | {"review_id": "x", "text": ""}])
    with pytest.raises(SystemExit, match="0"):
        main(["run", project.config])
    return project


@pytest.fixture
def fresh(finished, project):
    """The input of `finished`, not yet run."""
    shutil.copy(finished.folder / "reviews.csv", project.folder)
    return project


@pytest.fixture
def rerun(finished, tmp_path, cli):
    project = Project(shutil.copytree(finished.folder, tmp_path / "rerun"))
    cli("run", project.config)
    return project


@pytest.fixture
def released(spark, project):
    """A dated project with a model and one day of 30 reviews, as an earlier release left it."""
    shutil.copytree(FORMAT_2 / "warehouse", project.warehouse)
    return project.configure(input={"path": "days/{date}.csv"})


@pytest.fixture
def ask(cli):
    """Runs a query, and gives its rows as tuples."""

    def query(project, sql):
        rows = json.loads(cli("query", project.config, sql, "--format", "json").out)
        return [tuple(row.values()) for row in rows]

    return query


@pytest.fixture(scope="session")
def model():
    return wmil.load(FIXTURE / "warehouse/model")
