import numpy as np
import pytest

from wmil_pipeline.findings.trends import trends

REVIEWS = np.full((1, 12), 2000.0)


def stepped(before, after):
    return np.r_[[before] * 8, [after] * 4] * REVIEWS


def test_a_share_must_move_as_far_as_one_in_the_view_of_changes():
    assert trends(stepped(0.10, 0.14), REVIEWS) == [None]
    assert trends(stepped(0.10, 0.16), REVIEWS) == [{"since": 8, "before": 0.1, "after": 0.16}]


@pytest.mark.parametrize(("after", "is_told"), [(4.1, False), (3.8, True), (4.3, True)])
def test_a_rating_must_move_by_a_part_of_its_scale(after, is_told):
    (trend,) = trends(stepped(4, after), REVIEWS, np.ones(1), scale=4)
    assert trend == ({"since": 8, "before": 4, "after": after} if is_told else None)


def test_steady_ratings_of_many_small_items_have_no_trend():
    reviews = np.full((500, 12), 25.0)
    sums = np.random.default_rng(0).normal(4 * reviews, np.sqrt(reviews))
    assert not any(trends(sums, reviews, np.ones(500), scale=4))
