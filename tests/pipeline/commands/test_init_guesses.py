"""What `wmil init` makes of exports, and what a run then reads. No Spark is needed."""

import datetime as dt
import json
import random
import tomllib
from pathlib import Path

import pytest

from tests.helpers import reviews, write_csv
from tests.jobs.sources.samples import ingest_with
from wmil.errors import DataError
from wmil_jobs.config import load_config
from wmil_pipeline.commands import init as command

EXPORTS = Path(__file__).parents[2] / "fixtures/exports"  # synthetic, in the shapes of real ones
STARS = [1, 5]


@pytest.fixture
def init(tmp_path, capsys):
    """Gives the settings of `[input]`, with `aspects` by column and what was `printed`."""

    def run(source):
        if isinstance(source, list):
            source = write_csv(tmp_path / "export.csv", source)
        encoding = "cp932" if source.name.endswith("cp932.csv") else "utf-8"
        command.write_settings(str(source), tmp_path / "wmil.toml", encoding, True, False)
        settings = tomllib.loads((tmp_path / "wmil.toml").read_text("utf-8"))
        aspects = settings.get("aspects", {})
        scales = {a.get("rating", a.get("label")): a.get("scale") for a in aspects.values()}
        found = {"aspects": scales, "names": list(aspects), "printed": capsys.readouterr().out}
        return settings["input"] | found

    return run


CASES = {
    "after_a_long_review.jsonl": {"remove": None},
    "amazon2023.jsonl": {"text": "text", "item": "asin", "date": "timestamp"},
    "amazon_jp_rating.csv": {"aspects": {"rating": STARS}, "date": "date", "language": "ja"},
    "amazon_page_dates.csv": {"date": "date"},
    "apify_maps.csv": {
        "text": "text",
        "language_column": "originalLanguage",
        "item": "placeId",
        "item_name": "title",
        "names": ["overall", "food", "service"],
    },
    "booking_placeholders.csv": {"remove": ["^No Negative$", "^No Positive$"]},
    "chinese_headers.csv": {"text": "评论内容", "aspects": {"星级": STARS}, "date": "评论时间"},
    "folder_with_archives": {"reviews": 120},
    "form_non_answers.csv": {"reviews": 143},
    "helpdesk_good_bad.json": {
        "aspects": {"score": [-1, 1]},
        "not_rated": ["offered", "unoffered"],
        "item": None,
        "reviews": 75,
    },
    "item_named_by_trade.csv": {"item": "Clothing ID", "reviews": 200},
    "japanese_shop_cp932.csv": {"item": "商品名", "aspects": {"評価": STARS}, "reviews": 200},
    "labelled_ends.csv": {"aspects": {"Satisfaction": STARS}},
    "language_codes.csv": {"language_column": "language"},
    "literal_backslash_n.csv": {"aspects": {"label": [0, 4]}, "reviews": 100},
    "nested_by_product.json": {"aspects": {"star": STARS}, "item": "parent.name"},
    "no_rating_at_all.csv": {"aspects": {}, "item": "listing_id", "id": "id", "reviews": 120},
    "one_csv.zip": {},
    "one_review_for_each_variant.jsonl": {
        "aspects": {"overall": STARS},
        "item": "asin",
        "reviews": 200,
    },
    "pandas_default.json": {},
    "pipe_delimited.csv": {},
    "placeholder_text.csv": {"reviews": 20},
    "play_console_utf16.csv": {"item": "Package Name", "text": "Review Text", "reviews": 26},
    "polarity_minus_one.csv": {"aspects": {"polarity": [-1, 1]}, "not_rated": None},
    "portuguese_dates.csv": {"date": "review_date"},
    "product_average.csv": {"aspects": {"Customer Rating": STARS}, "item": "Product Name"},
    "qualtrics_nps.csv": {"aspects": {"Q1": [0, 10]}, "text": "Q2", "id": "ResponseId"},
    "reviews.csv.bz2": {},
    "reviews.csv.zst": {},
    "rounded_product_ids.csv": {"item": "product_handle", "reviews": 120},
    "spark_backslash_quotes.csv": {},
    "star_words.jsonl": {"rating_words": {"ONE": 1, "TWO": 2, "THREE": 3, "FOUR": 4, "FIVE": 5}},
    "steam_flags.jsonl": {"aspects": {"voted_up": None}, "id": "recommendationid"},
    "three_text_columns.tsv": {
        "text": ["benefitsReview", "sideEffectsReview", "commentsReview"],
        "item": "urlDrugName",
    },
    "title_only.csv": {"text": ["review_comment_title", "review_comment_message"], "reviews": 150},
    "word_scale.csv": {"aspects": {"How satisfied are you?": STARS}},
    "wrapped_itunes.json": {"text": "content.label", "aspects": {"im:rating.label": STARS}},
    "wrapped_steam_by_id.json": {"aspects": {"voted_up": None}},
    "x000d_in_csv.csv": {"reviews": 60},
    "zero_is_unrated.csv": {"aspects": {"My Rating": STARS}, "not_rated": [0]},
}


