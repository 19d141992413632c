import re
from pathlib import Path

import pytest

from wmil.errors import SettingsError
from wmil.settings import Aspect, Section
from wmil_jobs.config import Config, load_config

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


def test_sparks_settings_may_be_written_without_quotes(project):
    conf = {"spark": {"executor": {"memory": "4g", "cores": 2}, "speculation": True}}
    assert load_config(project.configure(spark={"conf": conf}).config).spark.conf == {
        "spark.executor.memory": "4g",
        "spark.executor.cores": "2",
        "spark.speculation": "true",
    }


def test_on_databricks_a_catalog_gets_delta_tables(project, monkeypatch):
    project.configure(output={"catalog": "main.reviews"})
    assert load_config(project.config).output.format == "parquet"
    monkeypatch.setenv("DATABRICKS_RUNTIME_VERSION", "17.3")
    assert load_config(project.config).output.format == "delta"
