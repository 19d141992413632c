import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wmil.text.contacts import MASK, masked

CONTACTS = [
    "jo.ann+trips@mail.example.co.uk",
    "zoë@exämple.de",
    "sam(at)example.com",
    "sam @ example.com",
    "@jo_ann.k",
    "https://www.example.com/people/jo-ann",
    "(312) 555-0142",
    "312.555.0142",
    "1-800-555-0142",
    "555-0142",
    "3125550142",
    "+44 20 7946 0958",
    "+1 (312) 555 0142",
    "06 12 34 56 78",
    "030/1234567",
    "٠٥٠١٢٣٤٥٦٧",
]
OTHER_TEXTS = [
    "We paid $1,250.00 for 2 rooms, 1204 and 1206.",
    "We stayed on 2023-05-14 and 12/05/2023, and from 05/12/2007 - 05/19/2007.",
    "Closed 2019-2021, open since March 14 2022.",
    "It costs 150.00 - 200.00, or 1500-2000 a week, or 1 000 000 rupiah.",
    "They have 1000000 screens, and get -99999999 stars.",
    "We met @ 7.30 and ate @ the bar.",
]


def mask(text):
    return masked(pa.array([text]))[0].as_py()


@pytest.mark.parametrize("contact", CONTACTS)
def test_a_contact_is_hidden_and_the_rest_stays(contact):
    assert mask(f"Reach me on {contact}. Thanks!") == f"Reach me on {MASK * len(contact)}. Thanks!"


@pytest.mark.parametrize("text", OTHER_TEXTS)
def test_dates_and_prices_stay(text):
    assert mask(text) == text


@given(st.lists(st.text("a1 .@-()+😀", max_size=40), max_size=5))
def test_every_character_keeps_its_place(texts):
    for text, result in zip(texts, masked(pa.array(texts, pa.string())).to_pylist(), strict=True):
        assert all(new in (old, MASK) for old, new in zip(text, result, strict=True))
