import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from wmil.errors import DataError
from wmil_jobs.sources.labels import read_labels
from wmil_jobs.store.storage import Location


def test_both_forms_of_labels_mean_the_same(tmp_path):
    table = pa.table(
        {
            "sentences": [["a", "b", "c", "d"], ["e"]],
            "labels": [[["food", "price"], [], None, ["price"]], [None]],
        }
    )
    pq.write_table(table, tmp_path / "l.parquet")
    (tmp_path / "l.csv").write_text(
        "review_id;position;text;labels\n"
        "1;3;d;Price\n1;0;a;food, price\n2;0;e;\n1;1;b;none\n1;2;c;\n"
    )
    for name in ("l.parquet", "l.csv"):
        labelled = read_labels([Location(str(tmp_path / name))], ["food", "price"])
        assert labelled.text.sentences.to_pylist() == list("abcd")
        assert np.array_equal(labelled.allowed, [[1, 1, 0], [0, 0, 1], [1, 1, 1], [0, 1, 0]])
    with pytest.raises(DataError, match=r"'price' .* is no aspect; did you mean 'prices'"):
        read_labels([Location(str(tmp_path / "l.csv"))], ["food", "prices"])
