import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wmil.features.words import WordFeaturiser
from wmil.settings import FeatureSettings
from wmil.text.bags import TextBags
from wmil.text.hashing import hash_rows
from wmil.text.markup import clean_text
from wmil.text.sentences import join_sentences, sentence_texts, split_sentences
from wmil.text.tokens import tokenise
from wmil.text.vocabulary import Vocabulary, commonest, count_terms, merge_counts

PIECES = [*"aB.!?\"'() \n\t\xa0\u2028é☝😀好。“”;,\0", "Dr. ", " but ", "...", "\n\n", "1"]
PIECES += [
    "1. ",
    "2. ",
    ":-)",
    "…",
    "～",
    "ab.cde",
    " the\n",
    "a long line that was wrapped by hand\n",
]
TEXTS = st.one_of(st.text(), st.lists(st.sampled_from(PIECES)).map("".join))


def split(text, clauses=False, language="en"):
    texts = pa.array([text])
    return sentence_texts(texts, split_sentences(texts, [language], clauses))[0].to_pylist()


def words(text):
    tokens = tokenise(pa.array([text]))
    return tokens.spell(np.arange(len(tokens.hashes))).to_pylist()


@pytest.mark.parametrize(
    "expected",
    [
        "Great fit.|Zipper broke.",
        "Pros: light|\nCons: loud",
        '"Warm room.| Rude desk."',
        "Nice ☝ works.| Ugly though.",
        "Dr. Lee charged $3.50.",
        'Bad.| "Go away!" he said.',
        "Sad :( Really.| Fine now :)",
        "房间很好。|服务很差。",
        "Lovely!\n!!!|\nAgain",
        "the lamp is bright.|the cable is short.|i left",
        "Bought at amazon.it and shop.example.com, see notes.txt e.g.here",
        "It is bright! 😍| The cable broke. 👎🏽 :-(| Support was slow. :D| Pity.",
        "Bright.|\n✅ Cheap",
        "อาหารอร่อยมากครับ| พนักงานบริการช้ามากๆ ราคาแพงเกินไป",
        "खाना बहुत अच्छा था ।| सेवा धीमी थी",
        "We waited an hour for the\nsoup",
        "quiet room with a soft bed and a view|\nthe lift was broken all the week",
        "good price|\nfast delivery|\nloud fan",
        "Cons:| 1. The cable| 2. The lamp.| I give it 4.| Pity.",
        "Why come here?!| I left.| Awful!!!| never again",
        "It was cold (so cold!), and late.",
        "Come early.| .50 cent oysters.",
    ],
)
def test_sentences(expected):
    assert split(expected.replace("|", "")) == [part.strip() for part in expected.split("|")]


def test_a_bar_ends_a_sentence_only_in_hindi():
    assert split("खाना अच्छा था | सेवा धीमी थी |") == ["खाना अच्छा था |", "सेवा धीमी थी |"]
    assert split("Oslo | Rome") == ["Oslo | Rome"]


def test_clauses():
    assert split("good food but slow service", clauses=True) == ["good food", "but slow service"]


def test_language_picks_the_abbreviations():
    text = "Das Zimmer bzw. Bad war klein."
    assert len(split(text, language="de")) == 1 < len(split(text, language="en"))


@given(st.lists(TEXTS, min_size=1, max_size=4), st.booleans())
def test_offsets_give_the_sentences_and_lose_nothing(texts, clauses):
    column = pa.array(texts, pa.string())
    spans = split_sentences(column, ["en"] * len(texts), clauses)
    cut = [
        [t[s["start_char"] : s["end_char"]] for s in own]
        for t, own in zip(texts, spans.to_pylist(), strict=True)
    ]
    assert sentence_texts(column, spans)[0].to_pylist() == [part for parts in cut for part in parts]
    for text, parts in zip(texts, cut, strict=True):
        assert all(parts)
        assert "".join("".join(parts).split()) == "".join(text.split())


@pytest.mark.parametrize("sentence", ["The lamp is bright.", "Très 😀 bon, 好 aussi."])
def test_a_long_review_with_paragraphs_shifts_no_cut(sentence):
    long = "\n\n".join([" ".join([sentence] * 5)] * 300)
    texts = pa.array([long, "It came on time. Had no issues. Fine."])
    found, _ = sentence_texts(texts, split_sentences(texts, ["en", "en"], False))
    assert found.to_pylist() == [sentence] * 1500 + ["It came on time.", "Had no issues.", "Fine."]


@given(st.lists(st.lists(TEXTS, max_size=3), min_size=1, max_size=3))
def test_given_sentences_keep_their_positions(lists):
    texts, spans = join_sentences(pa.array(lists, pa.list_(pa.string())))
    assert sentence_texts(texts, spans)[0].to_pylist() == [
        part for parts in lists for part in parts
    ]


