import pyarrow as pa
import pytest

from wmil.text.names import find_names
from wmil.text.tokens import tokenise


@pytest.mark.parametrize(
    ("language", "text", "names"),
    [
        ("en", "marisol was rude. we liked marisol's boss", {"marisol", "marisol's"}),
        ("en", "mike lost the bill and the cord. the price was fair", {"mike"}),
        ("en", "ask for mr zarbovic or karen quellbrook", {"zarbovic", "karen", "quellbrook"}),
        ("en", "we were all very well looked after by Xanthippe that day", {"xanthippe"}),
        ("en", "the wifi and the bluetooth are slow", set()),
        ("en", "the waiter zorvane was rude", {"zorvane"}),
        ("pl", "cena dobra ale agnieszka krzyczy", {"agnieszka"}),
        ("de", "Das Zimmer war gut aber Klaus war unfreundlich", {"klaus"}),
        ("zh", "房间很干净", set()),
        ("en", "", set()),
    ],
)
def test_names_are_told_from_words(language, text, names):
    sentences = pa.array(text.split(". "))
    found = find_names(sentences, tokenise(sentences), language)
    assert found & set(text.lower().replace(".", "").split()) == names
