"""Changes, shifts and daily alerts, in simulated reviews whose truth is known."""

import numpy as np
import pytest

from wmil.inference.alerts import Level, signals
from wmil.inference.changes import ChangeFinder, DailyRatings, rating_changes
from wmil.inference.shifts import shifts
from wmil.inference.tally import ALL, Cells, Tally

TOPICS, ITEMS, DAYS = 10, 20, 2190


class Reviews:
    """A review complains of each topic in proportion to its length and its item's rate."""

    def __init__(self, seed=0, count=40_000, days=DAYS):
        self.rng = rng = np.random.default_rng(seed)
        self.item, self.length = rng.integers(ITEMS, size=count), rng.integers(5, size=count)
        self.day = rng.integers(days, size=count)
        rates = rng.lognormal(-4.2, 0.5, (ITEMS, 1)) * rng.lognormal(0, 0.3, (ITEMS, TOPICS))
        self.chance = rates[self.item] * 1.4 ** (self.length[:, None] - 2.0)
        self.luck = rng.random(self.chance.shape)

    def tally(self, until=np.inf):
        rows = np.flatnonzero(self.day <= until)
        review, topic = np.nonzero((self.luck < self.chance)[rows])

        def cells(own, column):
            return Cells(self.item[own], self.length[own], self.day[own], column, np.ones(len(own)))

        return Tally(
            cells(rows, 0 * rows),
            cells(rows[review], topic),
            np.ones((1, TOPICS)),
            np.arange(ITEMS) + 1,
        )

    def changes(self, share):
        self.chance[:, 0] = share
        return ChangeFinder(self.tally()).changes()


def test_where_only_length_and_mix_move_that_is_told_once_and_no_topic_has_changed():
    for seed in range(3):
        reviews = Reviews(seed)
        order = reviews.item / 6 - reviews.length + reviews.rng.normal(size=40_000)
        reviews.day = np.argsort(np.argsort(order)) * DAYS // 40_000
        finder = ChangeFinder(reviews.tally())
        assert not finder.changes()
        (shorter,) = (shift for shift in shifts(finder) if shift.cause == "length")
        assert shorter.ratio < 0.7


def test_all_topics_moving_together_is_one_finding():
    reviews = Reviews()
    reviews.chance[reviews.day >= 1500] *= 2
    finder = ChangeFinder(reviews.tally())
    (shift,) = shifts(finder)
    assert not finder.changes() and shift.cause == "complaints"
    assert (shift.since, shift.ratio) == pytest.approx((1500, 2), rel=0.1)


@pytest.mark.parametrize("step", [100, 800, 2130])
def test_a_step_is_one_row_and_is_dated_wherever_it_lies(step):
    reviews = Reviews(step)
    (change,) = reviews.changes(np.where(reviews.day < step, 0.01, 0.05))
    assert (change.group, change.topic, change.kind) == (ALL, 0, "step")
    assert change.earliest - 5 <= step <= change.latest + 5 and abs(change.since - step) < 30
    assert (change.before.value, change.after.value) == pytest.approx((0.01, 0.05), abs=0.015)


def test_a_drift_an_ended_burst_and_a_rise_that_ends_below_its_start_are_told_apart():
    day = (reviews := Reviews()).day
    (drift,) = reviews.changes(0.01 + 0.06 * day / DAYS)
    (burst,) = reviews.changes(np.where((day >= 900) & (day < 960), 0.1, 0.01))
    (fall,) = reviews.changes(np.select([day < 1000, day < 1200], [0.03, 0.08], 0.01))
    assert (drift.kind, burst.kind, fall.kind) == ("drift", "burst", "step")
    assert (burst.after.first, burst.after.last) == pytest.approx((900, 959), abs=10)
    assert fall.after.value < fall.before.value


def test_a_weak_step_has_a_vague_date():
    reviews = Reviews(count=12_000)
    (change,) = reviews.changes(np.where(reviews.day < 1000, 0.02, 0.036))
    assert change.is_vague


def test_a_season_is_no_news_and_hides_no_step():
    day = (reviews := Reviews()).day
    summer = np.where(np.abs(day % 365.25 - 300) < 45, 4, 1)
    assert not reviews.changes(0.01 * summer)
    (change,) = reviews.changes(np.where(day < 1200, 0.01, 0.03) * summer)
    assert change.kind == "step" and abs(change.since - 1200) < 60


def test_a_rating_that_fell_and_partly_recovered_says_so():
    rng, day = np.random.default_rng(0), np.arange(12_000) // 200
    stars = (np.select([day < 10, day < 40], [4.2, 2.6], 3.2) + rng.normal(size=len(day))).clip(
        1, 5
    )
    (change,) = rating_changes(
        DailyRatings(0 * day, day, np.ones(len(day)), stars, stars**2), (1, 5)
    )
    assert (change.kind, change.since, change.now.first) == ("peak", 10, 40)
    assert change.before.value == pytest.approx(stars[day < 10].mean(), abs=1e-3)


def daily(reviews, days, watched=()):
    """Look on each day, and list the signals with their days."""
    levels, found = {}, []
    for day in days:
        for signal in list(signals(reviews.tally(day), levels, watched)):
            levels[signal.group, signal.topic] = Level(signal.since, day)
            found.append((day, signal))
    return found


def test_looking_every_day_raises_no_false_alert():
    assert not daily(Reviews(count=30_000, days=100), range(30, 100))


def test_a_rise_is_told_once_and_an_outbreak_on_top_of_it_the_same_day():
    day = (reviews := Reviews(count=27_000, days=90)).day
    reviews.chance[:, 0] = np.select([day < 60, day < 80], [0, 0.03], 0.3)
    (first_day, first), (second_day, second) = daily(reviews, range(55, 85))
    assert first_day < 63 and second_day == second.since == 80
    assert first.has_risen and second.has_risen and first.group == second.group == ALL


def test_a_watched_topic_alerts_at_a_lower_count():
    reviews = Reviews(count=18_300, days=61)
    reviews.chance[:, 0] = 0
    reviews.chance[np.flatnonzero(reviews.day == 60)[:2], 0] = 1
    assert not daily(reviews, [60])
    assert [signal.reviews for _, signal in daily(reviews, [60], watched={0})] == [2]


def test_an_outbreak_in_reviews_of_an_unusual_length_is_not_put_down_to_their_length():
    reviews = Reviews(count=6000, days=60)
    is_hit = (reviews.day == 59) & (reviews.luck[:, 1] < 0.3)
    reviews.length[is_hit], reviews.chance[is_hit, 0] = 5, 1
    assert (ALL, 0) in [signal[:2] for _, signal in daily(reviews, [59])]


def test_a_rise_that_shorter_reviews_hide_is_no_row_that_says_from_2_to_2_percent():
    reviews = Reviews()
    is_late = reviews.day >= 1200
    reviews.length = np.where(is_late, reviews.length // 2, reviews.length)
    reviews.chance = 0.02 * 1.8 ** (reviews.length[:, None] - 2.0) * np.ones(TOPICS)
    own = reviews.chance[:, 0]
    lift = 1.1 * own[~is_late].mean() / own[is_late].mean()
    assert lift > 2
    found = reviews.changes(np.where(is_late, lift * own, own))
    assert not [change for change in found if change.group == 0]
