"""Files to accepted reviews and rejects, without Spark."""

import datetime as dt
import gzip
import json
import tarfile
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.corpora import DATA
from tests.jobs.sources.samples import (
    EXPECTED,
    FORMS,
    HEADER,
    OBJECTS,
    as_csv,
    as_parquet,
    as_workbook,
    as_zip,
    ingest,
    triples,
)
from wmil.errors import DataError, SettingsError
from wmil_jobs.sources.readers import nesting


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_reviews(load, name):
    reviews, rejects = load(FORMS[name], name)
    assert (triples(reviews), rejects) == (EXPECTED, [])


@pytest.mark.parametrize("write", [json.dumps, as_parquet])
def test_nested_fields_and_lists_of_sentences(load, write):
    rows = [{"id": 1, "title": "Hi", "review": {"parts": ["a. B", "c"], "score": {"all": 4}}}]
    (review,), _ = load(
        write(rows), "nested", text=["title", "review.parts"], rating="review.score.all"
    )
    assert (review["text"], len(review["spans"]), review["rating_a"]) == ("Hi a. B c", 3, 4)


@pytest.mark.parametrize("delimiter", ["\t", ",", ";"])
def test_stray_quotes_in_an_unquoted_file_merge_no_rows(load, delimiter):
    rows = [
        ("1", '"Great', 5),
        ("2", "Bad", 1),
        ("3", 'Only 12"', 3),
        ("4", '"Best" ever', 4),
        ("5", '"Open', 2),
    ]
    text = "\n".join(delimiter.join(map(str, row)) for row in [HEADER, *rows])
    assert triples(load(text)[0]) == rows


def test_backslashed_quotes_as_spark_writes_them(load):
    cells = {
        r'"The \"quiet\" mode"': 'The "quiet" mode',
        r'"It is \"smart\", they say"': 'It is "smart", they say',
        '"Day one: \\"fine\\"\nDay two"': 'Day one: "fine"\nDay two',
        r'"A 12\""': 'A 12"',
        r'"Yes\\no, \o/"': r"Yes\no, \o/",
        r"See \\server\share": r"See \\server\share",
    }
    file = "id,stars,text\n" + "".join(f"{at},4,{cell}\n" for at, cell in enumerate(cells))
    assert [row["text"] for row in load(file)[0]] == list(cells.values())


def test_a_second_header_row_names_the_unnamed_columns(load):
    rows = [("", "Staff", "Food", "Open-Ended Response"), (1, 4, 2, "Cold soup")]
    reviews, rejects = load(as_csv(rows, ("id", "Rate us", "", "text")), rating="Food")
    assert (triples(reviews), rejects) == ([("1", "Cold soup", 2)], [])


@pytest.mark.parametrize(("first", "count"), [(("Id", "Stars", "Start"), 0), (("?", "?", "?"), 1)])
def test_a_row_of_questions_is_told_from_a_faulty_record(load, first, count):
    rows = [(*first, "Why"), *((at, 4, "2024-03-25", "Hi") for at in range(5))]
    reviews, rejects = load(as_csv(rows, ("id", "stars", "day", "text")))
    assert (len(reviews), len(rejects)) == (5, count)


def test_a_nested_review_has_the_fields_and_keys_around_it(load, monkeypatch):
    lamp = {"reviews": OBJECTS[:2], "about": {"name": "Lamp"}}
    file = json.dumps({"B01": lamp, "B02": {"about": {"name": "Fan"}, "reviews": OBJECTS[2:3]}})
    given = {"name": "a.json", "item": "_key", "item_name": "parent.about.name"}
    found = [(row["item_id"], row["keep_0"]) for row in load(file, **given)[0]]
    assert found == [("B01", "Lamp"), ("B01", "Lamp"), ("B02", "Fan")]
    monkeypatch.setattr(nesting, "MAX_RECORD_CHARS", 10)
    with pytest.raises(DataError, match="'about' comes after"):
        load(file, **given)


def test_replies_under_a_review_are_no_reviews(load):
    replies = [{"text": f"Thank you for your long and kind review, number {n}"} for n in range(9)]
    file = json.dumps([row | {"replies": replies} for row in OBJECTS])
    assert triples(load(file, "a.json")[0]) == EXPECTED