@pytest.mark.parametrize("name", CASES)
def test_an_export_is_read_with_no_editing(init, tmp_path, name):
    found = init(EXPORTS / name)
    read, rejects = ingest_with(load_config(tmp_path / "wmil.toml"))
    expected = {"reviews": 40} | CASES[name]
    assert {key: (found | {"reviews": len(read)}).get(key) for key in expected} == expected
    assert {row["reason"] for row in rejects} <= {"no text"}
    assert not any(
        mark in row["text"] for row in read for mark in ("\\", "[[", "No Negative", "_x000")
    )
    if "date" in expected:
        assert min(row["date"] for row in read) == dt.date(2024, 1, 1)


@pytest.mark.parametrize(
    ("name", "message"),
    [("no_header.tsv", "header is missing"), ("rank_is_no_rating.csv", "Sıra .* counts the rows")],
)
def test_an_export_without_a_header_or_a_rating_is_refused(init, name, message):
    with pytest.raises(DataError, match=message):
        init(EXPORTS / name)


def test_rounded_ids_are_named_and_never_merge_items(init, tmp_path):
    printed, file = init(EXPORTS / "rounded_product_ids.csv")["printed"], tmp_path / "wmil.toml"
    assert "spreadsheet has rounded the long numbers in product_id" in printed
    file.write_text(file.read_text().replace('"product_handle"', '"product_id"'))
    read, rejects = ingest_with(load_config(file))
    assert not read
    assert {row["reason"] for row in rejects} == {"id rounded by a spreadsheet"}


def foreign(text):
    """The same text in a made-up language, of which wmil knows no word."""
    return text.translate(str.maketrans("aeiouthsn", "ioaueksrm"))


def nameless(count=400):
    """Reviews under names that say nothing, sorted by hotel and among misleading columns."""
    rng = random.Random(0)
    rows = sorted(reviews(count), key=lambda row: (row["hotel"], row["stars"]))
    thanks = "We have read every word and will pass it to the team at once, as we always do. "
    return [
        {
            "c1": at % 10 + 1,
            "c2": rng.randint(1, 5),
            "c3": 3 + len(row["hotel"]) / 10,
            "c4": foreign(row["hotel"]),
            "c5": f"{row['posted']} 10:00:00",
            "c6": foreign(row["text"]),
            "c7": row["stars"],
            "c8": f"Thank you, guest {at}. {thanks * 6}",
            "c9": rng.choice(["family", "couple", "solo"]),
            "c10": f"{len(row['hotel'])} {row['hotel'][::-1]}",
        }
        for at, row in enumerate(rows)
    ]


def test_the_values_alone_show_what_each_column_is(init):
    found = init(nameless())
    roles = [found.get(key) for key in ("text", "aspects", "item", "date", "keep")]
    assert roles == ["c6", {"c7": STARS}, "c4", "c5", ["c9"]]


def test_weak_evidence_names_the_candidates_or_asks(init, monkeypatch, tmp_path):
    rows = [{name: row[name] for name in ("c2", "c6")} for row in nameless()]
    with pytest.raises(DataError, match=r"could be it:\s+c2 \(1 to 5"):
        init(rows)
    assert "# It could be c2" in (tmp_path / "wmil.toml").read_text()
    answers = iter(["x", "1"])
    monkeypatch.setattr("builtins.input", lambda _: next(answers))
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    assert init(rows)["aspects"] == {"c2": STARS}


def test_without_an_overall_rating_the_primary_aspect_keeps_its_name(init):
    rows = [
        {"text": row["text"], "Location": row["location"], "Seat Comfort": row["stars"]}
        for row in reviews(400)
    ]
    found = init(rows)
    assert found["names"] == ["seat_comfort", "location"]
    assert "No column is an overall rating. Seat Comfort is" in found["printed"]


@pytest.mark.parametrize(
    "words",
    [
        ["Poor", "Fair", "Good", "Very good", "Excellent"],
        ["Not at all likely", "Not very likely", "Neither", "Somewhat likely", "Extremely likely"],
        ["Sehr unzufrieden", "Unzufrieden", "Neutral", "Zufrieden", "Sehr zufrieden"],
        ["很差", "较差", "还行", "推荐", "力荐"],
        [f"ui_bubble_rating bubble_{stars}0" for stars in range(1, 6)],
    ],
    ids=range(5),
)
def test_ratings_in_words_get_their_numbers(init, words):
    rows = [{"text": row["text"], "Q4": words[row["stars"] - 1]} for row in reviews(200)]
    rows[0]["Q4"] = "Don't know"
    found = init(rows)
    assert found["rating_words"] == {word: stars for stars, word in enumerate(words, 1)}
    assert found["not_rated"] == ["Don't know"]


