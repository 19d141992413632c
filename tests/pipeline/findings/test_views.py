"""The views, over made-up tables whose truth is known."""

import datetime as dt
import hashlib

import duckdb
import numpy as np
import pandas as pd
import pytest

from wmil_pipeline.findings.api import Findings
from wmil_pipeline.findings.comparison import comparison
from wmil_pipeline.findings.extract.folding import READ_TABLES, Subjects
from wmil_pipeline.findings.extract.tables import Extract
from wmil_pipeline.report.periods import Periods

LAST = pd.Timestamp("2024-12-31")


def corpus(seed=0, count=12_000):
    """Reviews of ten items over a year. 2% complain of `smell`, and 5% of `noise`."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "review_id": np.arange(count).astype(str),
            "item_id": rng.choice(list("abcdefghij"), count),
            "date": LAST - pd.to_timedelta(rng.integers(365, size=count), "D"),
            "batch": "second",
            "chance": rng.random(count),
            "noise": rng.random(count) < 0.05,
            "mood": rng.normal(4, 0.7, count),
        }
    ).eval("smell = chance < 0.02")


def views_of(reviews, old_reach=None, card=None):
    """`old_reach` is that of the topics which the older batch tracks."""
    db = duckdb.connect()
    reach = [("second", "smell", 1.0), ("second", "noise", 1.0)]
    reach += [("first", *entry) for entry in (old_reach or {}).items()]
    db.register("reach", pd.DataFrame(reach, columns=["batch", "topic", "reach"]))
    db.register("made", reviews)
    db.execute("""
        CREATE TABLE topics AS
            SELECT *, topic AS name, 'own' AS kind, NULL::TEXT AS aspect, [topic] AS phrases
            FROM reach;
        CREATE TABLE reviews AS
            SELECT review_id, item_id::TEXT AS item_id, date::DATE AS date, batch,
                   'Such smell and noise' AS text FROM made;
        CREATE TABLE ratings AS SELECT review_id, batch, 'overall' AS aspect, 1 AS mentions,
            mood - 1.5 * smell::INT - 0.3 * noise::INT AS observed, 3.0::DOUBLE AS predicted,
            false AS in_training FROM made;
        CREATE TABLE mentions AS
            SELECT review_id, batch, topic, 0 AS position, 'negative' AS polarity_label,
                   -0.5::FLOAT AS polarity, start_char,
                   20 AS end_char, 'Such smell and noise' AS text
            FROM (UNPIVOT made ON smell, noise INTO NAME topic VALUE is_said),
                 range(2) twice(start_char)
            WHERE is_said;
        CREATE TABLE sentences AS
            SELECT *, topic AS aspect, 1 AS confidence FROM mentions LIMIT 0""")
    tables = {name: db.table(name).to_arrow_table() for name in READ_TABLES}
    return Findings(Extract.of_tables(tables, Subjects(("overall",), "overall"), card)).views


def test_drivers_count_reviews_and_find_their_cost():
    reviews = corpus()
    smell, noise = views_of(reviews).drivers.to_pylist()
    assert (smell["topic"], smell["reviews"]) == ("smell", reviews.smell.sum())
    assert smell["share"] == pytest.approx(reviews.smell.mean())
    assert smell["stars_low"] < -1.5 * reviews.smell.mean() < smell["stars_high"] < 0
    assert noise["stars"] == pytest.approx(-0.3 * reviews.noise.mean(), rel=0.25)


def test_the_worst_item_is_a_large_one_and_not_a_lone_review():
    reviews = corpus().eval("smell = smell | (item_id == 'c' & chance < 0.3)")
    reviews.loc[0, ["item_id", "smell"]] = "lone", True
    views = views_of(reviews)
    worst = views.item_drivers.to_pylist()[0]
    assert (worst["item_id"], worst["reviews"]) == (
        "c",
        reviews.query("item_id == 'c'").smell.sum(),
    )
    assert worst["is_distinct"] and worst["expected_share"] < 0.03
    (lone,) = (
        row
        for row in views.item_drivers.to_pylist()
        if row["item_id"] == "lone" and row["topic"] == "smell"
    )
    assert (lone["stars"], lone["is_distinct"]) == (0, False)
    smell = Findings(views.counts.extract).overall(1)["complaints"][0]
    assert [item["item_id"] for item in smell["worst_items"]] == ["c"]


def test_a_rise_at_one_item_is_flagged_and_dated_despite_a_mistyped_date():
    reviews, since = corpus(), LAST - dt.timedelta(40)
    is_late = (reviews.item_id == "c") & (reviews.date >= since)
    reviews["smell"] |= is_late & (reviews.chance < 0.35)
    reviews.loc[0, "date"] = pd.Timestamp("2204-01-01")
    (change,) = [row for row in views_of(reviews).changes.to_pylist() if row["item_id"]]
    assert (change["item_id"], change["topic"]) == ("c", "smell")
    assert abs(change["since"] - since.date()) <= dt.timedelta(7)
    after = reviews[(reviews.item_id == "c") & (reviews.date >= pd.Timestamp(change["since"]))]
    assert (change["reviews"], change["all_reviews"]) == (after.smell.sum(), len(after))
    assert change["share_before"] < 0.04 < 0.25 < change["share_after"]


def test_random_labels_correct_a_topic_that_misses_half_of_its_complaints():
    reviews = corpus().eval("smell = chance < 0.04")
    truth = reviews.eval("chance < 0.08")
    reviews["mood"] -= 1.5 * (truth & ~reviews.smell)
    labels = [
        {
            "id": hashlib.md5(key.encode()).hexdigest()[:16],
            "chance": 0.05,
            "topics": ["smell"] * own,
            "gained": [],
            "lost": [],
        }
        for key, own in zip(reviews.review_id[:600], truth, strict=False)
    ]
    card = {"training": {"random_labels": {"named": ["smell"], "reviews": labels}}}
    (detected, _), (smell, noise) = (
        views_of(reviews, card=own).drivers.to_pylist() for own in (None, card)
    )
    assert detected["share_high"] < truth.mean() and not detected["is_corrected"]
    assert smell["is_corrected"] and not noise["is_corrected"]
    assert smell["share_low"] < truth.mean() < smell["share_high"]
    assert smell["stars_low"] < -1.5 * truth.mean() < smell["stars_high"] < detected["stars"]


def test_a_comparison_finds_the_topic_and_splits_the_difference_in_stars():
    reviews = corpus().eval("smell = smell | (date > '2024-09-30' & chance < 0.2)")
    found = comparison(views_of(reviews), ("date > '2024-09-30'", "true"))
    smell, noise = found["topics"]
    late = reviews[reviews.date > "2024-09-30"]
    assert (found["reviews_a"], found["reviews_b"]) == (len(late), len(reviews) - len(late))
    assert (smell["topic"], smell["reviews_a"], smell["is_clear"]) == (
        "smell",
        late.smell.sum(),
        True,
    )
    assert not noise["is_clear"] and smell["stars"] == pytest.approx(-1.5 * 0.18, rel=0.15)
    rating = found["rating"]
    assert abs(rating["unexplained"]) < 0.04 and rating["is_clear"]
    parts = ("from_topics", "from_items", "from_length", "unexplained")
    assert sum(rating[part] for part in parts) == pytest.approx(rating["difference"])


def test_two_items_are_compared_although_they_share_no_stratum_and_random_halves_are_alike():
    views = views_of(corpus().eval("smell = smell | (item_id == 'c' & chance < 0.1)"))
    found = comparison(views, ("item_id = 'c'", "item_id = 'd'"))
    assert not found["is_within_items"] and found["topics"][0]["q_value"] < 1e-6
    halves = comparison(views, ("review_id::INT % 2 = 0", "review_id::INT % 2 = 1"))
    assert not any(row["is_clear"] for row in halves["topics"])


def test_steady_shares_raise_no_alarm():
    assert sum(len(views_of(corpus(seed, 4000)).changes) for seed in range(5)) == 0


@pytest.mark.parametrize(("old_reach", "old_share"), [({}, 0), ({"smell": 0.4}, 0.02)])
def test_a_new_or_wider_topic_after_retraining_is_no_rise(old_reach, old_share):
    reviews = corpus()
    is_old = reviews.date < LAST - dt.timedelta(90)
    reviews["batch"] = np.where(is_old, "first", "second")
    reviews["smell"] = reviews.chance < np.where(is_old, old_share, 0.05)
    views = views_of(reviews, {"noise": 1.0, **old_reach})
    assert len(views.changes) == 0
    tracked = reviews if old_reach else reviews[~is_old]
    shares = {row["topic"]: row["share"] for row in views.drivers.to_pylist()}
    assert shares["smell"] == pytest.approx(tracked.smell.mean())


def test_without_dates_items_or_ratings_the_notes_say_what_is_missing():
    views = views_of(corpus(count=500).assign(item_id=None, date=None, mood=np.nan))
    assert (len(views.drivers), len(views.item_drivers), len(views.changes)) == (2, 0, 0)
    notes = " ".join(Findings(views.counts.extract).notes())
    assert all(words in notes for words in ("`input.date`", "`input.item`", "predicted ratings"))


@pytest.mark.parametrize(
    ("strays", "date"), [(20, "2099-01-01"), (1, "2025-10-31"), (600, "1970-01-01")]
)
def test_stray_dates_are_named_and_change_no_finding(strays, date):
    reviews = corpus().query("date > '2024-10-29'").reset_index(drop=True)
    reviews = pd.concat([reviews, corpus(1, strays).assign(review_id=lambda r: "x" + r.review_id)])
    reviews["smell"] |= (reviews.date > "2024-12-10") & (reviews.chance < 0.2)
    is_stray = reviews.review_id.str.startswith("x")
    with_strays, undated = (
        views_of(reviews.assign(date=reviews.date.mask(is_stray, pd.Timestamp(value))))
        for value in (date, None)
    )
    assert len(undated.changes) and with_strays.changes.equals(undated.changes)
    periods = [Periods.of(views.counts.extract) for views in (with_strays, undated)]
    assert periods[0] == periods[1] and periods[0].unit == "week"
    (note,) = Findings(with_strays.counts.extract).notes()
    assert f"on {strays} of the reviews: {date}." in note