def test_a_fault_in_one_wrapped_review_does_not_hide_the_others(load):
    file = json.dumps({"all": [{"id": 9, "text": "Half \ud83d"}, *OBJECTS]})
    reviews, rejects = load(file, "a.json")
    assert (triples(reviews), len(rejects)) == (EXPECTED, 1)
    with pytest.raises(DataError, match=r"not valid near .*Fine"):
        load(file.replace("null", "nul"), "a.json")


def test_an_empty_wrapper_has_no_reviews(load):
    assert load('{"status": "ok", "reviews": []}', "a.json") == ([], [])


def test_a_python_literal_is_never_run(load, tmp_path):
    code = f"{{'id': 9, 'text': open({str(tmp_path / 'ran')!r}, 'w'), 'stars': 1}}"
    reviews, rejects = load(f"{OBJECTS[0]!r}\n{code}", "literals.json")
    assert (len(reviews), rejects[0]["record"]) == (1, code)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("cell", "rating"),
    [
        ("4", 4),
        (" 4.0 ", 4),
        ("4,5", 4.5),
        ("4/5", 4),
        ("4.0 out of 5 stars", 4),
        ("★★★☆☆", 3),
        ("４．５／５", 4.5),
        ("4,0 von 5 Sternen", 4),
        ("5 estrellas", 5),
        ("5星", 5),
        ("2 - Schlecht", 2),
        ("1 - Very poor", 1),
        ("5 = très bien", 5),
        ("3 (neither good nor bad)", 3),
        ("5つ星のうち4.0", 4),
        ("1.000", 1),
        ("", None),
        ("N/A", None),
        ("NaN", None),
        ("-1.0", None),
    ],
)
def test_ratings_as_people_write_them(load, cell, rating):
    assert triples(load(as_csv([(1, "Hi", cell)]), not_rated=[-1])[0]) == [("1", "Hi", rating)]


@pytest.mark.parametrize("cell", ["3 days", "2-night", "4th", "5k", "1,000", "4/1,000", "4" * 999])
def test_another_kind_of_number_is_no_rating(load, cell):
    assert [row["reason"] for row in load(as_csv([(1, "Hi", cell)]))[1]] == ["unreadable rating"]


def test_a_setting_maps_words_to_ratings_and_labels(load):
    cells = ["FIVE", " very Poor", "3", "None", "9.0", "SIX"]
    words = {"five": 5, "Very poor": 1, "none": 2, "9": 4}
    reviews, rejects = load(as_csv([(n, "Hi", c) for n, c in enumerate(cells)]), rating_words=words)
    assert [row["rating_a"] for row in reviews] == [5, 1, 3, 2, 4]
    assert [row["reason"] for row in rejects] == ["unreadable rating"]
    file = as_csv([(1, "Hi", "Ja"), (2, "Hi", "👎"), (3, "Hi", -1)])
    reviews, _ = load(file, label="stars", rating_words={"ja": 1, "-1": 0})
    assert [row["rating_a"] for row in reviews] == [1, 0, 0]


def test_yes_and_no_are_ratings_from_0_to_1(load):
    reviews, _ = load(as_csv([(1, "Hi", "True"), (2, "Hi", "no"), (3, "Hi", 0.5)]), scale=(0, 1))
    assert [row["rating_a"] for row in reviews] == [1, 0, 0.5]


def test_filler_is_removed_from_each_text_column(load):
    rows = [
        {"id": 1, "text": "✅ Verified | Late.", "cons": " No Negative "},
        {"id": 2, "text": ["✅ Verified | Fine."], "cons": "No Negative points"},
        {"id": 3, "text": None, "cons": "No Negative"},
    ]
    file = json.dumps([row | {"stars": 3} for row in rows])
    remove = [r"^✅ Verified \|", "^No Negative$"]
    reviews, rejects = load(file, "a.json", text=["text", "cons"], remove=remove)
    assert [row["text"] for row in reviews] == ["Late.", "Fine. No Negative points"]
    assert [row["reason"] for row in rejects] == ["no text"]


@pytest.mark.parametrize("pattern", ["(Original", "Verified |"])
def test_a_faulty_pattern_is_refused_with_the_settings(load, pattern):
    with pytest.raises(SettingsError, match=r"input\.remove: .*\\"):
        load(as_csv(), remove=pattern)


