import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wmil.core.ragged import offsets_of, owners
from wmil.text.bags import TextBags
from wmil.text.passages import cut_passages
from wmil.text.tokens import tokenise


@pytest.mark.parametrize(
    "expected",
    [
        "The staff were lovely|but the room was filthy.",
        "The bed was soft,|the shower was cold;|nobody cared at all.",
        "Nice,|but far too small.",
        "It may sound odd,|but, we liked the noise.",
        "The food and the wine were good.",
        "We had nothing but trouble.",
        "Nothing but trouble from the start.",
        "The shows are dull;|however, they draw a crowd.",
        "THE BED WAS SOFT|BUT THE ROOM WAS COLD.",
        "Номер хороший,|НО ОЧЕНЬ ШУМНО.",
        "The butter was fresh every morning.",
        "But it was fine.",
        "Das Zimmer war schön,|aber das Personal war unhöflich.",
        "房间很干净|但是服务很差。",
        "",
    ],
)
def test_a_sentence_is_cut_between_its_clauses(expected):
    sentence = expected.replace("|", "，" if "房" in expected else " ")
    assert cut_passages(pa.array([sentence])).texts.to_pylist() == expected.split("|")


PIECES = [" but ", ", the ", "; ", " - ", "rooms are large", "é🙂", " ", "\x1f", "n't", "，但", "!"]
SENTENCES = st.lists(st.lists(st.sampled_from(PIECES), max_size=9).map("".join), max_size=5)


@given(SENTENCES)
def test_passages_lie_where_they_say_and_do_not_depend_on_other_sentences(sentences):
    found = cut_passages(pa.array(sentences, pa.string()))
    texts = found.texts.to_pylist()
    for text, start, sentence in zip(texts, found.starts, owners(found.offsets), strict=True):
        assert sentences[sentence][start : start + len(text)] == text
    assert texts == [t for s in sentences for t in cut_passages(pa.array([s])).texts.to_pylist()]


@given(SENTENCES)
def test_a_sentence_has_the_same_tokens_whether_or_not_it_was_cut(sentences):
    text = TextBags(pa.array(sentences, pa.string()), offsets_of([len(sentences)]))
    assert len(text.by_passage.sentences) >= len(sentences)
    expected = tokenise(text.sentences)
    assert text.tokens.hashes.tolist() == expected.hashes.tolist()
    assert text.tokens.offsets.tolist() == expected.offsets.tolist()
