"""Topics that the settings edit or describe, and that labels teach."""

from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from wmil.evaluation.topics import topic_scores
from wmil.topics.finder import TopicFinder
from wmil.topics.labelled import LabelledReviews, teach
from wmil.topics.topic import COMPLAINT

LIFT, PARKING, SMELL = "The lift was broken", "The valet was dear", "The smell was musty"
STEPS = {"steps": {"name": "No step-free access", "description": "The lift or elevator is stuck."}}


def test_an_own_topic_matches_its_phrases_and_plurals_but_not_its_exclusions(field, found):
    own = {"bed_bugs": {"phrases": ["bed bug", "bedbug"], "exclude": ["no bed bugs"]}}
    for text in ("BED BUGS!", "Bed-bug bites", "Two bedbugs"):
        assert field.id_of(found, text, **own) == "bed_bugs"
    for text in ("No bed bugs here", "A bug under the bed", "The bed was hard"):
        assert not field.topics_of(found, text, **own)


def test_found_topics_are_renamed_merged_and_hidden(field, found):
    lift, parking, smell = (field.id_of(found, text) for text in (LIFT, PARKING, SMELL))
    edits = {lift: {"name": "Getting in", "merge": [parking]}, smell: {"hide": True}}
    (topic,) = field.topics_of(found, PARKING, **edits)
    assert (topic.topic, topic.name) == (lift, "Getting in")
    assert not field.topics_of(found, SMELL, **edits)


@pytest.mark.parametrize(
    "settings",
    [
        {"a": {"phrases": [" - "]}},
        {"a": {"description": ""}},
        {"a": {"description": "Fog", "kind": "question"}},
        {"a": {"merge": ["c"]}, "b": {"merge": ["c"]}},
        {"a": {"x": 1}},
    ],
)
def test_incoherent_settings_are_refused(field, settings):
    with pytest.raises(ValidationError):
        field.settings(settings)


def test_a_described_topic_takes_over_from_the_found_one_and_leaves_the_others(field, found):
    learned = field.learn(field.reviews(), STEPS)
    assert field.id_of(learned, "The elevator was slow and jerky") == "steps"
    assert field.id_of(learned, SMELL) == field.id_of(found, SMELL)
    assert len(learned.topics) == len(found.topics)
    with_phrases = {"steps": STEPS["steps"] | {"phrases": ["no ramp"]}}
    assert {field.id_of(learned, t, **with_phrases) for t in ("No ramp", LIFT)} == {"steps"}


def test_an_example_that_is_unlike_the_others_still_counts(field):
    examples = [
        LIFT,
        "The elevator was slow",
        "The lift was stuck",
        "The elevator was jerky",
        SMELL,
    ]
    learned = field.learn(field.reviews(), {"own": {"examples": examples}})
    found = {text: [t.topic for t in field.topics_of(learned, text)] for text in examples}
    assert found == {text: ["own"] for text in examples}


def test_a_description_that_the_model_has_not_learned_is_named(field, found):
    learned = field.learn(field.reviews(), STEPS)
    changed = {"steps": STEPS["steps"] | {"description": "Only stairs."}}
    assert not TopicFinder(learned, field.settings(STEPS)).warnings
    for codebook, settings in ((found, STEPS), (learned, changed)):
        (warning,) = TopicFinder(codebook, field.settings(settings)).warnings
        assert "'steps'" in warning and "wmil train" in warning


def labelled_by(field, reviews, key, words):
    """Label the reviews that hold any of the words, without saying in which passage."""
    ticks = [[key] * any(word in text for text, _ in own for word in words) for own in reviews]
    return LabelledReviews(field.judged(reviews), ticks)


def test_labels_on_whole_reviews_teach_which_passages_are_meant(field):
    reviews = field.reviews()
    labelled = labelled_by(
        field, reviews[:300], "steps", ("lift", "elevator", "garage", "valet", "parking")
    )
    assert field.id_of(field.learn(reviews, STEPS), PARKING) != "steps"
    taught = field.learn(reviews, STEPS, labelled=labelled)
    assert field.id_of(taught, PARKING) == field.id_of(taught, LIFT) == "steps"
    assert field.id_of(taught, SMELL) != "steps"
    assert not field.topics_of(taught, "We flew to Lisbon")


def test_a_labelled_topic_outlives_a_retraining_that_does_not_find_it(field, found):
    pool = replace(found.topics[0], topic="pool", name="Cold pool", phrases=["pool", "chilly"])
    earlier = found.regrouped([pool], [0])
    earlier = replace(
        earlier, centres=earlier.centres._replace(vectors=0 * earlier.centres.vectors)
    )
    reviews = field.reviews()
    for review in reviews[:4]:
        review.append(("The pool was chilly", COMPLAINT))
    labelled = labelled_by(field, reviews[:100], "pool", ["pool"])
    later = field.learn(reviews, earlier=earlier, labelled=labelled)
    assert field.id_of(later, "The pool was chilly") == "pool"


def test_accuracy_comes_from_drawn_labels_that_were_held_out_and_is_weighted(field):
    reviews = field.reviews()
    labelled = labelled_by(field, reviews[:200], "steps", ("lift", "elevator"))
    finder = TopicFinder(field.learn(reviews, STEPS, labelled=labelled), field.settings(STEPS))

    def scores(labelled, chances):
        return {m.metric: m.value for m in topic_scores(finder, labelled, chances)}

    assert scores(labelled, np.full(200, np.nan)) == {}
    assert scores(labelled, np.full(200, 0.1)) == {"precision": 1, "recall": 1}

    # A label that only its own review could teach is missed, and stands for as many as all others.
    odd = [[("The smell was smoky and mouldy", COMPLAINT)]]
    both = LabelledReviews(field.judged(reviews[:200] + odd), [*labelled.topics, ["steps"]])
    chances = np.r_[np.full(200, 0.1), 0.1 / sum(map(len, labelled.topics))]
    assert scores(both, chances)["recall"] == pytest.approx(0.5)


def test_quotes_that_are_marked_as_wrong_go_and_take_no_others_with_them(field, found):
    key, wrong = field.id_of(found, PARKING), "The valet was dear and distant and loud"
    labelled = LabelledReviews(field.judged([[(wrong, COMPLAINT)]] * 3), [[f"not:{key}", "?"]] * 3)
    taught = teach(found, labelled, labelled.named)
    before, after = ([t.topic for t in field.topics_of(own, wrong)] for own in (found, taught))
    assert key in before and key not in after
    for text in ("The garage was full", "The parking was dear and full", LIFT):
        assert field.id_of(taught, text) == field.id_of(found, text)