def test_rejects_have_reasons_and_the_first_of_an_id_stays(load):
    rows = [
        (1, "First", 5),
        (1, "First", 5),
        (1, "Second", 1),
        (2, " ", 3),
        (3, "Hi", 6),
        (4, "Hi", "4/10"),
        (5, "Hi", "good"),
        ("", "Hi", 1),
        (6, "Hi"),
        (7, "x" * 500_001, 1),
    ]
    reviews, rejects = load(as_csv(rows))
    assert triples(reviews) == [("1", "First", 5)]
    assert Counter(row["reason"] for row in rejects) == {
        "exact repeat": 1,
        "repeated id": 1,
        "no text": 1,
        "rating outside the scale": 2,
        "unreadable rating": 1,
        "no id": 1,
        "broken row": 1,
        "text too long": 1,
    }
    assert {"6,Hi", '{"text": "Hi", "id": "3", "stars": "6"}'} < {row["record"] for row in rejects}


def test_without_ids_equal_reviews_both_stay_and_ids_are_stable(load):
    rows = [(1, "Great!", 5)] * 4 + [(1, "Other", 2)]
    ids = [
        [row["review_id"] for row in load(as_csv(order), id=None)[0]]
        for order in (rows, rows[::-1])
    ]
    assert ids[0] == ids[1]
    assert len(set(ids[0])) == 5


def dates(load, cells, **given):
    rows = [(at, "Hi", 5, cell) for at, cell in enumerate(cells)]
    return [row["date"] for row in load(as_csv(rows, (*HEADER, "day")), date="day", **given)[0]]


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-25",
        "2024-03-25T23:30:00-08:00",
        "20240325",
        "3/25/24 0:36",
        "25.03.2024",
        "03 25, 2024",
        "March 25, 2024",
        "25 Mar 2024",
        "1711368000",
        "1711368000000",
        "45376",
        "25 de mar. de 2024",
        "25 марта 2024 г.",
        "Reviewed in the United States on March 25, 2024",
        "Rezension aus Deutschland vom 25. März 2024",
        "2024年3月25日に日本でレビュー済み",
        "2024년 3월 25일",
        "Avis du 25/03/2024, suite à un achat du 01/02/2024",
        "２０２４／０３／２５",
    ],
)
def test_dates_in_the_usual_spellings(load, cell):
    assert dates(load, [cell]) == [dt.date(2024, 3, 25)]


def test_an_ambiguous_date_follows_the_file_or_the_setting_or_asks(load):
    assert dates(load, ["03/04/2024"] * 5000 + ["25/04/2024"])[0] == dt.date(2024, 4, 3)
    assert dates(load, ["03/04/2024 9:00"], date_format="%m/%d/%Y") == [dt.date(2024, 3, 4)]
    with pytest.raises(DataError, match=r"03/04/2024.*input.date_format"):
        dates(load, ["03/04/2024"])
    assert dates(load, ["soon", "March", "a month ago", "31 de fev. de 2024", "Room 2024"]) == []


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_another_encoding_needs_the_setting(load, encoding):
    with pytest.raises(DataError, match=r"reviews.csv.*input.encoding"):
        load(as_csv().encode(encoding))
    assert triples(load(as_csv().encode(encoding), encoding=encoding)[0]) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.csv",
            as_csv(header=("id", "text", "star")),
            r"no column 'stars' \(aspects.a\); did you mean 'star'",
        ),
        ("a.json", '{"id": 1, "body": "Hi", "stars": 1}', "no column 'text'.*id, body, stars"),
        ("a.csv", as_csv(header=("id", "text", "text")), "2 columns called 'text'"),
        ("a.json", json.dumps(OBJECTS)[:-9], "breaks off"),
        ("a.json", json.dumps(OBJECTS)[:-1], "breaks off"),
        ("a.csv.gz", gzip.compress(as_csv().encode())[:-20], "damaged"),
        ("a.parquet", as_parquet(OBJECTS)[:-20], "damaged"),
        ("a.xlsx", as_workbook()[:-99], "damaged"),
        ("a.zip", FORMS["archive.zip"][:-30], "damaged"),
        ("a.xz", FORMS["packed.csv.xz"][:-30], "damaged"),
        ("a.zip", as_zip({"a.pdf": "%PDF-1"}), "no CSV, JSON or text file"),
        ("a.zip", as_zip({"a.xlsx": as_workbook()}), "unpack it first"),
        ("a.tar.gz", gzip.compress(tarfile.TarInfo("a.csv").tobuf()), "tar archive"),
        ("a.csv", "<!DOCTYPE html><title>Sign in</title>", "web page"),
        ("a.json", FORMS["wrapped.json"][:-3], "breaks off"),
        ("a.json", FORMS["columns.json"][:-3], "breaks off"),
        ("a.tsv", "Good lamp\t5\nNo stars\t\n" + "Bad lamp\t1\nFine\t3\n" * 4, "header is missing"),
        ("a.csv", "".join(f"good,Lamp {c}\n" for c in "abcde"), "header is missing"),
    ],
    ids=range(18),
)
def test_an_unreadable_file_names_the_cause(load, name, content, message):
    with pytest.raises(DataError, match=message):
        load(content, name)


