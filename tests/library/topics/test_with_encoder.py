"""The pretrained encoder in int8, and the topics that it finds."""

import numpy as np
import pyarrow as pa
import pytest

from wmil.core.arrays import pack, unpack
from wmil.features.encoder import SentenceEncoder
from wmil.kinds import ENGLISH_ENCODER
from wmil.topics.codebook import Codebook
from wmil_jobs.sources.pretrained import fetch_encoder

TEXTS = pa.array(
    ["The lift was stuck.", "The soup was cold.", "No towels", "A very long wait.", "好"]
)
DESCRIBED = {
    "online": {"name": "Bad web connection", "description": "The wireless internet does not work."},
    "pests": {"name": "Pests", "description": "Cockroaches, bed bugs or mice."},
}


@pytest.fixture(scope="module")
def encoder():
    return fetch_encoder(ENGLISH_ENCODER).remembering()


def test_the_int8_network_agrees_with_pytorch():
    pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    from wmil_jobs.sources.hub import local_folder

    folder = local_folder(ENGLISH_ENCODER)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    network = transformers.AutoModel.from_pretrained(folder)
    for text, vector in zip(
        TEXTS.to_pylist(), fetch_encoder(ENGLISH_ENCODER).encode(TEXTS), strict=True
    ):
        exact = network(**tokenizer(text, return_tensors="pt"))[0][0].mean(0).detach().numpy()
        assert vector @ exact / np.linalg.norm(exact) > 0.98


def test_a_vector_depends_on_its_own_text_alone():
    encoder = fetch_encoder(ENGLISH_ENCODER)
    alone = np.vstack([encoder.encode(TEXTS[at : at + 1]) for at in range(len(TEXTS))])
    np.testing.assert_allclose(encoder.encode(TEXTS), alone, atol=1e-6)


def test_a_description_finds_other_words_and_a_matter_that_the_reviews_lack(field, encoder):
    learned = field.learn(field.reviews(), DESCRIBED, encoder)
    stored = SentenceEncoder.from_arrays(unpack(pack(encoder.to_arrays())))
    learned = Codebook.from_arrays(unpack(pack(learned.to_arrays())), stored)
    assert field.id_of(learned, "The wifi was patchy") == "online"
    assert field.id_of(learned, "A cockroach ran across the bed") == "pests"
    assert field.id_of(learned, "The smell was musty") not in DESCRIBED
    assert not field.topics_of(learned, "Never again")


def test_the_encoder_reads_all_of_a_small_corpus_some_of_a_larger_and_none_of_a_vast(
    field, encoder
):
    small, larger, vast = (field.learn(field.reviews(), {}, encoder, s) for s in (1, 1e-2, 1e-5))
    assert small.doubt == np.inf > larger.doubt > vast.doubt == 0
    assert len({field.id_of(own, "The lift was broken") for own in (small, larger, vast)}) == 1
