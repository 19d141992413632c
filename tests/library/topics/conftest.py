"""Synthetic reviews whose matters are known."""

import random

import numpy as np
import pyarrow as pa
import pytest
from pydantic import TypeAdapter

from tests.helpers import as_text
from wmil.settings import Topics
from wmil.topics.finder import TopicFinder
from wmil.topics.found import draft_codebook
from wmil.topics.learning import Guidance, learn_codebook
from wmil.topics.sample import read_sample
from wmil.topics.topic import COMPLAINT, NEUTRAL, JudgedPassages

MATTERS = {
    "smell": ("smell odour stench", "musty mouldy damp smoky"),
    "parking": ("parking garage valet", "dear full overnight distant"),
    "lift": ("lift elevator", "stuck slow broken jerky"),
    "wifi": ("wifi internet", "weak patchy offline unencrypted"),
    "noise": ("noise traffic", "loud constant deafening relentless"),
}
VERDICTS = ["Never again", "A complete waste of money", "I would not recommend it", "Terrible"]


class Field:
    """Makes reviews, and learns and applies their topics."""

    matters = MATTERS

    @staticmethod
    def complaint(rng, matter):
        heads, others = (words.split() for words in MATTERS[matter])
        return f"The {rng.choice(heads)} was {' and '.join(rng.sample(others, rng.randint(1, 3)))}"

    def reviews(self, seed=0, count=900, matters=tuple(MATTERS), more=lambda rng: []):
        """Each has its complaints between two facts, and some end in a verdict."""
        rng, reviews = random.Random(seed), []
        for _ in range(count):
            own = [self.complaint(rng, matter) for matter in matters if rng.random() < 0.1]
            own = [(text, COMPLAINT) for text in own] + more(rng)
            closing = [(rng.choice(VERDICTS), COMPLAINT)] * (bool(own) and rng.random() < 0.5)
            reviews.append([("We flew to Lisbon", NEUTRAL), *own, ("It rained", NEUTRAL), *closing])
        return reviews

    @staticmethod
    def judged(reviews, mood=0.3):
        sides = np.array([side for review in reviews for _, side in review])
        text = as_text([[text for text, _ in review] for review in reviews])
        return JudgedPassages(text, 0.6 * sides, sides, np.full(len(sides), mood))

    @staticmethod
    def settings(given):
        return TypeAdapter(Topics).validate_python(given)

    def learn(self, reviews, settings=None, encoder=None, share=1.0, **guidance):
        sample = read_sample(self.judged(reviews), "en", encoder)
        texts = sample.passages.text.sentences.to_pylist()
        aspects = pa.array(["access" if "lift" in t or "elevator" in t else None for t in texts])
        guidance = Guidance(self.settings(settings or {}), **guidance)
        return learn_codebook(draft_codebook(sample), sample, aspects, share, guidance)

    def topics_of(self, found, text, side=COMPLAINT, mood=0.3, **settings):
        """Those that the text counts for."""
        finder = TopicFinder(found, self.settings(settings))
        (row,) = finder.find(self.judged([[(text, side)]], mood)).counted(finder.topics)
        return [finder.topics[at] for at in np.flatnonzero(row)]

    def id_of(self, found, text, **settings):
        (topic,) = self.topics_of(found, text, **settings)
        return topic.topic


@pytest.fixture(scope="session")
def field():
    return Field()


@pytest.fixture(scope="session")
def found(field):
    return field.learn(field.reviews())
