"""`Wmil` and `WmilModel`, in a session that belongs to the caller."""

import datetime as dt
import shutil

import pyarrow.compute as pc
import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.feature import SQLTransformer
from pyspark.ml.linalg import Vectors

import wmil
from tests.helpers import FIXTURE, FORMAT_2, reviews
from wmil.errors import DataError, InputMissingError, SettingsError
from wmil_jobs.ml import Wmil, WmilModel

TEXTS = ["Great pool. The <b>receptionist</b> was rude.", "Awful coffee 😀! Lovely staff."]
UNUSABLE = [None, "", " \n", "<br>", "long " * 110_000]


def assert_like_analyze(rows, model, texts, **options):
    expected = model.analyze(texts, **options)
    for at, row in enumerate(rows):
        own = {
            name: table.filter(pc.field("review_id") == str(at)).to_pylist(maps_as_pydicts="strict")
            for name, table in vars(expected).items()
        }
        assert row.ratings == pytest.approx({r["aspect"]: r["predicted"] for r in own["ratings"]})
        for name in {"sentences", "mentions"} & set(row.__fields__):
            for found, wanted in zip(row[name], own[name], strict=True):
                assert found.asDict() == {k: pytest.approx(wanted[k]) for k in found.__fields__}
    assert len(rows) == len(texts)


def state_of(spark):
    return sorted(spark.sql("SET").collect()), spark.sql("SHOW VIEWS").collect()


@pytest.fixture(scope="module")
def rated(spark):
    rows = [(row["text"], int(row["stars"])) for row in reviews(1200)]
    return spark.createDataFrame([*rows, (None, 3), ("Unrated.", None)], "body string, Stars int")


@pytest.fixture
def stored():
    return WmilModel.fromFolder(FIXTURE / "warehouse/model")


@pytest.mark.usefixtures("spark")
def test_a_model_saved_by_a_release_loads_whole(tmp_path):
    loaded = WmilModel.load(str(FORMAT_2 / "spark_ml"))
    assert loaded.getOrDefault(loaded.textCol) == "review"
    loaded.toFolder(tmp_path / "model")
    found, expected = (
        {file.name: file.read_bytes() for file in folder.iterdir()}
        for folder in (tmp_path / "model", FORMAT_2 / "warehouse/model")
    )
    assert found == expected


def test_a_pipeline_fits_saves_and_loads_and_gives_what_analyze_gives(spark, rated, tmp_path):
    settings = {"train": {"max_rounds": 3}, "aspects": {"breakfast": {"keywords": ["coffee"]}}}
    estimator = Wmil(
        ratingCols=["Stars"], workDir=tmp_path / "work", settings=settings, mentionsCol="mentions"
    )
    rename = SQLTransformer(statement="SELECT *, body AS text FROM __THIS__")
    Pipeline(stages=[rename, estimator]).save(str(tmp_path / "unfitted"))
    before = state_of(spark)

    fitted = Pipeline.load(str(tmp_path / "unfitted")).fit(rated)

    assert state_of(spark) == before
    assert not list((tmp_path / "work").iterdir())
    for _ in range(2):
        fitted.write().overwrite().save(str(tmp_path / "fitted"))
    loaded = PipelineModel.load(str(tmp_path / "fitted"))
    assert loaded.stages[1].uid == fitted.stages[1].uid
    assert loaded.stages[1].aspects == ["stars", "breakfast"]
    fitted.stages[1].toFolder(tmp_path / "model")
    texts = [*TEXTS, *(row["text"] for row in reviews(20, seed=1))]
    rows = loaded.transform(spark.createDataFrame([(t,) for t in texts], "body string")).collect()
    assert_like_analyze(rows, wmil.load(tmp_path / "model"), texts)
    assert any(row.mentions for row in rows)
    stars = [float(row["stars"]) for row in reviews(20, seed=1)]
    errors = [abs(row.ratings["stars"] - given) for row, given in zip(rows[2:], stars, strict=True)]
    assert sum(errors) / len(errors) < 0.7


