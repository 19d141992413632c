"""`wmil run` and its neighbours on undated input, in the shared Spark session."""

import csv
import json
import re
import shutil
import subprocess
import sys
import tomllib
from functools import partial
from importlib.metadata import version

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import wmil
from benchmarks import corpora
from benchmarks.corpora import DATA
from benchmarks.invariants import violations
from tests.helpers import FORMAT_2, KEYS, assert_same_rows, assert_same_tables, contents, reviews
from wmil.core.bags import Block
from wmil.training import in_process
from wmil_jobs import stages
from wmil_jobs.config import load_config
from wmil_jobs.sources import file_source
from wmil_jobs.spark import ingest
from wmil_jobs.spark.train import TrainerRecipe
from wmil_jobs.stages import training_set
from wmil_jobs.stages.outputs import read_block, shard_files

pytestmark = pytest.mark.usefixtures("spark")
TRAINING = ["vocabulary", "features", "train", "segment"]


def test_the_tables_keep_every_rule(finished):
    assert violations(duckdb.connect(), finished.warehouse, records=1202) == {}
    assert sorted(finished.table("rejects")["reason"].to_pylist()) == ["exact repeat", "no text"]
    ratings = finished.table("ratings").to_pandas().query("aspect == 'overall'")
    held_out = ratings[~ratings.in_training]
    assert 80 < len(held_out) < 160
    errors = held_out[["predicted", "baseline"]].sub(held_out.observed, axis=0).pow(2).mean()
    assert errors.predicted < 0.7 * errors.baseline


def test_spark_and_pandas_read_a_table_by_its_folder(finished, spark):
    for name in [*KEYS, "models"]:
        folder = str(finished.warehouse / name)
        assert len(spark.read.parquet(folder).collect()) == len(pd.read_parquet(folder)) > 0


def test_analyze_gives_what_the_job_wrote(finished):
    stored = finished.table("reviews")
    result = wmil.load(finished.warehouse / "model").analyze(stored["text"].to_pylist())
    for name, table in vars(result).items():
        ids = stored["review_id"].take(table["review_id"].cast("int64"))
        columns = [
            c for c in table.column_names if c not in {"item_id", "date", "observed", "in_training"}
        ]
        assert_same_rows(
            table.set_column(0, "review_id", ids).select(columns),
            finished.table(name).select(columns),
            KEYS[name],
        )


def test_an_unchanged_rerun_starts_no_spark(rerun):
    before = rerun.files()
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules))\n"
    code += "import wmil_pipeline.__main__"
    printed = subprocess.check_output([sys.executable, "-c", code, "run", rerun.config], text=True)
    assert "up to date" in printed
    assert "always the mean" in printed
    assert not {"pyspark", "numba"} & set(printed.split())
    assert rerun.files() == before


@pytest.mark.parametrize(
    ("changes", "redone"),
    [
        ({"spark": {"conf": {"spark.executor.memory": "2g"}}}, []),
        ({"summaries": {"every_aspect": True}}, ["score all"]),
        ({"input": {"keep": ["rooms"]}}, ["ingest all", "score all"]),
        ({"aspects.breakfast": {"keywords": ["coffee"]}}, ["segment", "score all"]),
        ({"model": {"attention": "sigmoid"}}, [*TRAINING[2:], "score all"]),
        ({"features": {"weighting": "binary"}}, [*TRAINING[1:], "score all"]),
        (
            {"input": {"unit": "clause", "text": ["hotel", "text"]}},
            ["ingest all", *TRAINING, "score all"],
        ),
    ],
)
def test_a_changed_setting_redoes_only_what_depends_on_it(rerun, cli, changes, redone):
    cli("run", rerun.configure(**changes).config)
    assert rerun.stages_run() == redone
    assert violations(duckdb.connect(), rerun.warehouse, records=1202) == {}
    is_forced = "summaries" in changes
    assert (len(rerun.table("summaries")) == 3 * 1200) == is_forced
    assert (len(wmil.load(rerun.warehouse / "model").analyze(["Hi."]).summaries) == 3) == is_forced
    assert ("rooms" in rerun.table("reviews").column_names) == ("keep" in changes.get("input", {}))


