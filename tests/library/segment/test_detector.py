import numpy as np

from tests.helpers import as_text
from wmil.evaluation.fitting import vocabulary_of
from wmil.segment.detector import Detector, word_vectors
from wmil.segment.passage_aspects import Support
from wmil.segment.words import WordReader
from wmil.settings import ModelSpec

ASPECTS = {
    "overall": {"rating": "stars"},
    "rooms": {"keywords": ["room"]},
    "bed_bugs": {"keywords": ["bedbugs"]},
}
SENTENCES = [
    "We had a holiday.",
    "The room was large.",
    "The suite was large.",
    "The bed was soft.",
]


def test_a_broad_aspect_reaches_past_its_keywords_and_a_narrow_one_does_not_swell():
    """The CRF has given every sentence about beds to the narrow aspect."""
    spec = ModelSpec(aspects=ASPECTS)
    text = as_text([SENTENCES] * 600 + [["The bed had bedbugs."]] * 2)
    reader = WordReader.build(vocabulary_of(spec, text, 1), len(text), spec.aspects)
    taught = np.array([0, 1, 1, 2] * 600 + [2, 2])
    vectors = word_vectors(reader, text)
    detector = Detector.fit(vectors, reader, text, taught, [False, True, True])

    found = reader.read(as_text([["The suite was large.", "The bed was soft.", "Bedbugs!"]]))
    support = Support.of(
        detector.log_odds(found.words), detector.floors, found.keywords, np.arange(4)
    )
    marginals = support.corrected(np.eye(4)[[1, 2, 2]], np.ones(3), np.array([True, False, False]))
    assert marginals.argmax(axis=1)[[0, 2]].tolist() == [1, 2]
    assert marginals[1, 2] == 0
    assert np.allclose(marginals.sum(axis=1), 1)


def test_a_plain_fact_has_no_aspect_unless_its_words_speak_for_one():
    probabilities = np.array([[0.6, 0.1], [0.6, 0.1], [0.1, 0.9]])
    support = Support(probabilities, np.zeros((3, 2), bool), np.arange(4))
    crf, polarity = np.eye(3)[[0, 0, 1]], np.array([0.0, 0.8, 0.0])
    assert support.corrected(crf, polarity, np.array([True, False])).argmax(1).tolist() == [2, 0, 1]
