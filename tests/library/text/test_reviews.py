"""The path from raw review text to scored rows, as `Model.analyze` takes it."""

import dataclasses

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import sentencex
from hypothesis import example, given, settings
from hypothesis import strategies as st

import wmil
from tests.helpers import FIXTURE, assert_same_rows
from wmil.text.languages import language_code
from wmil.text.reviews import clean_reviews, is_blank, prepare_reviews

PIECES = [
    *["The staff was rude", "the coffee was delicious", "It came on time", "me", "do", "n't"],
    *[". ", ".", "! ", "?", "; ", ", and ", " but ", "even ", "though ", " - ", "，", "。"],
    *"\"'()“” \n\t\r\0\u0301é😀好A",
    *[
        "\n\n",
        "<br",
        " />",
        "<b>",
        "&amp",
        ";",
        "Dr. ",
        "1. ",
        "2. ",
        ":)",
        "…",
        "ab.cde",
        "[b]",
        "[/b]",
    ],
]
LONG = "\n\n".join(["Très bon 😀. The staff was rude, but quick."] * 300)


def has_text(review):
    return not is_blank(clean_reviews(pa.array([review]))[0])[0]


STRINGS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=25).map("".join)
REVIEWS = st.one_of(STRINGS, STRINGS, st.lists(STRINGS, min_size=1, max_size=3)).filter(has_text)


@settings(max_examples=80)
@given(st.lists(REVIEWS | st.just(LONG), min_size=2, max_size=6), st.booleans())
def test_a_review_is_cleaned_and_split_alike_alone_and_among_others(reviews, clauses):
    alone = [prepare_reviews([review], "en", clauses) for review in reviews]
    assert prepare_reviews(reviews, "en", clauses) == pa.concat_tables(alone)


@pytest.mark.parametrize("folder", ["warehouse/model", "networks/gru", "networks/hsan"])
def test_a_review_gives_the_same_rows_alone_and_among_others(folder):
    model = wmil.load(FIXTURE / folder)

    @settings(max_examples=12)
    @given(st.lists(REVIEWS, min_size=2, max_size=5))
    @example([LONG, "It came on time. The staff was rude.", ["the coffee was delicious"]])
    def check(reviews):
        together = model.analyze(reviews)
        for position, review in enumerate(reviews):
            alone = model.analyze([review])
            for field in dataclasses.fields(alone):
                own = getattr(together, field.name).filter(pc.field("review_id") == str(position))
                tables = own, getattr(alone, field.name)
                assert_same_rows(*map(with_maps_as_columns, tables), keys=[])

    check()


def with_maps_as_columns(table):
    maps = [field.name for field in table.schema if pa.types.is_map(field.type)]
    cells = {
        f"{name}.{key}": pc.map_lookup(table[name], key, "first")
        for name in maps
        for key in sorted({key for entries in table[name].to_pylist() for key, _ in entries})
    }
    plain = table.drop_columns(["review_id", *maps])
    return pa.table(dict(zip(plain.column_names, plain.columns, strict=True)) | cells)


def test_the_splitter_sees_a_long_review_in_short_windows(monkeypatch):
    lengths, split = [], sentencex.segment
    monkeypatch.setattr(sentencex, "segment", lambda *a: lengths.append(len(a[1])) or split(*a))
    sentences = [
        f"Dr. Lee paid ${number}.50 for {'tea ' * (number % 9)}." for number in range(3000)
    ]
    (review,) = prepare_reviews([" ".join(sentences)], "en", False).to_pylist()
    found = [review["text"][span["start_char"] : span["end_char"]] for span in review["spans"]]
    assert found == sentences
    assert max(lengths) <= 10_000
    assert sum(lengths) < 1.3 * len(review["text"])


@pytest.mark.parametrize(
    "column",
    [
        pd.Series,
        np.array,
        pa.array,
        lambda texts: pd.Series(texts, index=[7, 3], dtype="string[pyarrow]"),
        lambda texts: pa.chunked_array([texts[:1], texts[1:]], pa.large_string()),
        lambda texts: pa.array(texts).dictionary_encode(),
        lambda texts: pa.array([[text] for text in texts]),
        lambda texts: pa.array([[text] for text in texts]).to_pandas(),
    ],
)
def test_a_column_of_any_library_is_a_list_of_reviews(model, column):
    texts = ["The staff was rude.", "The coffee was delicious."]
    assert model.analyze(column(texts)).sentences == model.analyze(texts).sentences


@pytest.mark.parametrize("table", [pd.DataFrame, pa.table, pa.record_batch, dict])
def test_a_whole_table_is_refused(model, table):
    with pytest.raises(TypeError, match=r'one column .* analyze\(table\["text"\]\)'):
        model.analyze(table({"text": ["The staff was rude."]}))


@pytest.mark.parametrize(
    ("reviews", "message"),
    [
        (["Good.", ["Fine."], float("nan")], "Review 2 has no text"),
        (pd.Series(["Good.", None], dtype="string"), "Review 1 has no text"),
        (pa.array(["Good.", None]), "Review 1 has no text"),
        (["Good.", {"text": "Bad."}], "Review 1 is of the type dict"),
        (["Good.", 4.5], "Review 1 is of the type float"),
        ([["Good."], "Fine.", "Half \ud83d"], "Review 2 is not valid Unicode"),
    ],
    ids=range(6),
)
def test_an_unusable_review_is_named_by_its_position(model, reviews, message):
    with pytest.raises((TypeError, wmil.WmilError), match=message):
        model.analyze(reviews)


@pytest.mark.parametrize("language", ["de", "DE", "de-DE", "de_AT.UTF-8", "deu", "ger", " german"])
def test_any_spelling_of_a_language_picks_its_rules(model, language):
    text = "Das Zimmer bzw. Bad war klein."
    assert model.analyze([text], language).sentences["text"].to_pylist() == [text]


def test_names_of_languages():
    names = ["zh-Hant-TW", "schinese", "Brazilian Portuguese", "English (UK)", "no", "iw", "x1"]
    assert list(map(language_code, names)) == ["zh", "zh", "pt", "en", "no", "he", None]


def test_an_unknown_language_is_named(model):
    with pytest.warns(UserWarning, match="No language is called 'germn'"):
        model.analyze(["Gut."], "germn")