def test_a_touched_file_is_only_read_again_and_a_changed_one_retrains(rerun, cli):
    (rerun.folder / "reviews.csv").touch()
    cli("run", rerun.config)
    assert rerun.stages_run() == ["ingest all"]
    rerun.write("reviews.csv", reviews(300))
    cli("run", rerun.config)
    assert rerun.stages_run() == ["ingest all", *TRAINING, "score all"]
    assert len(rerun.table("reviews")) == 300


def test_the_tables_do_not_depend_on_how_the_input_is_divided(finished, project, cli, monkeypatch):
    for module in (file_source, ingest):  # several tasks read, and several write
        monkeypatch.setattr(module, "TASK_BYTES", 30_000)
    monkeypatch.setattr(ingest, "SMALL_BYTES", 0)
    rows = list(csv.DictReader((finished.folder / "reviews.csv").read_text().splitlines()))
    for number in range(4):
        project.write(f"in/{number}.csv", rows[number::4])
    (project.folder / "in/empty.csv").touch()
    cli("run", project.configure(input={"path": "in"}).config)
    assert len(list(project.warehouse.glob("items/*/*"))) > 1
    assert_same_tables(finished, project)


@pytest.mark.parametrize("partitions", [2, 17])  # merged on the driver, and on the executors
def test_spark_matches_the_same_averaging_in_one_process(rerun, cli, partitions, monkeypatch):
    monkeypatch.setattr(training_set, "BLOCK_REVIEWS", 250)
    cli(
        "train",
        rerun.configure(train={"partitions": partitions}, features={"max_terms": 900}).config,
    )
    features = stages.Featurise(load_config(rerun.config))
    shards = [
        [partial(read_block, file) for file in files] for files in shard_files(features, "training")
    ]
    held_out = [file.read() for files in shard_files(features, "validation") for file in files]
    validation = Block.from_arrow(pa.concat_tables(held_out))
    trainer = TrainerRecipe.of(features.earlier(stages.Train)).make()
    scorer, _ = in_process.fit(trainer, features.config.train, shards, validation, 1)
    assert (len(shards), len(scorer.weights)) == (partitions, 900)
    assert np.array_equal(wmil.load(rerun.warehouse / "model").rater.scorer.weights, scorer.weights)
    assert rerun.model_of() != wmil.load(rerun.warehouse / "model").model_id  # nothing was scored


def test_one_rating_with_more_partitions_than_reviews(project, cli):
    project.write("reviews.csv", reviews(24))
    (project.folder / "wmil.toml").write_text(
        '[input]\npath = "reviews.csv"\ntext = "text"\n[aspects.overall]\nrating = "stars"\n'
        "[train]\npartitions = 26\nmax_rounds = 1"
    )
    cli("run", project.config)
    assert violations(duckdb.connect(), project.warehouse, records=24) == {}
    salient = project.table("sentences").to_pandas().groupby("review_id").confidence.max()
    assert (
        project.table("summaries").to_pandas().set_index("review_id").confidence.to_dict()
        == salient.to_dict()
    )


def test_yes_no_labels_and_mixed_languages(project, cli):
    chinese = {True: "房间很干净。服务很好。", False: "房间很脏。服务很差。"}
    rows = [row | {"happy": row["stars"] > 3, "lang": "en-GB"} for row in reviews(600)]
    rows[::2] = [row | {"text": chinese[row["happy"]], "lang": "zh"} for row in rows[::2]]
    project.write("reviews.csv", rows)
    project.configure(input={"language_column": "lang"}, **{"aspects.happy": {"label": "happy"}})
    assert "Error by language" in cli("run", project.config).out
    errors = project.last_run()["batches"]["all"]["errors_by_language"]
    assert errors.keys() == {"en", "zh"}
    assert errors["zh"]["rmse"] < 0.7 * errors["zh"]["baseline_rmse"]
    happy = (
        wmil.load(project.warehouse / "model")
        .analyze(chinese.values())
        .ratings.to_pandas()
        .query("aspect == 'happy'")
    )
    assert happy.predicted.tolist() == pytest.approx([1, 0], abs=0.1)


