import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from wmil.errors import DataError, SettingsError
from wmil.settings import Aspect, Section
from wmil_jobs.config import Config, load_config
from wmil_jobs.sources.labels import read_labels
from wmil_jobs.warehouse.storage import Location

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"train": {"partition": 2}}, "train: unknown key 'partition'; did you mean 'partitions'"),
        ({"sparc": {}}, "did you mean 'spark'"),
        ({"train": {"partitions": 0}}, "train.partitions: .*greater than 0"),
        ({"input": {"text": None}}, "input.text: this setting is required"),
        ({"input": {"keep": ["Text"]}}, "already has a column 'Text'"),
        ({"input": {"encoding": "latin-99"}}, "no encoding"),
        ({"input": {"history": "old.csv"}}, "needs {date}"),
        ({"input": {"path": "{date:%Y}.csv"}}, "%Y, %m and %d"),
        ({"aspects.Food": {"rating": "x"}}, "no aspect name"),
        ({"aspects.food": {}}, "`rating` column"),
        ({"aspects.overall": {"scale": [5, 1]}}, "lowest, highest"),
        ({"segment": {"method": "saliency"}}, "needs a rating for 'breakfast'"),
    ],
)
def test_a_bad_setting_is_named(project, changes, message):
    with pytest.raises(SettingsError, match=message):
        load_config(project.configure(**changes).config)


def test_paths_start_at_the_settings_file(project):
    config = load_config(project.configure(segment={"labels": "s3a://bucket/l.csv"}).config)
    assert config.input.path == str(project.folder / "reviews.csv")
    assert (config.output.path, config.segment.labels) == (
        str(project.warehouse),
        "s3a://bucket/l.csv",
    )


@pytest.mark.parametrize("file", sorted(ROOT.glob("conf/*.toml")), ids=lambda file: file.name)
def test_the_example_settings_are_valid(file):
    assert load_config(file).aspects


def test_every_setting_is_documented():
    sections = [
        f.annotation
        for f in Config.model_fields.values()
        if isinstance(f.annotation, type) and issubclass(f.annotation, Section)
    ]
    names = {name for section in [*sections, Aspect] for name in section.model_fields}
    assert names <= set(re.findall(r"`(\w+)`", (ROOT / "docs/settings.md").read_text()))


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
