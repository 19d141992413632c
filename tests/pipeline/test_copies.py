"""A text that is there many times has one voice."""

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from tests.helpers import reviews
from wmil.tables.copies import shared_hashes
from wmil.text.copies import sketches_of

ADVERTISEMENT = (
    "The bed was full of slime and the shower was broken, a terrible night for all of us. "
    "Book your next holiday with the best agency in town instead, where every room is half price "
    "and the first hundred callers get a free ride from the airport on any day of the week."
)


def with_a_copy(texts):
    sketches = sketches_of(pa.array(texts))
    rows, hashes = pc.list_parent_indices(sketches), sketches.flatten()
    wholes = pa.array([sketches[row][0] for row in rows.to_pylist()], hashes.type)
    with duckdb.connect() as db:
        db.register("hashes", pa.table({"row": rows, "hash": hashes, "whole": wholes}))
        return {row for row, *_ in db.sql(shared_hashes("hashes")).fetchall()}


@pytest.mark.parametrize(
    ("texts", "copied"),
    [
        ([ADVERTISEMENT, ADVERTISEMENT.upper(), "Great!"], {0, 1}),
        ([f"{ADVERTISEMENT} Code {code}." for code in ("red", "blue")], {0, 1}),
        (["Great!", "Great!", "The room was clean.", "The room was clean."], set()),
        ([ADVERTISEMENT, ADVERTISEMENT[:90] + " We left early, and were glad to."], set()),
    ],
)
def test_only_long_texts_that_are_nearly_the_same_are_copies(texts, copied):
    assert with_a_copy(texts) == copied


def test_copies_stay_in_the_tables_and_count_once(spark, project, cli, ask):
    rows = reviews(400)
    pasted = [
        rows[0] | {"review_id": f"ad{at}", "hotel": f"Inn {at % 2}", "text": ADVERTISEMENT}
        for at in range(40)
    ]
    project.configure(**{"topics.slime": {"phrases": ["slime"]}})
    project.write("reviews.csv", [*rows, *pasted])
    assert "Copies of an earlier review's text: 39." in cli("run", project.config).out
    assert ask(project, "SELECT count(*) FROM reviews") == [(440,)]
    assert ask(project, "SELECT count(*), count(DISTINCT copy_of) FROM copies") == [(39, 1)]
    for view, expected in {"drivers": [(1,)], "item_drivers": [(1,), (1,)]}.items():
        assert ask(project, f"SELECT reviews FROM {view} WHERE topic = 'slime'") == expected
    sides = "SELECT count(DISTINCT in_training) FROM ratings WHERE review_id LIKE 'ad%'"
    assert ask(project, sides) == [(1,)]
