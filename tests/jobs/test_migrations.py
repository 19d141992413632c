import json
import shutil

import pytest

from tests.helpers import FIXTURE, Project, reviews

LONG = "The room was clean and the staff were kind.\n\n" * 300
SAFE, SHIFTED = "2019-01-02", "2019-01-03"


@pytest.mark.usefixtures("spark")
def test_only_the_batches_that_the_first_release_cut_wrongly_are_redone(tmp_path, cli):
    project = Project(shutil.copytree(FIXTURE, tmp_path / "old"))
    first, *rest = reviews(10)
    for day, text in {SAFE: LONG.replace("\n\n", " "), SHIFTED: LONG}.items():
        project.write(f"days/{day}.csv", [first | {"text": text}, *rest])
    cli("run", project.config)
    marker = "_meta/warehouse.json"  # all that tells the first release's warehouse from this one
    shutil.copy(FIXTURE / "warehouse" / marker, project.warehouse / marker)

    def reasons():
        batches = json.loads(cli("status", project.config, "--json").out)["batches"]
        return {batch["batch"]: batch["reason"] for batch in batches if batch["state"] != "done"}

    stale = {SHIFTED: "an earlier release cut sentences in the wrong places; `wmil run` repairs it"}
    assert reasons() == stale
    cli("run", project.config, "--date", SAFE)
    assert (project.stages_run(), reasons()) == ([], stale)
    assert SHIFTED in cli("query", project.config, "SELECT DISTINCT batch FROM reviews").out

    file = project.folder / f"days/{SHIFTED}.csv"
    file.rename(tmp_path / "away")
    assert "restore its input" in reasons()[SHIFTED]
    (tmp_path / "away").rename(file)

    cli("run", project.config)
    assert (project.stages_run(), reasons()) == ([f"ingest {SHIFTED}", f"score {SHIFTED}"], {})