@pytest.mark.parametrize(
    ("rows", "changes", "status", "message"),
    [
        (None, {"input": {"path": "nothing.csv"}}, 3, "no input at"),
        (None, {"input": {"text": "txt"}}, 1, "did you mean 'text'"),
        (None, {"train": {"sead": 1}}, 2, "did you mean 'seed'"),
        (None, {"aspects.overall": {"scale": [1, 3]}}, 1, "rating outside the scale"),
        (None, {"train": {"optimizer": "sgd", "learning_rate": 1e30}}, 1, "diverged"),
        (None, {"segment": {"labels": "nothing.csv"}}, 3, "segment.labels"),
        (reviews(5), {}, 1, "Too few rated reviews"),
        ([row | {"posted": "01/02/2024"} for row in reviews(30)], {}, 1, "input.date_format"),
    ],
)
def test_a_failure_is_short_and_leaves_the_tables(rerun, cli, rows, changes, status, message):
    before = rerun.files()
    if rows:
        rerun.write("reviews.csv", rows)
    error = cli("run", rerun.configure(**changes).config, status=status).err.partition("Error: ")[2]
    assert message in error
    assert len(error.splitlines()) <= 2
    assert rerun.files() == before


def test_without_java_the_message_says_what_to_install(project):
    project.write("reviews.csv", reviews(30))
    with project.start(env={"PATH": str(project.folder)}) as run:
        assert "Spark needs Java" in run.communicate()[0]
    assert run.returncode == 1


def test_score_takes_unrated_reviews_and_can_write_elsewhere(rerun, cli, project):
    new = rerun.write(
        "new.csv",
        [
            {k: row[k] for k in ("review_id", "hotel", "posted", "text")}
            for row in reviews(3) + reviews(5, seed=1)
        ],
    )
    cli("score", rerun.config, new, "--batch", "fresh")
    cli("score", rerun.config, new, "--batch", "fresh", "--output", project.warehouse)
    assert_same_tables(rerun, project, "fresh")
    ratings = rerun.table("ratings", "fresh").to_pandas()
    assert ratings.observed.isna().all()
    assert ratings.in_training[ratings.review_id.str.startswith("s0")].any()
    assert not ratings.in_training[ratings.review_id.str.startswith("s1")].any()
    assert rerun.model_of("fresh") == rerun.model_of()
    for name in ("all", "../up"):
        cli("score", rerun.config, new, "--batch", name, status=2)


def test_score_needs_a_model_and_takes_a_copied_one(finished, project, cli):
    new = project.write("new.csv", reviews(3))
    assert "no model yet" in cli("score", project.config, new, "--batch", "b", status=1).err
    shutil.copytree(finished.warehouse / "model", project.warehouse / "model")
    cli("score", project.config, new, "--batch", "b")
    assert project.model_of("b") == finished.model_of()


def test_exported_sentences_can_be_labelled_and_learned_from(rerun, cli):
    sheet = rerun.folder / "labels.csv"
    cli("label", rerun.config, "--output", sheet, "--reviews", 60)
    assert "exists" in cli("label", rerun.config, "--output", sheet, status=2).err
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
    assert len({row["review_id"] for row in rows}) == 60
    # A rule that no keyword suggests: the weather counts as service.
    rerun.write(
        "labels.csv",
        [
            row | {"labels": "service" if "rained" in row["text"] else row["suggested"]}
            for row in rows
        ]
        + [
            rows[0] | {"review_id": n, "text": "It rained on Sunday.", "labels": "service"}
            for n in range(20)
        ],
    )

    def aspect():
        return (
            wmil.load(rerun.warehouse / "model")
            .analyze(["It rained on Monday."])
            .sentences["aspect"][0]
            .as_py()
        )

    assert aspect() != "service"
    assert (
        "cross-validation"
        in cli("run", rerun.configure(segment={"labels": "labels.csv"}).config).out
    )
    assert aspect() == "service"


def test_a_keyword_that_never_occurs_is_named(rerun, cli):
    printed = cli("run", rerun.configure(**{"aspects.spa": {"keywords": ["saunna"]}}).config).out
    assert "'saunna' of aspect 'spa' does not occur" in printed
    assert not rerun.table("ratings").to_pandas().query("aspect == 'spa'").mentions.any()


def test_suggestions_can_be_pasted(rerun, cli):
    printed = cli("suggest", rerun.config, "--themes", 8).out
    with (rerun.folder / "wmil.toml").open("a") as file:
        file.write(f"\n{printed}")
    pasted = load_config(rerun.config)
    assert (len(pasted.aspects), len(pasted.topics)) == (3 + 8, 8)
    assert set(pasted.topics) <= set(rerun.table("topics")["topic"].to_pylist())


