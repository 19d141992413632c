import datetime as dt

import numpy as np
import pytest

from wmil.inference.dates import stray_days

START, TODAY = np.datetime64("2023-07-05"), dt.date(2026, 1, 1)
NINE_WEEKS = dict.fromkeys(range(63), 100)


def strays(reviews_by_day, delivered=()):
    days = np.array(sorted(reviews_by_day), int)
    reviews = np.array([reviews_by_day[day] for day in days], int)
    return days[stray_days(START + days, reviews, np.isin(days, delivered), TODAY)].tolist()


@pytest.mark.parametrize(
    "odd",
    [
        {27_700: 20},
        dict.fromkeys(range(27_700, 27_720), 30),
        {370: 1},
        dict.fromkeys(range(300, 700, 20), 1),
        {-19_543: 500},
        {-400: 2, 100: 1},
    ],
    ids=["2099", "many days in 2099", "ten months late", "scattered", "1970", "both ends"],
)
def test_strays_are_found(odd):
    assert strays(NINE_WEEKS | odd) == sorted(odd)


@pytest.mark.parametrize(
    "days",
    [
        {},
        {0: 1},
        NINE_WEEKS | dict.fromkeys(range(200, 204), 20),
        NINE_WEEKS | {150: 1} | dict.fromkeys(range(300, 363), 100),
        dict.fromkeys(range(-3650, 0, 30), 50),
        dict.fromkeys(np.geomspace(-4000, -1, 150).astype(int).tolist(), 1),
        {-400: 1, -330: 2} | dict.fromkeys(range(0, 900), 1),
        {0: 90, 1: 10, 150: 40, 151: 10},
        dict.fromkeys(range(2000, 2030), 9),
    ],
    ids=[
        "none",
        "one",
        "a new season",
        "between",
        "months",
        "a thin start",
        "a slow launch",
        "waves",
        "all to come",
    ],
)
def test_real_dates_stay(days):
    assert strays(days) == []


def test_the_first_day_after_a_pause_is_real_if_it_was_delivered():
    assert strays(NINE_WEEKS | {250: 3, 251: 2}, delivered=[251]) == []
