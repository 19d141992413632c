import shutil

from tests.helpers import FIXTURE, Project
from wmil.tables import schemas


def test_a_warehouse_opens_although_its_batches_lack_a_newer_table(tmp_path, cli, monkeypatch):
    spec = schemas.TableSpec("jokes", schemas.SUMMARIES, is_per_review=True, is_optional=True)
    monkeypatch.setitem(schemas.TABLES, spec.name, spec)
    project = Project(shutil.copytree(FIXTURE, tmp_path / "old"))
    sql = "SELECT count(text) + count(batch) + 70 AS found FROM latest_jokes"
    assert "70" in cli("query", project.config, sql).out
    assert "damaged" not in cli("status", project.config).out
