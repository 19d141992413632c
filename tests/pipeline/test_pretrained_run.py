"""`kind = "transformer"` and `encoder`, through the whole pipeline, with miniature models."""

import json
import shutil
import subprocess
import sys

import duckdb
import pytest

import wmil
from benchmarks.invariants import violations
from tests.helpers import reviews
from tests.tiny_models import tiny_encoder, tiny_labeller
from wmil_jobs.config import load_config
from wmil_jobs.spark.runtime import resumable

ROWS = reviews(500)
TRANSFORMER = {"kind": "transformer", "pretrained": "encoder"}


@pytest.fixture
def project(project):
    project.write("reviews.csv", ROWS)
    tiny_encoder(project.folder / "encoder")
    tiny_labeller(project.folder / "labeller")
    return project


def assert_sound(project):
    """The tables keep the rules, and the model folder gives the same without the pretrained one."""
    assert violations(duckdb.connect(), project.warehouse, len(ROWS)) == {}
    overall = project.table("ratings").to_pandas().query("aspect == 'overall'")
    assert overall.predicted.corr(overall.observed) > 0.35
    assert overall.predicted.mean() == pytest.approx(overall.observed.mean(), abs=0.35)
    assert overall.in_training.sum() == project.table("models")["training_reviews"][0].as_py()
    for name in ("encoder", "labeller"):
        shutil.rmtree(project.folder / name)
    alone = wmil.load(project.warehouse / "model").analyze([ROWS[0]["text"]]).ratings["predicted"]
    assert alone[0].as_py() == pytest.approx(
        overall.set_index("review_id").predicted["s0-0"], abs=0.02
    )


@pytest.mark.usefixtures("spark")
def test_a_transformer_learns_from_stars_alone(project, cli):
    model = {"kind": "transformer", "pretrained": "encoder", "labeller": False}
    cli(
        "run",
        project.configure(
            model=model, train={"learning_rate": 5e-3, "partitions": 1, "max_rounds": 5}
        ).config,
    )
    assert project.stages_run()[1:] == ["vocabulary", "features", "train", "segment", "score all"]
    assert_sound(project)


@pytest.mark.usefixtures("spark")
def test_the_labeller_resumes(project, cli, monkeypatch):
    monkeypatch.setattr(resumable, "MOST_CHUNKS", 2)
    monkeypatch.setattr(resumable, "CHUNKS_AT_ONCE", 1)
    monkeypatch.setattr(resumable, "LEAST_ROWS", 50)
    model = {"kind": "transformer", "pretrained": "encoder", "labeller": "labeller"}
    project.configure(
        model=model | {"labelled_passages": 100}, train={"max_rounds": 1, "partitions": 1}
    )
    run_tasks, waves = resumable.run_tasks, []

    def failing_once(*arguments):
        waves.append(arguments)
        if len(waves) == 2:
            raise wmil.WmilError("killed")
        return run_tasks(*arguments)

    monkeypatch.setattr(resumable, "run_tasks", failing_once)
    assert "50 of 100 passages, about" in cli("run", project.config, status=1).err
    assert "resuming after 50 passages" in cli("run", project.config).err
    assert "ask" in project.stages_run()


@pytest.mark.usefixtures("spark")
def test_a_teacher_is_the_encoder_which_the_model_holds_and_runs_without_pytorch(project, cli):
    cli("run", project.configure(model={"teacher": "encoder", "labeller": "labeller"}).config)
    assert project.stages_run()[1:] == ["vocabulary", "features", "train", "segment", "score all"]
    assert (project.warehouse / "model/encoder.npz").exists()

    # Warehouse format 1 knew a taught model by another hash.
    ledger = json.loads((project.warehouse / "_meta/ledger.json").read_text())
    ledger["entries"][0]["recipe"] = "another"
    (project.warehouse / "_meta/ledger.json").write_text(json.dumps(ledger))
    (project.warehouse / "_meta/warehouse.json").write_text('{"format_version": 1}')
    assert "Everything is up to date" in cli("run", project.config).out

    assert_sound(project)
    code = "import sys, wmil; wmil.load(sys.argv[1]).analyze(['Hi.']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, project.warehouse / "model"])
    assert not {b"torch", b"transformers"} & set(loaded.split())


@pytest.mark.parametrize(
    ("model", "status", "message"),
    [
        ({"encoder": "./absent"}, 3, "`model.encoder` is a folder"),
        ({"encoder": "labeller"}, 3, "`model.encoder` is a folder"),
        (TRANSFORMER | {"labeller": "encoder"}, 2, "`model.labeller` is a folder"),
        ({"pretrained": "encoder"}, 2, 'kind = "transformer"'),
    ],
)
def test_a_model_that_cannot_be_used_is_refused_before_any_job(
    project, cli, model, status, message
):
    assert message in " ".join(
        cli("run", project.configure(model=model).config, status=status).err.split()
    )
    assert not (project.warehouse / "_work").exists()


@pytest.mark.parametrize(
    ("changes", "is_asked"),
    [
        ({}, True),
        ({"input": {"language": "pl"}}, False),
        ({"input": {"language_column": "language"}}, False),
        ({"aspects.overall": {"rating": None, "label": "ill"}, "aspects.service": None}, False),
    ],
)
def test_the_default_labeller_is_for_praise_and_complaint_in_english(project, changes, is_asked):
    config = load_config(project.configure(model=TRANSFORMER, **changes).config)
    assert bool(config.labeller) == is_asked
