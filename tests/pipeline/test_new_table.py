import shutil

from tests.helpers import FIXTURE, Project


def test_a_warehouse_opens_although_its_batches_lack_a_newer_table(tmp_path, cli):
    project = Project(shutil.copytree(FIXTURE, tmp_path / "old"))
    assert not (project.warehouse / "mentions").exists()
    sql = "SELECT count(text) + count(batch) + 70 AS found FROM latest_mentions"
    assert "70" in cli("query", project.config, sql).out
    assert "damaged" not in cli("status", project.config).out