def test_other_columns_and_unusable_texts_pass_and_no_folder_is_needed(spark, model, tmp_path):
    folder = shutil.copytree(FIXTURE / "warehouse/model", tmp_path / "model")
    stage = WmilModel.fromFolder(folder, textCol="the.text")
    shutil.rmtree(folder)
    others = Vectors.sparse(3, {1: 2.0}), dt.datetime(1500, 1, 2, 3), {1: [b"\xff"]}, 2**62 + 1
    given = spark.createDataFrame(
        [(text, *others) for text in [*TEXTS, *UNUSABLE]], ["the.text", "v", "t", "m", "n"]
    ).withMetadata("n", {"note": "kept"})

    scored = stage.transform(given)

    assert scored.schema.fields[:-2] == given.schema.fields
    assert scored.columns[-2:] == ["ratings", "sentences"]
    rows = scored.collect()
    assert [row[:-2] for row in rows] == [tuple(row) for row in given.collect()]
    assert_like_analyze(rows[:2], model, TEXTS)
    assert [row[-2:] for row in rows[2:]] == [(None, [])] * len(UNUSABLE)


def test_split_reviews_and_languages(spark, stored, model):
    split = [["One. Still one", "Two"], ["Alone"]]
    given = spark.createDataFrame([(s,) for s in [*split, None, [], [None]]], "text array<string>")
    rows = stored.transform(given).collect()
    assert_like_analyze(rows[:2], model, split)
    assert [row.ratings for row in rows[2:]] == [None] * 3

    text = "Es gab ggf. Eier. Das war am 3. Mai gut."
    given = spark.createDataFrame([(text, "de"), (text, None)], "text string, lang string")
    german, other = stored.setParams(languageCol="lang").transform(given.coalesce(1)).collect()
    assert_like_analyze([german], model, [text], language="de")
    assert_like_analyze([other], model, [text])
    assert len(german.sentences) != len(other.sentences)


def test_a_stream(spark, stored, model, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/1.txt").write_text("\n".join(TEXTS), encoding="utf-8")
    stream = stored.transform(spark.readStream.text(str(tmp_path / "in")).toDF("text"))
    writer = stream.writeStream.option("checkpointLocation", str(tmp_path / "checkpoint"))
    writer.trigger(availableNow=True).start(str(tmp_path / "out"), "parquet").awaitTermination()
    assert_like_analyze(spark.read.parquet(str(tmp_path / "out")).collect(), model, TEXTS)
    with pytest.raises(SettingsError, match="Only `transform` takes a stream"):
        Wmil(ratingCols=["stars"]).fit(stream)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"ratingCols": []}, "Name the ratings in `ratingCols`"),
        ({"ratingCols": ["Star"]}, "no column 'Star'.*did you mean 'Stars'"),
        ({"textCol": "bod"}, "no column 'bod'.*did you mean 'body'"),
        ({"scale": [0, 1]}, r"rating outside the scale.*`scale`"),
        ({"settings": {"train": {"rounds": 1}}}, "unknown key 'rounds'"),
        ({"settings": {"output": {"path": "x"}}}, "`output` has no meaning"),
    ],
)
def test_mistakes_in_fitting(rated, tmp_path, params, message):
    usual = {"textCol": "body", "ratingCols": ["Stars"], "workDir": str(tmp_path)}
    with pytest.raises(wmil.WmilError, match=message):
        Wmil(**usual | params).fit(rated)
    assert not list(tmp_path.iterdir())


def test_mistakes_in_transforming(rated, stored, tmp_path):
    with pytest.raises(DataError, match=r"no column 'text' \(textCol\)"):
        stored.transform(rated)
    with pytest.raises(DataError, match="holds int, and not text"):
        stored.transform(rated, {stored.textCol: "stars"})
    with pytest.raises(SettingsError, match="Set `ratingsCol`"):
        stored.transform(rated.toDF("text", "Ratings"))
    with pytest.raises(InputMissingError, match="no model in"):
        WmilModel.fromFolder(tmp_path)
