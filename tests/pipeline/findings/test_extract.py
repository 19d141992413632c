"""The stored extract saves reading, and never changes a result."""

import datetime as dt
import json

import numpy as np
import pyarrow.compute as pc
import pytest

from tests.helpers import reviews
from tests.publisher import Publisher
from wmil.settings import TopicSettings
from wmil.tables.quotes import quote_strength
from wmil_jobs.config import load_config
from wmil_jobs.registry.snapshot import Snapshot
from wmil_pipeline import report
from wmil_pipeline.findings import digest
from wmil_pipeline.findings.api import Findings
from wmil_pipeline.findings.extract import folding, updating
from wmil_pipeline.findings.extract.folding import FULL_STRENGTH
from wmil_pipeline.findings.extract.store import Index, folder_of
from wmil_pipeline.report import quote_lists


def day(number):
    return dt.date(2025, 1, 1) + dt.timedelta(number)


def publish_day(publisher, number, rows=None, **options):
    rows = [row | {"posted": day(number)} for row in rows or reviews(60, seed=number)]
    publisher.publish(day(number).isoformat(), rows, **options)


@pytest.fixture
def publisher(finished, project):
    return Publisher.with_model_of(finished, project)


def page_of(publisher):
    config = publisher.project.config
    with updating.extract_of(snapshot := Snapshot.of(publisher.warehouse), save=True) as extract:
        return report.render(snapshot, load_config(config), config, Findings(extract))


def from_scratch(publisher, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(updating, "folder_of", lambda warehouse: warehouse.work / "elsewhere")
        page = page_of(publisher)
    (publisher.warehouse.work / "elsewhere").delete()
    return page


def test_whatever_happens_to_the_batches_the_report_is_that_made_from_scratch(
    publisher, monkeypatch, cli
):
    resent = [row | {"text": "The room was filthy."} for row in reviews(20, seed=1)]
    own_topic = {"beds": TopicSettings(phrases=("mattress", "bed"))}
    publisher.publish("history", reviews(600, seed=9))
    steps = [
        lambda: [publish_day(publisher, number) for number in (1, 2)],
        lambda: publish_day(publisher, 4, resent, keep=["rooms"]),  # supersedes some of day 1
        lambda: publish_day(publisher, 2, reviews(30, seed=7)),  # is replaced
        lambda: publish_day(publisher, 4),  # those of day 1 count again
        lambda: publish_day(publisher, 0, resent),  # a backfill supersedes nothing
        lambda: [publish_day(publisher, n, topics=own_topic) for n in (1, 4)],  # are rescored
    ]
    for step in steps:
        step()
        assert (page := page_of(publisher)) == from_scratch(publisher, monkeypatch)
        sql = "SELECT count(*) AS n FROM latest_reviews"
        (latest,) = json.loads(cli("query", publisher.project.config, sql, "--format=json").out)
        assert b'"all":{"reviews":[%d]' % latest["n"] in page
    assert b'"id":"beds"' in page


@pytest.mark.parametrize("with_report", [True, False])
def test_one_more_day_reads_other_days_only_for_a_few_quotes(
    finished, project, object_store, monkeypatch, with_report
):
    monkeypatch.setattr(quote_lists, "ITEM_QUOTES", 60)  # so that the items compete for room
    publisher = Publisher.with_model_of(finished, project.configure(output={"path": "s3://w/h"}))

    def conclude():
        return (
            page_of(publisher) if with_report else digest.refresh(Snapshot.of(publisher.warehouse))
        )

    for number in range(12):
        publish_day(publisher, number)
    conclude()
    quoted = []
    for number in range(12, 15):
        publish_day(publisher, number)
        object_store.reads.clear()
        conclude()
        opened = [
            path
            for path in object_store.reads
            if path.endswith(".parquet") and "alerts" not in path
        ]
        of_other_days = [p for p in opened if "batch=" in p and f"batch={day(number)}" not in p]
        assert any(f"sentences/batch={day(number)}" in path for path in opened)
        # A topic that has just become worth telling may need its quotes from earlier days.
        assert all("/reviews/" in path for path in of_other_days)
        assert len(opened) < 40
        quoted.append(len({*of_other_days}))
    assert sum(quoted) <= 12 and min(quoted) <= 2, quoted


def test_segments_stay_few_and_a_day_seldom_rewrites_the_largest(publisher):
    publisher.publish("history", reviews(600, seed=9))
    digest.refresh(Snapshot.of(publisher.warehouse))
    (history,) = Index.read(folder := folder_of(publisher.warehouse)).segments
    for number in range(8):
        publish_day(publisher, number, reviews(10, seed=number))
        with updating.extract_of(Snapshot.of(publisher.warehouse), save=True):
            pass
        index = Index.read(folder)
        assert history in index.segments and len(index.segments) <= 3
        assert set(folder.files()) == {*index.files, "index.json"}


def test_a_damaged_or_outdated_extract_is_made_again(publisher, monkeypatch):
    publish_day(publisher, 1)
    page, folder = page_of(publisher), folder_of(publisher.warehouse)
    index = Index.read(folder)
    for name in (index.segments[0].files["opinions"], index.texts):
        (folder / name).write_bytes(b"\0" * (folder / name).info().size)
    assert page_of(publisher) == page
    (folder / "index.json").write_json({"segments": 3})
    assert page_of(publisher) == page
    monkeypatch.setattr(updating, "VERSION", updating.VERSION + 1)
    assert page_of(publisher) == page and Index.read(folder).version != index.version


def test_an_erased_review_leaves_the_extract(publisher, cli):
    secret = {"review_id": "secret", "stars": 1, "text": "The staff was rude to Rumpelstiltskin."}
    rows, folder = reviews(40), folder_of(publisher.warehouse)

    def is_stored():
        with updating.duckdb.connect() as db:
            files = [str(folder / name) for name in folder.files() if name != "index.json"]
            stored = str([db.read_parquet(file).fetchall() for file in files])
        return "Rumpelstiltskin" in stored, "secret" in stored

    for then in (["report"], ["clean"]):
        publish_day(publisher, 1, [*rows, rows[0] | secret | {"hotel": "Alone"}])
        cli("report", publisher.project.config)
        cli("clean", publisher.project.config)
        assert is_stored() == (True, True)
        publish_day(publisher, 1, rows)
        cli(*then, publisher.project.config)
        assert is_stored() == (False, False)


def test_a_sentence_is_as_strong_as_the_library_finds_it(finished, monkeypatch):
    monkeypatch.setattr(folding, "_BRIEF_SENTENCES", 100)
    monkeypatch.setattr(folding, "_AGAINST_THE_RATING", 0)
    monkeypatch.setattr(updating, "VERSION", "not the stored one")
    sentences = finished.table("sentences").filter(
        (pc.field("aspect") == "service") & (pc.field("polarity_label") == "negative")
    )
    values = (sentences[name].to_numpy() for name in ("polarity", "confidence"))
    strengths = sentences.append_column("s", [quote_strength(sentences["text"], *values)])
    best = strengths.group_by("review_id").aggregate([("s", "max")]).sort_by("review_id")
    warehouse = Publisher(finished, None).warehouse
    with updating.extract_of(Snapshot.of(warehouse)) as extract:
        found = extract.fetch("""
            SELECT strength FROM all_opinions JOIN facts USING (key)
            WHERE subject = 'service' AND is_complaint AND NOT is_topic ORDER BY review_id""")
    assert len(best) > 100
    np.testing.assert_allclose(
        found["strength"], FULL_STRENGTH * best["s_max"].to_numpy(), atol=0.6
    )
