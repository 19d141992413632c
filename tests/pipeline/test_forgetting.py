"""`wmil forget` leaves no trace of a review, and the review does not come back."""

import json
from unittest.mock import Mock

import duckdb
import pytest

from benchmarks.invariants import violations
from tests.helpers import assert_same_rows, files_holding, reviews
from wmil_jobs.registry import erasure

MARKER, DAY = "zyxwvu", "2019-01-02"
TEXT = f"The {MARKER} receptionist was horribly rude and dismissive. We loved the coffee."


def with_marked(rows):
    return [rows[0] | {"text": TEXT, "stars": 1, "review_id": f"id-{MARKER}"}, *rows[1:]]


@pytest.fixture
def marked(released, cli):
    """The marked review is in a day, three times in its rejects, and in a scored batch."""
    marked, *rest = with_marked(reviews(60, seed=2))
    file = released.write(f"days/{DAY}.csv", [marked, marked, marked | {"stars": 9}, *rest])
    with file.open("a") as stream:
        stream.write(f"{marked['review_id']},{TEXT}\n")
    cli("run", released.config)
    namesake = reviews(1, seed=5)[0] | {"review_id": marked["review_id"]}
    for name, row in {"copy": marked, "rival": namesake}.items():
        cli("score", released.config, released.write(f"{name}.csv", [row]), "--batch", name)
    assert {"report.html", "drivers.json"} <= {
        f.name for f in files_holding(released.warehouse, MARKER)
    }
    return released


def test_no_file_holds_the_review_and_it_stays_out(marked, cli, ask):
    printed = cli("forget", marked.config, "--id", f"id-{MARKER}", "s2-7").out
    assert f"{DAY}, copy." in printed and "`wmil score`: 1" in printed
    assert ask(marked, "SELECT count(*) FROM reviews WHERE batch = 'rival'") == [(1,)]
    cli("drop", marked.config, "rival")
    assert files_holding(marked.warehouse, MARKER) == []
    assert (marked.warehouse / "report.html").exists()
    erased = {name: marked.table(name, DAY) for name in ("reviews", "items")}
    reasons = "SELECT reason, count(*) FROM rejects GROUP BY ALL"
    assert ask(marked, reasons) == [("forgotten", 6)]

    cli("clean", marked.config)
    cli("train", marked.config)
    cli("score", marked.config, marked.folder / "copy.csv", "--batch", "again")
    cli("run", marked.config)
    assert_same_rows(erased["reviews"], marked.table("reviews", DAY), ["review_id"])
    totals = (
        t.drop_columns(["praise", "complaints"])
        for t in (erased["items"], marked.table("items", DAY))
    )
    assert_same_rows(*totals, ["item_id", "aspect"])
    cli("run", marked.config, "--rescore")
    assert files_holding(marked.warehouse, MARKER) == []
    assert "none was left" in cli("forget", marked.config, "--id", "s2-7").out


def test_an_unknown_id_erases_nothing_and_an_interrupted_erasure_is_completed(
    marked, cli, monkeypatch
):
    before = marked.files()
    assert "'typo'" in cli("forget", marked.config, "--id", "s2-7", "--id", "typo", status=2).err
    assert marked.files() == before
    with monkeypatch.context() as patch:
        patch.setattr(erasure, "swap_in", Mock(side_effect=OSError("killed")))
        cli("forget", marked.config, "--id", f"id-{MARKER}", status=1)
    cli("drop", marked.config, "rival")
    assert files_holding(marked.warehouse, MARKER) == []


def test_a_derived_id_stays_out_although_the_settings_change_it(spark, project, cli, ask):
    project.configure(input={"id": None}).write("reviews.csv", with_marked(reviews(200)))
    cli("run", project.config)
    ((review_id,),) = ask(project, f"SELECT review_id FROM reviews WHERE text LIKE '%{MARKER}%'")
    cli("forget", project.config, "--id", review_id)
    assert violations(duckdb.connect(), project.warehouse, records=200) == {}
    cli("run", project.configure(input={"id": None, "date": None}).config)
    assert files_holding(project.warehouse, MARKER) == []
    assert len(project.table("reviews")) == 199


def test_a_released_batch_without_its_input_is_erased_too(released, cli, ask):
    cli("forget", released.config, "--id", "s1-20")
    assert not any(map(files_holding, [released.warehouse] * 2, ["'s1-20'", '"s1-20"']))
    assert ask(released, "SELECT sum(reviews) FROM items WHERE aspect = 'overall'") == [(29,)]
    assert json.loads(cli("status", released.config, "--json", "--verify").out)["up_to_date"]
