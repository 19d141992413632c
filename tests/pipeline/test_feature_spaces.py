import shutil
import zlib

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import wmil
from benchmarks.invariants import violations
from tests.helpers import reviews
from wmil.features.word_vectors import WordVectors
from wmil.text.bags import TextBags
from wmil.text.vocabulary import Vocabulary, count_terms
from wmil_jobs.sources.pretrained import fetch_encoder

pytestmark = pytest.mark.usefixtures("spark")
ENCODER = "Xenova/all-MiniLM-L6-v2"


def words_of(text):
    return text.lower().replace(".", "").replace("!", "").split()


def vector(word):
    return np.random.default_rng(zlib.crc32(word.encode())).normal(size=160).round(3)


def check(project, count, analyse):
    """The tables keep the rules, the model has learned, and `analyze` agrees with the job."""
    assert violations(duckdb.connect(), project.warehouse, count) == {}
    overall = (
        project.table("ratings").to_pandas().query("aspect == 'overall'").set_index("review_id")
    )
    assert overall.predicted.corr(overall.observed) > 0.55
    predicted = analyse(wmil.load(project.warehouse / "model")).ratings["predicted"][0].as_py()
    assert predicted == pytest.approx(overall.predicted["s0-0"], abs=1e-3)


def test_word_vectors_are_pooled_by_max_min_and_mean():
    text = TextBags.from_lists(pa.array([["Good bed, zzz", "zzz"]]))
    lines = ["3 2", "good 1 -2", "Good 9 9", ", 5 5", "bed 3 -4"]
    vectors = WordVectors.parse(lines, Vocabulary(count_terms(text.tokens, text.offsets, 1)))
    assert vectors.embed(text).tolist() == [[3, -2, 1, -4, 2, -3], [0] * 6]


def test_word_vectors_from_a_file(project, cli):
    rows = reviews(800)
    project.write("reviews.csv", rows)
    project.configure(features={"space": "word_vectors", "source": "glove.txt"})
    assert "features.source" in cli("run", project.config, status=3).err
    words = {word for row in rows for word in words_of(row["text"])}
    (project.folder / "glove.txt").write_text(
        "".join(f"{w} {' '.join(map(str, vector(w)))}\n" for w in sorted(words))
    )
    cli("run", project.config)
    (project.folder / "glove.txt").unlink()  # the model is whole without it
    check(project, 800, lambda model: model.analyze([rows[0]["text"]]))


def test_vectors_from_a_column(project, cli):
    rows = [row | {"text": row["text"].split(". ")} for row in reviews(800)]
    rows = [
        row | {"v": [sum(map(vector, words_of(s))).tolist() for s in row["text"]]} for row in rows
    ]
    project.configure(input={"path": "r.parquet"}, features={"space": "column", "source": "v"})
    pq.write_table(
        pa.Table.from_pylist([rows[0] | {"v": []}, *rows[1:]]), project.folder / "r.parquet"
    )
    assert "Review s0-0 has" in cli("run", project.config, status=1).err
    pq.write_table(pa.Table.from_pylist(rows), project.folder / "r.parquet")
    cli("run", project.config)
    check(project, 800, lambda model: model.analyze([rows[0]["text"]], vectors=[rows[0]["v"]]))
    with pytest.raises(wmil.WmilError, match="vectors="):
        wmil.load(project.warehouse / "model").analyze(["Hi."])


def test_an_encoder_runs_once_at_ingestion_and_travels_with_the_model(project, cli):
    try:
        encoder = fetch_encoder(ENCODER)
    except wmil.WmilError as error:
        pytest.skip(str(error))
    (folder := project.folder / "encoder").mkdir()
    (folder / "tokenizer.json").write_bytes(encoder.tokeniser.definition)
    (folder / "model.onnx").write_bytes(encoder.network)
    rows, features = reviews(250), {"space": "encoder", "source": "encoder"}
    project.write("reviews.csv", rows)
    cli("train", project.configure(features=features).config)
    cli("run", project.configure(features=features, train={"seed": 1}).config)
    assert project.stages_run() == ["train", "segment", "score all"]
    (bags,) = project.warehouse.glob("_work/ingest/all/*/bags/part-00000-*.parquet")
    assert pq.read_schema(bags).names[-1].startswith("vectors_encoder")
    shutil.rmtree(folder)
    check(project, 250, lambda model: model.analyze([rows[0]["text"]]))