@pytest.mark.parametrize("is_unrated", [True, False])
def test_the_text_shows_whether_zero_is_a_rating(init, is_unrated):
    rows = [{"text": row["text"], "score": row["stars"] * 2} for row in reviews(600)]
    for row in rows[::8] if is_unrated else [row for row in rows if row["score"] == 2]:
        row["score"] = 0
    found = init(rows)
    assert (found.get("not_rated"), found["aspects"]["score"][0]) == (
        ([0], 1) if is_unrated else (None, 0)
    )


@pytest.mark.parametrize(
    "form",
    [
        "✅ Trip Verified | {}",
        "(Translated by Google) {}\n\n(Original)\nDas war nichts.",
        "Das war nichts.\n\n(Translated by Google)\n{}",
        "[This review was collected as part of a promotion.] {}",
        "{}READ MORE",
    ],
    ids=range(5),
)
def test_the_sites_filler_is_proposed_and_removed(init, tmp_path, form):
    own = [f"{row['text'].rstrip('.!')}." for row in reviews(100)]
    rows = [
        {"text": form.format(t) if at % 3 else t, "stars": at % 4 + 2} for at, t in enumerate(own)
    ]
    init(rows)
    read, _ = ingest_with(load_config(tmp_path / "wmil.toml"))
    assert sorted(row["text"] for row in read) == sorted(own)


def test_what_many_people_write_is_no_filler(init):
    common = ["Very good", "very good", "No problems", "no problems!", "Great app"]
    rows = [{"text": row["text"], "stars": row["stars"]} for row in reviews(100)]
    assert "remove" not in init(rows + [{"text": text, "stars": 5} for text in common * 30])


def test_the_words_of_an_aspects_name_that_reviews_use_are_its_keywords(init, tmp_path):
    names = {"service": "Staff & Zeal Rating", "rooms": "Bed Quality", "location": "Site Quality"}
    init([{names.get(name, name): cell for name, cell in row.items()} for row in reviews(300)])
    aspects = load_config(tmp_path / "wmil.toml").aspects
    assert (aspects["staff_zeal"].keywords, aspects["bed_quality"].keywords) == (
        ("staff",),
        ("bed",),
    )


def test_a_number_with_an_items_word_in_its_name_is_no_item(init):
    rows = [{"text": row["text"], "years_at_company": at % 7} for at, row in enumerate(reviews(60))]
    assert "item" not in init(rows)


def test_a_catalogue_of_names_holds_no_reviews(init):
    rows = [{"maker": f"{row['hotel']} Games Ltd", "score": row["stars"]} for row in reviews(30)]
    with pytest.raises(DataError, match="looks like review text"):
        init(rows)


def test_a_row_of_totals_does_not_hide_the_scale(init):
    rows = [{"text": row["text"], "stars": row["stars"]} for row in reviews(30)]
    assert init([*rows, {"text": "", "stars": 104}])["aspects"] == {"stars": STARS}


def test_a_file_with_other_columns_is_named(init, tmp_path):
    write_csv(tmp_path / "in/reviews.csv", reviews(50))
    (tmp_path / "in/hotels.json").write_text(json.dumps([{"hotel": "Ritz", "beds": 40}]))
    assert "hotels.json has other columns" in init(tmp_path / "in")["printed"]


def test_an_average_is_no_rating_though_its_item_is_missing(init):
    rows = sorted(reviews(300), key=lambda row: row["hotel"])
    means = {row["hotel"]: 3 + row["stars"] * len(row["hotel"]) / 100 for row in rows}
    with pytest.raises(DataError, match="as an average does"):
        init([{"text": row["text"], "rating": means[row["hotel"]]} for row in rows])


ODD_NAMES = ["text", "rating", "id", "date", "Hotel", "name", "lang", 'a"b', "评分", "x.y", "7"]
ODD_CELLS = [
    ["Good bed and view.", "No Negative", "The room was dirty", "", "服务很好"],
    ["No Negative"],
    ["<br> <br>", "A | b c"],
    ["1", "5", "0", "", "-1", "99"],
    ["1", "2", "3", "4", "5"],
    ["0.5", "1e999", "-3", "4/0"],
    ["yes", "no"],
    ["Good", "Bad", "FIVE", "ONE", "it's\x7f"],
    ["2024-01-02", "01/02/2024", "1700000000"],
    ["en", "de", "http://a.b/c"],
    [""],
]


def test_any_table_gets_valid_settings_or_a_message(init):
    rng, outcomes = random.Random(0), set()
    for _ in range(60):
        pools = {name: rng.choice(ODD_CELLS) for name in rng.sample(ODD_NAMES, rng.randint(1, 6))}
        pools |= {"text": rng.choice(ODD_CELLS[:3]), "rating": rng.choice(ODD_CELLS[3:8])}
        count = rng.choice([1, 2, 5, 30, 120])
        try:
            init([{name: rng.choice(pool) for name, pool in pools.items()} for _ in range(count)])
            outcomes.add("settings")
        except DataError:
            outcomes.add("message")
    assert outcomes == {"settings", "message"}
