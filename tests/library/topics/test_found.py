"""Topics that are found with no download."""

import random
from dataclasses import replace

import pytest

import wmil
from wmil import model_folder
from wmil.topics.codebook import Codebook
from wmil.topics.sample import read_sample
from wmil.topics.topic import COMPLAINT, NEUTRAL, PRAISE


def test_each_matter_is_one_topic_named_and_described_in_its_own_words(field, found):
    assert len(found.topics) == len(field.matters)
    rng = random.Random(9)
    for matter, (heads, others) in field.matters.items():
        (key,) = {field.id_of(found, field.complaint(rng, matter)) for _ in range(20)}
        (topic,) = (topic for topic in found.topics if topic.topic == key)
        assert set(topic.name.lower().split()) & {*heads.split(), *others.split()}
        assert topic.name.lower() in topic.description
    assert field.topics_of(found, "The lift was broken")[0].aspect == "access"


@pytest.mark.parametrize("text", ["Never again", "A complete waste of money", "Lisbon!", "", "zzz"])
def test_verdicts_consequences_and_places_are_no_topics(field, found, text):
    assert not field.topics_of(found, text)


def test_a_neutral_remark_is_a_complaint_only_on_the_users_own_matter(field, found):
    remark = "The wifi was patchy and offline"
    assert not field.topics_of(found, remark, NEUTRAL, mood=0.2)
    own = field.learn(field.reviews(), {"net": {"description": "The wifi or internet is weak."}})
    assert field.topics_of(own, remark, NEUTRAL, mood=0.2)
    assert not field.topics_of(own, remark, NEUTRAL, mood=0.9)
    assert not field.topics_of(own, remark, PRAISE, mood=0.2)


def test_a_request_is_a_kind_of_its_own_whatever_its_polarity(field):
    def requests(rng):
        opening = rng.choice(["Please add a", "Would love to see a", "I wish it had a"])
        wish = f"{opening} {rng.choice(['sauna', 'sauna cabin', 'finnish sauna'])}"
        return [(wish, rng.choice([NEUTRAL, PRAISE]))] * (rng.random() < 0.1)

    found = field.learn(field.reviews(more=requests))
    (topic,) = field.topics_of(found, "Would love to see a sauna", PRAISE, mood=0.9)
    assert topic.kind == "request" and "sauna" in topic.name
    assert [each.kind for each in found.topics].count("request") == 1


def test_a_retrained_model_keeps_the_ids_of_the_topics_that_persist(field, found):
    renamed = [replace(topic, topic=f"t{at}") for at, topic in enumerate(found.topics)]
    earlier, kept = replace(found, topics=renamed), ("noise", "wifi", "lift", "smell")
    later = field.learn(field.reviews(1, matters=kept), earlier=earlier)
    for text in (field.complaint(random.Random(0), matter) for matter in kept):
        assert field.id_of(later, text) == field.id_of(earlier, text)
    assert all(topic.reach == pytest.approx(1, abs=0.1) for topic in later.topics)


def test_a_name_in_lower_case_is_no_topic_and_is_not_inherited_as_one(field, found):
    def staff(rng):
        return [(f"priyanka was {rng.choice(['curt', 'surly'])}", COMPLAINT)] * (rng.random() < 0.1)

    named = [replace(topic, topic="priyanka", name="Priyanka") for topic in found.topics]
    later = field.learn(field.reviews(more=staff), earlier=replace(found, topics=named))
    assert len(later.topics) >= len(found.topics)
    assert "priyanka" not in str(later.topics).lower()


def test_a_model_holds_no_wording_of_a_single_review(field):
    reviews = field.reviews()
    reviews[0] += [("The lift was stuck beside my hernia surgeon", COMPLAINT)] * 40
    assert "hernia" not in str(field.learn(reviews).topics)


def test_too_little_text_gives_no_topics(field):
    assert read_sample(field.judged(field.reviews(count=1)), "en", None) is None
    assert not field.topics_of(Codebook.empty(), "The lift was broken")


def test_topics_are_saved_with_a_model_and_one_of_format_1_has_none(field, found, model, tmp_path):
    reviews = ["Fine. The smell was musty and damp."]
    assert len(model.analyze(reviews).mentions) == 0
    for name, data in model_folder.to_files(replace(model, topics=found), {}).items():
        (tmp_path / name).write_bytes(data)
    (row,) = wmil.load(tmp_path).analyze(reviews).mentions.to_pylist()
    assert (row["topic"], row["position"]) == (field.id_of(found, "The smell was musty"), 1)
    assert reviews[0][row["start_char"] : row["end_char"]] == row["text"]
    (tmp_path / "topics.npz").unlink()
    with pytest.raises(wmil.WmilError, match="damaged"):
        wmil.load(tmp_path)