def test_half_an_emoji_rejects_one_record(load):
    reviews, rejects = load(
        '{"id": 1, "text": "a\\ud83d", "stars": 1}\n{"id": 2, "text": "b", "stars": 1}', "a.json"
    )
    assert (triples(reviews), len(rejects)) == ([("2", "b", 1)], 1)


CELLS = st.sampled_from(["It came. It broke.", "4", "", None, "\ud83d", ["a. B", "c"], [], ["5"]])


@settings(max_examples=40)
@given(st.lists(st.tuples(CELLS, CELLS, CELLS, CELLS), min_size=2, max_size=4))
def test_a_record_is_read_alike_alone_and_among_others(cells):
    def outcome(records):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "a.jsonl")
            file.write_text("\n".join(map(json.dumps, records)))
            reviews, rejects = ingest(file, text=["title", "body"], keep=["tag"])
        return [*map(str, reviews), *(str((row["reason"], row["record"])) for row in rejects)]

    records = [
        {"id": at, "title": title, "body": body, "stars": 4, "tag": tag, "unused": unused}
        for at, (title, body, tag, unused) in enumerate(cells)
    ]
    assert sorted(outcome(records)) == sorted(row for one in records for row in outcome([one]))


def test_languages_by_code_or_name(load):
    names = ["de", "de-DE", "DE", "german", "", "Klingonese"]
    rows = [(at, "Wir kamen am 3. Mai an.", 5, name) for at, name in enumerate(names)]
    reviews, _ = load(as_csv(rows, (*HEADER, "in")), language_column="in", language="de_AT")
    assert [row["language"] for row in reviews] == ["de"] * 5 + ["klingonese"]
    assert [len(row["spans"]) for row in reviews[:5]] == [1] * 5


@given(
    st.lists(
        st.tuples(
            st.integers(0, 9),
            st.text('ab ,;\t"\\\n.<é5', max_size=12),
            st.sampled_from(["1", "5", "", "9", "x"]),
        )
    ),
    st.sampled_from(",;\t"),
)
def test_records_read_are_reviews_plus_rejects(rows, delimiter):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "a.csv")
        file.write_bytes(as_csv(rows, delimiter=delimiter).encode())
        reviews, rejects = ingest(file)
    assert len(reviews) + len(rejects) == len(rows)
    valid = {
        str(n): (t.strip(), int(s) if s else None)
        for n, t, s in rows[::-1]
        if t.strip() and s in "15"
    }
    assert {row["review_id"]: (row["text"], row["rating_a"]) for row in reviews} == valid


@pytest.mark.skipif(not DATA.exists(), reason="the public corpora are not here")
@pytest.mark.parametrize(
    ("name", "records", "given"),
    [
        ("yelp_review.json", 500, {}),
        ("amazon_2018.json.gz", 2375, {"text": "reviewText", "rating": "overall"}),
        ("amazon_us.tsv", 1615, {"text": "review_body", "rating": "star_rating"}),
        (
            "booking_semicolon.csv",
            566,
            {
                "text": ["Negative_Review", "Positive_Review"],
                "rating": "Reviewer_Score",
                "scale": (1, 10),
            },
        ),
        (
            "complaints_legacy_encoding.csv",
            1525,
            {
                "text": "review",
                "rating": "_trusted_judgments",
                "scale": (0, 999),
                "encoding": "mac_roman",
            },
        ),
        ("beer_blocks.txt", 929, {"text": "review/text", "rating": "review/overall"}),
        ("beer_python_dicts.json", 500, {"text": "review/text", "rating": "review/overall"}),
    ],
)
def test_files_as_their_sources_publish_them(name, records, given):
    reviews, rejects = ingest(DATA / "formats" / name, id=None, **given)
    assert len(reviews) + len(rejects) == records
    assert {row["reason"] for row in rejects} <= {"no text"}
