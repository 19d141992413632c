"""Topics in synthetic complaints, whose matters are known."""

import random
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pydantic import TypeAdapter, ValidationError

import wmil
from wmil import model_folder
from wmil.features.word_vectors import WordVectors
from wmil.settings import Topics
from wmil.text.tokens import tokenise
from wmil.topics.discovery import Sample, find_topics
from wmil.topics.finder import TopicFinder
from wmil.topics.space import embed, learn_vectors
from wmil.topics.terms import choose_terms
from wmil.topics.topic_set import COMPLAINT, NEUTRAL

MATTERS = {
    "smell": ("smell odour stench", "musty mould damp smoke"),
    "parking": ("parking garage valet", "car fee spaces overnight"),
    "lift": ("lift elevator", "stairs climb broken floors"),
    "wifi": ("wifi internet", "signal connection password laptop"),
    "noise": ("noise traffic", "loud sleep earplugs awake"),
}
FILLER = "Read more about this business on our partner site"


def complaint(rng, matter):
    heads, others = (words.split() for words in MATTERS[matter])
    return f"The {rng.choice(heads)} was {' and '.join(rng.sample(others, rng.randint(1, 3)))}"


def sample(seed, matters=tuple(MATTERS), count=1500):
    """Each review has its complaints between two facts, and some have a verdict at one end."""
    rng, passages, offsets, ratings = random.Random(seed), [], [0], []
    for _ in range(count):
        own = [(complaint(rng, matter), COMPLAINT) for matter in matters if rng.random() < 0.1]
        ratings.append(5.0 - len(own))
        own += [(FILLER, COMPLAINT)] * (rng.random() < 0.1)
        own = [("We flew to Lisbon", NEUTRAL), *own, ("It rained in Lisbon", NEUTRAL)]
        own[1:1] = [("We were there", NEUTRAL)] * rng.randrange(4)
        if ratings[-1] < 5 and rng.random() < 0.5:
            own.insert(rng.choice([0, len(own)]), ("A total dump and a disgrace", COMPLAINT))
        passages += own
        offsets.append(len(passages))
    texts, sides = zip(*passages, strict=True)
    aspects = pa.array(["access" if "lift" in t or "elevator" in t else None for t in texts])
    return Sample(pa.array(texts), np.array(offsets), np.array(sides), aspects, np.array(ratings))


@pytest.fixture(scope="module")
def found():
    return find_topics(sample(0))


def topics_of(found, text, **settings):
    finder = TopicFinder(found, TypeAdapter(Topics).validate_python(settings))
    (row,) = finder.find(tokenise(pa.array([text])), np.array([COMPLAINT])).is_about
    return [finder.topics[at] for at in np.flatnonzero(row)]


def id_of(found, text):
    (topic,) = topics_of(found, text)
    return topic.topic


def test_each_matter_is_one_topic_named_in_its_own_words(found):
    assert len(found.topics) == len(MATTERS)
    rng = random.Random(9)
    for matter, words in MATTERS.items():
        (topic,) = {id_of(found, complaint(rng, matter)) for _ in range(20)}
        assert set(topic.split("_")) & set(" ".join(words).split())
    assert topics_of(found, "The lift was broken")[0].aspect == "access"


@pytest.mark.parametrize("text", [FILLER, "A total dump and a disgrace", "Lisbon!", "", "zzz"])
def test_filler_verdicts_and_places_are_no_topics(found, text):
    assert not topics_of(found, text)


def test_a_neutral_remark_that_goes_with_low_ratings_is_a_complaint():
    given = sample(0)
    is_wifi = pc.match_substring_regex(given.texts, "wifi|internet").to_numpy(False)
    ratings = given.ratings.copy()
    ratings[given.review_of[is_wifi]] -= 1
    found = find_topics(replace(given, sides=given.sides * ~is_wifi, ratings=ratings))
    remarks = tokenise(pa.array(["The wifi was signal and password", "It rained in Lisbon"]))
    is_about, sides = found.find(remarks, np.array([NEUTRAL, NEUTRAL]))
    assert (is_about.sum(axis=1).tolist(), sides.tolist()) == ([1, 0], [COMPLAINT, NEUTRAL])


