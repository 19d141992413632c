"""`wmil topics`, `wmil label --topics`, and runs with descriptions and labels."""

import csv
import json

import pytest

from tests.helpers import write_csv
from wmil.errors import DataError
from wmil_jobs.sources.topic_labels import read_topic_labels, require_known_topics
from wmil_jobs.store.storage import locate

RUDE = {"name": "Rude staff", "description": "The staff or the receptionist are rude or unhelpful."}


def rows_of(file):
    with file.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def test_the_codebook_is_listed_with_the_counts_of_the_findings(finished, cli, ask):
    listed = json.loads(cli("topics", finished.config, "--json").out)
    counted = dict(ask(finished, "SELECT topic, reviews FROM drivers WHERE kind <> 'praise'"))
    assert {row["topic"]: row["reviews"] for row in listed if row["kind"] != "praise"} == counted
    assert all(row["description"] and row["examples"] for row in listed)
    assert listed[0]["examples"][0] in cli("topics", finished.config).out

    preview = json.loads(cli("topics", finished.config, listed[0]["topic"], "--json").out)
    assert preview["reviews"] == listed[0]["reviews"]
    assert "did you mean" in cli("topics", finished.config, listed[0]["topic"] + "x", status=2).err


def test_a_description_is_tried_then_learned_then_taught_and_measured(rerun, cli, ask):
    tried = json.loads(cli("topics", rerun.config, "--try", RUDE["description"], "--json").out)
    assert tried["reviews"] > 20 and tried["just_missed"]
    assert "rude" in tried["typical"][0] and "breakfast" not in str(tried["typical"])

    settings = {"topics.rude": RUDE, "codebook": {"labels": "labels.csv"}}
    rerun.configure(**settings)
    cli("label", rerun.config, "--topics", "--reviews=200", "--output", rerun.folder / "labels.csv")
    rows = rows_of(rerun.folder / "labels.csv")
    assert len({row["review_id"] for row in rows}) == 200
    assert {row["topics"] for row in rows} == {"?"}
    # Each drawn review stands for 1 / probability, so together they stand for all.
    assert sum(1 / float(r["probability"]) for r in rows if r["probability"]) == pytest.approx(
        1200, 0.01
    )

    truth = {
        key
        for (key,) in ask(
            rerun,
            "SELECT review_id FROM sentences WHERE aspect = 'service' AND polarity_label = "
            "'negative'",
        )
    }
    for row in rows[:-5]:
        row["topics"] = "rude" * (row["review_id"] in truth)
    write_csv(rerun.folder / "labels.csv", [*rows, rows[0] | {"review_id": "nosuch"}])
    assert "row 202" in cli("run", rerun.config, status=1).err
    write_csv(rerun.folder / "labels.csv", rows)
    assert "complaints have no topic" in cli("run", rerun.config).out
    assert rerun.stages_run() == ["segment", "score all"]
    found = {
        key
        for (key,) in ask(
            rerun,
            "SELECT review_id FROM mentions WHERE topic = 'rude' AND polarity_label = 'negative'",
        )
    }
    assert len(found & truth) > 0.7 * len(found | truth)
    printed = cli("evaluate", rerun.config, "--quick", "--max-reviews=100").out
    precision, _, recall, _ = printed.partition("of labelled\n")[2].split()[1:5]
    assert min(float(precision), float(recall)) > 0.7


def read(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8-sig")
    return read_topic_labels([locate(str(tmp_path / name))])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'review_id,topics,probability\n1,"a, b",0.5\n2,,\n3,?,\n,,\n\'-4,b,\n'),
        ("a.csv", "Review_ID;Topics;Probability\r\n1;b a;0,5\r\n2;;\r\n3;?;\r\n-4;b;\r\n"),
        (
            "a.jsonl",
            '{"review_id": 1, "topics": ["a", "b"], "probability": 0.5}\n'
            '{"review_id": 2, "topics": []}\n'
            '{"review_id": 3, "topics": "?"}\n{"review_id": -4, "topics": "b"}\n',
        ),
    ],
)
def test_labels_are_read_as_people_save_them(tmp_path, name, text):
    labels = [(row.review_id, row.topics, row.probability) for row in read(tmp_path, name, text)]
    assert labels == [
        ("1", ("a", "b"), 0.5),
        ("2", (), None),
        ("3", None, None),
        ("-4", ("b",), None),
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,lift,\n2,lfit,", "row 3 .* did you mean 'lift'"),
        ("1,lift,50", "row 2 .* probability"),
        ("1,lift,\n1,,", "row 3 .* row 2"),
    ],
)
def test_a_mistake_in_the_labels_names_its_row(tmp_path, rows, message):
    with pytest.raises(DataError, match=message):
        require_known_topics(
            read(tmp_path, "a.csv", f"review_id,topics,probability\n{rows}\n"), ["lift"]
        )
