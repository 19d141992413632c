"""The plan is a function of a state, so nothing here needs a file or a JVM."""

import datetime as dt

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wmil_jobs.plan import Batch, State, Training, plan

DONE = {"has_tables": True, "is_ingested": True, "is_current": True}
JOBS = ("vocabulary", "segment")


def day(number, **known):
    return Batch(str(number), dt.date(2024, 1, number), **known)


def steps(*batches, **state):
    return [" ".join([step.action, *step.names]) for step in plan(State(batches, **state))]


def test_what_is_done_or_has_no_input_needs_nothing():
    gone = day(2, has_input=False, has_tables=True, damage="files are missing")
    assert steps(day(1, **DONE), gone, day(3, has_input=False), catalog="current") == []


def test_outdated_days_share_their_jobs():
    batches = day(1, **DONE | {"damage": "lost"}), day(2, **DONE), day(3), day(4)
    assert steps(*batches) == ["ingest 3 4", "score 1 3 4"]


def test_every_batch_waits_for_a_first_model_whose_input_is_read_with_them():
    first = Training("there is no model", JOBS, to_ingest=("history", "1"))
    assert steps(day(1), training=first, is_model_published=False, catalog="new") == [
        "prepare",
        "ingest 1 history",
        "train vocabulary segment",
        "score 1",
        "deliver",
    ]


def test_the_current_model_is_published_and_scores_the_days_before_a_retraining():
    batches = Batch("history", is_ingested=True), *(day(n, is_ingested=True) for n in (1, 2, 3))
    due = Training("the schedule", JOBS, first_day=dt.date(2024, 1, 2))
    assert steps(*batches, training=due, is_model_published=False) == [
        "publish",
        "score history 1",
        "train vocabulary segment",
        "score 2 3",
    ]


def test_a_catalog_that_is_behind_is_filled_although_all_else_is_done():
    assert steps(day(1, **DONE), catalog="behind") == ["deliver"]


@pytest.mark.parametrize(
    ("known", "condition"),
    [
        ({}, "pending"),
        ({"has_input": False}, "missing"),
        (DONE, "done"),
        ({"has_tables": True, "has_input": False}, "done"),
        (DONE | {"is_being_published": True}, "pending"),
        (DONE | {"damage": "lost"}, "damaged"),
        (DONE | {"defect": "shifted"}, "stale"),
        (DONE | {"is_ingested": False}, "stale"),
        (DONE | {"is_current": False}, "stale"),
    ],
)
def test_the_condition_of_a_batch(known, condition):
    assert day(1, **known).condition[0] == condition


@given(
    st.lists(st.fixed_dictionaries(dict.fromkeys([*DONE, "has_input"], st.booleans())), max_size=9),
    st.none() | st.builds(Training, st.just(""), first_day=st.none() | st.dates()),
)
def test_each_outdated_batch_is_scored_once_and_only_after_it_is_read(known, training):
    batches = tuple(day(at + 1, **each) for at, each in enumerate(known))
    read, scored = {batch.name for batch in batches if batch.is_ingested}, []
    for step in plan(State(batches, training)):
        if step.action == "ingest":
            read.update(step.names)
        elif step.action == "score":
            assert read.issuperset(step.names)
            scored += step.names
    assert scored == [batch.name for batch in batches if batch.is_outdated]