def test_forms_and_synonyms_are_one_term_and_a_known_pair_hides_its_words():
    texts = ["the lift", "the elevators", "a kettle", "the kettles", "a card", "a credit card"]
    passages = pa.array([*texts, "it was terrible"] * 5)
    terms = choose_terms(tokenise(passages), np.arange(36), set()).terms
    held = terms.read(tokenise(passages[:7])).tolil().rows
    assert held[0] == held[1] != held[2] == held[3]
    assert held[4] != held[5]
    assert list(map(len, held)) == [1, 1, 1, 1, 1, 1, 0]


def test_pretrained_vectors_bring_together_words_that_never_meet():
    pairs = ["kettle limescale", "urn furred", "blind cord", "pond algae"]
    passages = pa.array([f"the {words}" for words in pairs] * 5)
    tokens = tokenise(passages)
    spelled = choose_terms(tokens, np.arange(21), set())
    held, given = spelled.terms.read(tokens), np.eye(3).repeat([6, 3, 3], axis=0)
    similarities = []
    for pretrained in (None, WordVectors(tokens.hashes[:12], given)):
        kettle, urn = embed(held[:2], learn_vectors(spelled, held, np.ones(20, bool), pretrained))
        similarities.append(kettle @ urn)
    assert similarities[1] > similarities[0] + 0.3


def test_a_retrained_model_keeps_the_ids_of_the_topics_that_persist(found):
    renamed = [replace(topic, topic=f"t{at}") for at, topic in enumerate(found.topics)]
    earlier = replace(found, topics=renamed[:])
    later = find_topics(sample(1, ("noise", "wifi", "lift", "smell")), earlier)
    assert len(later.topics) >= 3
    for topic in later.topics:
        assert topic.topic == id_of(earlier, " ".join(topic.phrases))
    assert all(topic.reach == pytest.approx(1, abs=0.1) for topic in later.topics)


@pytest.mark.parametrize("count", [1, 15])
def test_too_little_text_gives_no_topics(count):
    assert find_topics(sample(0, count=count)).topics == []


def test_an_own_topic_matches_its_phrases_and_plurals_but_not_its_exclusions(found):
    own = {"bed_bugs": {"phrases": ["bed bug", "bedbug"], "exclude": ["no bed bugs"]}}
    for text in ("BED BUGS!", "Bed-bug bites", "Two bedbugs"):
        assert [topic.topic for topic in topics_of(found, text, **own)] == ["bed_bugs"]
    for text in ("No bed bugs here", "A bug under the bed", "The bed was hard"):
        assert not topics_of(found, text, **own)


def test_found_topics_are_renamed_merged_and_hidden(found):
    lift, parking, smell = (id_of(found, t) for t in ("broken lift", "valet fee", "musty smell"))
    edits = {lift: {"name": "Getting in", "merge": [parking]}, smell: {"hide": True}}
    (topic,) = topics_of(found, "valet fee", **edits)
    assert (topic.topic, topic.name) == (lift, "Getting in")
    assert not topics_of(found, "musty smell", **edits)


@pytest.mark.parametrize(
    "settings",
    [{"a": {"phrases": [" - "]}}, {"a": {"merge": ["c"]}, "b": {"merge": ["c"]}}, {"a": {"x": 1}}],
)
def test_incoherent_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        TypeAdapter(Topics).validate_python(settings)


def test_topics_are_saved_with_a_model_and_one_of_format_1_has_none(found, model, tmp_path):
    reviews = ["Fine. The smell was mould and damp."]
    assert len(model.analyze(reviews).mentions) == 0
    for name, data in model_folder.to_files(replace(model, topics=found), {}).items():
        (tmp_path / name).write_bytes(data)
    (row,) = wmil.load(tmp_path).analyze(reviews).mentions.to_pylist()
    assert (row["topic"], row["position"]) == (id_of(found, "musty smell"), 1)
    assert reviews[0][row["start_char"] : row["end_char"]] == row["text"]
    (tmp_path / "topics.npz").unlink()
    with pytest.raises(wmil.WmilError, match="damaged"):
        wmil.load(tmp_path)


def test_a_name_in_lower_case_is_no_topic_and_is_not_inherited_as_one(found):
    given = sample(0)
    texts = pc.replace_substring_regex(given.texts, "The (wifi|internet)", "priyanka")
    earlier = [
        replace(topic, topic=f"t{at}", name="priyanka") for at, topic in enumerate(found.topics)
    ]
    later = find_topics(replace(given, texts=texts), replace(found, topics=earlier))
    assert "parking" in [topic.name for topic in later.topics]
    assert "priyanka" not in str(later.topics)