@pytest.mark.parametrize(
    ("raw", "clean"),
    [
        ("One<br />two<BR>three", "One\ntwo\nthree"),
        ("Tom &amp; Jo&#39;s &amp;quot;pub&amp;quot;", 'Tom & Jo\'s "pub"'),
        ('<a href="x">link</a>&lt;br /&gt;on', "link\non"),
        ("I <3 it: a < b, x <b and c> d", "I <3 it: a < b, x <b and c> d"),
        ("fish&notes R&D; ", "fish&notes R&D;"),
        ("[h1]So[/h1][b]Good[/b][list][*]A[*][url=http://a.b]B[/url][/list]", "So\nGood\n\nA\nB"),
        ("[[VIDEOID:0a1b]] Like [[ASIN:B00X a fan]][img]http://a.b/c.png[/img]", "Like a fan"),
        ("[I]t was [sic] a [b] movie [1]", "[I]t was [sic] a [b] movie [1]"),
        ("a\r\nb\rc", "a\nb\nc"),
        (r"yes\no.\nfine\n\nbye", "yes\\no.\nfine\n\nbye"),
        ("a_x000D_\nb_x000D__x000A_c", "a\nb\nc"),
        (r"Plan B:\nFine\r\nit is in C:\new\name", "Plan B:\nFine\nit is in C:\\new\\name"),
    ],
)
def test_markup(raw, clean):
    assert clean_text(pa.array([raw])).to_pylist() == [clean]


def test_words_of_any_script():
    assert words("Отличный ÉTÉ, बहुत 😀 $5!!") == ["отличный", "été", "बहुत", "😀", "$", "5", "!"]
    assert words("服务很好") == list("服务很好")


def test_spelling_variants_are_one_token():
    hashes = tokenise(pa.array(["Don't café", "don’t cafe\u0301", "DONT ｃａｆé"])).hashes
    assert len(set(hashes[::2])) == len(set(hashes[1::2])) == 1


def test_counts_are_per_review_and_add_up_over_pieces():
    def count(lists):
        bags = TextBags.from_lists(pa.array(lists))
        return count_terms(bags.tokens, bags.offsets, 2)

    corpus = [["good bed", "good view"], ["bad bed"], ["good bed"]]
    whole = commonest(count(corpus), 2, 10)
    assert whole == commonest(merge_counts([count(corpus[:1]), count(corpus[1:])]), 2, 10)
    found = {row["word"]: row["reviews"] for row in whole.to_pylist()}
    assert found == {"bed": 3, "good": 2, None: 2}  # None is the pair "good bed"
    assert commonest(whole, 2, 1)["word"].to_pylist() == ["bed"]


@pytest.mark.parametrize(
    ("weighting", "ratio"), [("binary", 1), ("count", 3), ("tfidf", 1 + np.log(3))]
)
def test_weighting_of_a_repeated_word(weighting, ratio):
    bags = TextBags.from_lists(pa.array([["no no no way"]]))
    vocabulary = Vocabulary(count_terms(bags.tokens, bags.offsets, 1))
    settings = FeatureSettings(ngrams=1, weighting=weighting)
    repeated, single = WordFeaturiser(settings, vocabulary, 1).transform(bags).values
    assert repeated / single == pytest.approx(ratio)


def test_row_hashes_tell_columns_apart():
    assert len(set(hash_rows(pa.array(["ab", "a", None]), pa.array(["", "b", "ab"])))) == 3


def test_tokenised_text_has_the_tokens_of_plain_text():
    def hashes(text):
        return tokenise(pa.array([text])).hashes.tolist()

    assert hashes("We 're sure it 's bad , ca n't go .") == hashes("We're sure it's bad, can't go.")
    assert hashes("the 'special' one is n'tx") == hashes("the special one is ntx")


def test_common_words_are_not_taken_for_abbreviations():
    expected = ["Not for me.", "I got ill.", "Dr. Lee had No. 5, rice etc. and tea."]
    texts = pa.array([" ".join(expected)])
    assert sentence_texts(texts, split_sentences(texts, ["en"], False))[0].to_pylist() == expected


SPLITS = (Path(__file__).parents[2] / "fixtures/exports/splits.jsonl").read_text("utf-8")


@pytest.mark.parametrize(
    "case", list(map(json.loads, SPLITS.splitlines())), ids=lambda c: c["name"]
)
def test_sentences_in_the_styles_of_real_reviews(case):
    (text,) = clean_text(pa.array([case["text"]])).to_pylist()
    assert split(text, language=case["language"]) == case["expected"]
