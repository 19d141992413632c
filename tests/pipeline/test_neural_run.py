"""A neural kind on Spark."""

import duckdb
import pytest

import wmil
from benchmarks.invariants import violations
from tests.helpers import needs_torch

pytestmark = [pytest.mark.usefixtures("spark"), needs_torch]
HSAN = {"kind": "hsan", "embedding_size": 16, "hidden_size": 24}
TRAIN = {"partitions": 2, "batch_size": 8, "max_rounds": 6}


def test_averaged_training_writes_the_same_tables_with_the_same_invariants(rerun, cli):
    (rerun.folder / "vectors.txt").write_text("rude 1 0\nhostile 1 0.1\nspotless -1 0\n")
    cli("run", rerun.configure(model=HSAN | {"embeddings": "vectors.txt"}, train=TRAIN).config)
    assert rerun.stages_run() == ["features", "train", "segment", "score all"]
    assert violations(duckdb.connect(), rerun.warehouse, 1202) == {}
    ratings = rerun.table("ratings").to_pandas().query("aspect == 'overall' and not in_training")
    assert (ratings.predicted - ratings.observed).std() < 0.85 * ratings.observed.std()

    (rerun.folder / "vectors.txt").unlink()  # the model folder needs nothing else
    review = (
        rerun.table("reviews").to_pandas().set_index("review_id").text[ratings.review_id.iloc[0]]
    )
    again = wmil.load(rerun.warehouse / "model").analyze([review]).ratings["predicted"][0]
    assert again.as_py() == pytest.approx(ratings.predicted.iloc[0], abs=1e-4)
    assert "model.embeddings" in cli("run", rerun.config, status=3).err
