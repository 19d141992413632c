import numpy as np
import pyarrow as pa

from wmil.tables import schemas
from wmil.tables.items import merge_quotes
from wmil.tables.quotes import pick_quotes, quote_strength

RUDE, RUDE_AGAIN = "The staff was rude to us.", "the staff was RUDE to me!"
COLD, LOUD = "Breakfast arrived cold.", "Trucks kept everyone awake."


def test_each_group_gets_its_strongest_quotes_without_near_repeats():
    text = pa.array([RUDE_AGAIN, RUDE, COLD, LOUD, RUDE])
    strength = np.array([0.8, 0.9, 0.1, 0.5, 0.2])
    assert pick_quotes(text, strength, 2).tolist() == [1, 3]
    assert pick_quotes(text, strength, 5, np.array([7, 7, 7, 7, 2])).tolist() == [4, 1, 3, 2]


def test_a_review_is_quoted_once():
    text, reviews = pa.array([RUDE, COLD, LOUD]), pa.array(["a", "a", "b"])
    assert pick_quotes(text, np.ones(3), 3, review_ids=reviews).tolist() == [0, 2]


def test_no_candidates_give_no_quotes():
    text = pa.chunked_array([], pa.string())
    assert not len(pick_quotes(text, quote_strength(text, np.zeros(0)), 3, review_ids=text))


def test_fragments_and_paragraphs_are_weaker_quotes():
    text = pa.array(["Bad.", "x" * 100, "x" * 1000])
    fragment, sentence, paragraph = quote_strength(text, np.full(3, -0.8), 0.5)
    assert max(fragment, paragraph) < sentence == 0.4


def test_quotes_of_several_batches_lose_their_near_repeats():
    quotes = [
        {"review_id": str(number), "position": 0, "text": text, "polarity": -0.5}
        for number, text in enumerate([RUDE, RUDE_AGAIN, COLD])
    ]
    merged = merge_quotes(pa.array([[], quotes, []], pa.list_(schemas.QUOTE)))
    assert merged.to_pylist() == [[], [quotes[0], quotes[2]], []]
