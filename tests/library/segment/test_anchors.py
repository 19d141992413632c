"""An aspect keeps to its subject. All the reviews are synthetic."""

import numpy as np

from tests.helpers import as_text
from wmil.evaluation.fitting import vocabulary_of
from wmil.kinds import ENGLISH_ENCODER
from wmil.segment.anchors import has_drifted, related_words
from wmil.segment.detector import word_vectors
from wmil.segment.words import WordReader
from wmil.settings import Aspect, ModelSpec
from wmil_jobs.sources.pretrained import fetch_encoder

SPEC = ModelSpec(
    aspects={"rooms": {"rating": "a", "keywords": ["room"]}, "business": {"keywords": ["wifi"]}}
)
ROOMS = ["The room was large and airy.", *["The suite was large and airy."] * 2]
ONLINE, LEFTOVER = ["Weak wifi signal.", "Weak internet signal."], "We flew home on Sunday."
TEXT = as_text([[*ROOMS, LEFTOVER]] * 480 + [ONLINE] * 20)
WORDS = vocabulary_of(SPEC, TEXT, 1)


def test_an_aspect_that_was_given_the_leftovers_has_drifted():
    reader = WordReader.build(WORDS, len(TEXT), SPEC.aspects)
    aspects = np.array([0, 0, 0, 1] * 480 + [1, 1] * 20)
    drifted = has_drifted(reader.read(TEXT), aspects, word_vectors(reader, TEXT))
    assert drifted.tolist() == [False, True]


def test_an_aspect_is_anchored_on_its_description_or_on_the_meaning_of_its_keywords():
    described = Aspect(description="The internet, and its signal")
    assert set(related_words("x", described, WORDS, len(TEXT), None)) == {"internet", "signal"}
    encoder = fetch_encoder(ENGLISH_ENCODER)
    related = related_words("x", Aspect(keywords=["bedroom"]), WORDS, len(TEXT), encoder)
    assert "room" in related and "flew" not in related
