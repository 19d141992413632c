import re

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from wmil.core.ragged import utf8_bytes
from wmil.text.trie import Trie

PHRASES = st.lists(st.text("abé ", min_size=2, max_size=4), min_size=1, max_size=5, unique=True)


@given(PHRASES, st.lists(st.text("abABé ", max_size=12), max_size=4))
def test_it_finds_what_a_regex_finds_in_each_string(phrases, strings):
    data, bounds = utf8_bytes(pa.array(strings, pa.string()))
    longest_first = sorted(map(str.encode, phrases), key=len, reverse=True)
    pattern = re.compile(b"|".join(longest_first), re.IGNORECASE)
    expected = [
        (start + match.start(), phrases.index(match[0].lower().decode()))
        for start, string in zip(bounds, strings, strict=False)
        for match in pattern.finditer(string.encode())
    ]
    assert list(zip(*Trie.of(phrases).find(data, bounds), strict=True)) == expected