@pytest.mark.skipif(not DATA.exists(), reason="the public corpora are not here")
def test_suggest_finds_service_waiting_and_price_in_2000_restaurant_reviews(project, cli):
    pq.write_table(corpora.read("restaurants/train")[:2000], project.folder / "r.parquet")
    cli(
        "init", project.folder / "r.parquet", "--output", project.config, "--force", "--no-download"
    )
    themes = tomllib.loads(cli("suggest", project.config).out)["aspects"].values()
    said = " ".join(keyword for theme in themes for keyword in theme["keywords"])
    for words in ("service|staff", "wait|minutes", "price|expensive"):
        assert re.search(rf"\b({words})\b", said), said


def test_status_and_clean(rerun, cli):
    def status():
        return json.loads(cli("status", rerun.config, "--json").out)

    assert status()["up_to_date"]
    assert rerun.model_of() in cli("status", rerun.config).out
    cli("clean", rerun.config)
    work = rerun.warehouse / "_work"
    assert {file.relative_to(work).parts[0] for file in contents(work)} == {"extract", "ingest"}
    assert "up to date" in cli("run", rerun.config).out
    rerun.configure(train={"seed": 1})
    assert (status()["up_to_date"], status()["batches"][0]["state"]) == (False, "stale")


def test_the_demo_says_that_it_is_synthetic_and_keeps_a_users_settings(project, tmp_path, cli):
    printed = cli("demo", tmp_path / "demo").out
    assert "synthetic" in printed
    assert re.search("construction[^\n]* at Cobalt Inn rose", printed)
    assert "service    Sadly the receptionist was rude." in printed
    cli("demo", project.folder, status=2)


def test_analyze_explain_and_spark_ml_follow_the_settings_as_the_job_does(project, cli, spark):
    from wmil_jobs.ml import WmilModel

    shutil.copytree(FORMAT_2 / "warehouse", project.warehouse)
    text = "Verified stay | The staff was rude; the coffee was cold. Verified stay |"
    project.write("2019-01-02.csv", [reviews(1)[0] | {"text": text}])
    given = {"path": "{date}.csv", "remove": [r"Verified stay \|"], "unit": "clause"}
    project.configure(input=given, **{"topics.cold": {"phrases": ["cold"]}})
    cli("run", project.config, "--date", "2019-01-02")
    sentences = project.table("sentences", "2019-01-02")["text"].to_pylist()
    assert sentences == ["The staff was rude;", "the coffee was cold."]

    analysis = wmil.load(project.warehouse / "model").analyze([text])
    assert analysis.sentences["text"].to_pylist() == sentences
    explained = json.loads(cli("explain", project.config, text, "--json").out)
    assert [row["text"] for row in explained["sentences"]] == sentences
    assert "cold" in [row["topic"] for row in explained["mentions"]]
    frame = spark.createDataFrame([(text,), ("Verified stay |",)], "text string")
    whole, only_filler = (
        WmilModel.fromFolder(project.warehouse / "model").transform(frame).collect()
    )
    assert [row.text for row in whole.sentences] == sentences
    assert only_filler.ratings is None


def test_a_model_holds_no_contact_and_shows_no_name_that_is_not_listed(project, cli):
    rows = reviews(600)
    for row in rows[:40]:
        row["text"] += " Mail jo.quellbrook@example.com or ring 0207 946 8312."
    for row, name in zip(rows[40:200], ["marisol", "Thaddeus", "priyanka"] * 60, strict=False):
        row["text"] += f" The receptionist {name} was rude."
    project.write("reviews.csv", rows)
    cli("run", project.configure(**{"aspects.service": {"keywords": ["staff", "priyanka"]}}).config)
    stored = b"".join(file.read_bytes() for file in (project.warehouse / "model").iterdir())
    assert b"receptionist" in stored and b"quellbrook" not in stored and b"\n8312\n" not in stored
    shown = (project.warehouse / "model/model.json").read_text() + str(
        project.table("topics").to_pylist()
    )
    assert "marisol" not in shown and "thaddeus" not in shown
    card = json.loads((project.warehouse / "model/model.json").read_text())
    assert "priyanka" in card["training"]["segmentation"]["aspects"]["service"]["words"]


def test_the_version_is_that_of_the_package(cli):
    assert cli("--version").out == f"wmil {version('wmil')}\n"
