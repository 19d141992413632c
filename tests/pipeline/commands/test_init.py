import tomllib

import pytest

from benchmarks.corpora import DATA
from tests.helpers import reviews, write_csv
from wmil_pipeline.terminal.printing import as_spreadsheet_text, printable

POLISH = "Towar zgodny z opisem, przesyłka dotarła szybko i była dobrze zapakowana, polecam."


@pytest.fixture
def init(cli, tmp_path):
    def run(source, *options, status=0):
        printed = cli("init", source, "--output", tmp_path / "wmil.toml", *options, status=status)
        return tomllib.loads((tmp_path / "wmil.toml").read_text()), printed

    return run


def test_it_finds_the_columns_and_is_not_fooled_by_counts(init, tmp_path, cli, spark):
    rows = [
        {"User ID": at % 5 + 1, "helpful_votes": row["stars"], "floor": at % 5 + 1, **row}
        | {"stars": f"{2 * row['stars']}/10", "service": row["service"] or -1, "rooms": None}
        for at, row in enumerate(reviews(200))
    ]
    rows = [
        {("Service rating" if key == "service" else key): value for key, value in row.items()}
        for row in rows
    ]
    settings, printed = init(
        write_csv(tmp_path / "export.csv", rows, delimiter=";"), "--no-download"
    )
    found = [settings["input"][key] for key in ("text", "id", "item", "date", "not_rated")]
    assert found == ["text", "review_id", "hotel", "posted", [-1]]
    assert settings["aspects"] == {
        "overall": {"rating": "stars", "scale": [1, 10]},
        "service": {"rating": "Service rating", "scale": [1, 5]},
        "location": {"rating": "location", "scale": [1, 5]},
    }
    assert rows[0]["text"][:15] in printed.out
    read = "Read 200 records (text from text; ratings from stars, Service rating, location); none"
    assert read in cli("run", tmp_path / "wmil.toml").out
    init(tmp_path / "export.csv", status=2)  # it does not overwrite


@pytest.mark.parametrize(("text", "download"), [(None, "90 MB"), (POLISH, "490 MB")])
def test_it_turns_the_encoder_on_and_names_the_download(init, tmp_path, text, download):
    rows = [
        row | {"text": f"{text} {at}" if text else row["text"]}
        for at, row in enumerate(reviews(30))
    ]
    settings, printed = init(write_csv(tmp_path / "a.csv", rows))
    assert settings["model"] == {"encoder": True}
    assert f"({download})" in printed.out


def test_ambiguous_dates_are_left_for_the_user(init, tmp_path):
    settings, _ = init(
        write_csv(tmp_path / "a.csv", [row | {"posted": "01/02/2024"} for row in reviews(30)])
    )
    assert "date" not in settings["input"]
    assert "# date_format" in (tmp_path / "wmil.toml").read_text()


def test_a_file_without_ratings_says_so(init, tmp_path):
    file = write_csv(
        tmp_path / "a.csv", [{"text": row["text"], "votes": row["stars"]} for row in reviews(30)]
    )
    assert "looks like a rating" in init(file)[1].out


@pytest.mark.skipif(not DATA.exists(), reason="the public corpora are not here")
@pytest.mark.parametrize(
    ("name", "text", "ratings"),
    [
        ("yelp_review.json", "text", ["stars"]),
        ("amazon_2018.json.gz", "reviewText", ["overall"]),
        ("amazon_us.tsv", "review_body", ["star_rating"]),
        ("booking_semicolon.csv", ["Negative_Review", "Positive_Review"], ["Reviewer_Score"]),
        (
            "beer_blocks.txt",
            "review/text",
            [f"review/{a}" for a in ("overall", "appearance", "aroma", "palate", "taste")],
        ),
    ],
)
def test_real_exports(init, name, text, ratings):
    settings, _ = init(DATA / "formats" / name)
    assert settings["input"]["text"] == text
    assert [aspect["rating"] for aspect in settings["aspects"].values()] == ratings


def test_exported_text_is_no_formula_and_has_no_control_characters():
    assert as_spreadsheet_text(printable("\t=cmd()\x1b[2J")) == "'=cmd() [2J"
