"""Polarity with no pretrained model. All the reviews are synthetic."""

import numpy as np
import pytest

from tests.helpers import as_text, fitted_rater
from wmil.polarity.lexicon import english_lexicon
from wmil.polarity.rule import NEUTRAL, Opinions

HAPPY = ["We loved it.", "The pool was wonderful.", "A perfect stay.", "Superb breakfast."]


def valence(passage, lexicon=None):
    return (lexicon or english_lexicon()).read(as_text([[passage]])).valence[0]


def labels(rater, review):
    return (np.digitize(rater.rate(as_text([review])).polarity, NEUTRAL) - 1).tolist()


@pytest.mark.parametrize(
    ("passage", "sign"),
    [
        ("There was no noise at all.", 1),
        ("We weren't disappointed.", 1),
        ("The front desk staff could not have been nicer to us.", 1),
        ("I can't recommend it enough.", 1),
        ("I can't wait to return.", 1),
        ("Not only clean", 1),
        ("The room was not very clean.", -1),
        ("I can't recommend it.", -1),
        ("Nobody apologised for the mistake.", -1),
        ("It was far from perfect.", -1),
        ("We did not book the tour that the hotel calls wonderful.", 1),
        ("We met at happy hour.", 0),
        ("It does not have a pool.", 0),
    ],
)
def test_the_lexicon_reads_negation(passage, sign):
    assert np.sign(valence(passage)) == sign


def test_a_complaint_is_dropped_where_it_is_a_word_of_the_field_or_the_stars_contradict_it():
    reviews = [["A bitter finish."], ["Awful."], ["It is sick!"], ["Pours gold."]] * 50
    stars = np.tile([0.6, 0.2, 1.0, 0.5], 50)
    stars[1::8] = np.nan
    lexicon = english_lexicon().suited_to(as_text(reviews), stars)
    assert [np.sign(valence(word, lexicon)) for word in ("bitter", "sick", "awful")] == [0, 0, -1]


def test_neutral_means_no_opinion_even_among_one_star_reviews():
    reviews = [["We came on a Monday.", f"The food was {word}."] for word in ("inedible", "bad")]
    reviews = [*reviews * 100, *[["The service was horrendous."]] * 6]
    rater = fitted_rater(reviews, [1] * 200 + [2] * 6)
    review = ["We came on a Monday.", "The food was inedible.", "The service was horrendous."]
    assert labels(rater, review) == [0, -1, -1]


def test_the_one_complaint_of_a_happy_review_is_kept_and_a_fact_stays_neutral():
    unhappy = ["The lift was slow.", "A terrible stay."]
    rater = fitted_rater([HAPPY, unhappy] * 100, [5, 1] * 100)
    assert labels(rater, [*HAPPY, "The lift was slow.", "Our flight left at ten."])[-2:] == [-1, 0]


def test_the_mood_of_the_review_settles_doubtful_passages_only():
    own = np.array([[-0.5], [0.2], [-0.2], [0.9]])
    polarity = Opinions(own, np.array([[0.2], [0.2], [-0.2], [-0.2]])).polarity(0)
    assert polarity == pytest.approx(np.tanh([-0.5, 0.4, -0.4, 0.9]))


@pytest.mark.parametrize("language", ["de", "en"])
def test_another_language_is_judged_by_its_stars_even_if_the_settings_do_not_name_it(language):
    facts = "Wir sind am Montag mit dem Zug aus Bremen gekommen und drei Tage geblieben."
    reviews = [["Das Zimmer war gross und herrlich.", facts], ["Das Bett war schmutzig.", facts]]
    rater = fitted_rater(reviews * 100, [5, 1] * 100, text={"language": language})
    assert labels(rater, [*reviews[0], *reviews[1]]) == [1, 0, -1, 0]
