"""The questions that people bring to the report, asked in a browser."""

import datetime as dt
import json
import os
import random
import re
import shlex
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.helpers import reviews
from tests.report_claims import check_claims
from tests.report_pages import downloaded, exported, first_column, menu, printed_pages, table, tour
from wmil.inference import costs
from wmil.inference.comparisons import two_shares_p_value
from wmil.inference.contrasts import FALSE_DISCOVERY_RATE, Contrast, q_values
from wmil.settings import TopicSettings

REAL_RUNS = Path(os.environ.get("WMIL_REPORTS", "-"))  # a folder of projects that have been run
SLIME = {"slime": TopicSettings(phrases=("slime",))}


@pytest.fixture
def file(finished):
    return finished.warehouse / "report.html"


@pytest.fixture
def ask(finished, cli):
    return lambda sql: json.loads(cli("query", finished.config, sql, "--format=json").out)


def test_the_first_screen_has_the_answer_in_words_and_a_chart(file, visit, ask):
    page, drivers = (
        visit(file),
        ask("FROM drivers WHERE stars < 0 AND kind <> 'praise' ORDER BY stars"),
    )
    top, (praised,) = (
        drivers[0],
        ask("FROM drivers WHERE kind = 'praise' ORDER BY praise_stars DESC LIMIT 1"),
    )
    told = page.locator(".first").inner_text()
    assert f"“{top['name']}” is the costliest" in told
    assert f"{-top['stars']:.3f} stars (likely {-top['stars_high']:.3f} to" in told
    assert f"in {top['reviews']} reviews" in told and "as detected" in told
    assert f"“{praised['name']}” adds the most" in told
    assert "No complaint has a lasting change" in told
    assert page.locator(".stars .name").all_inner_texts()[:3] == [
        row["name"] for row in drivers[:3]
    ]
    expect(page.locator(".subtitle")).to_contain_text("reviews.csv · ")
    expect(page.locator(".first")).to_be_in_viewport(ratio=1)


def test_aspects_are_ranked_by_the_reviews_that_complain_of_them(file, visit, ask):
    counted = ask("""
        SELECT aspect, count(DISTINCT review_id) AS reviews FROM sentences
        WHERE polarity_label = 'negative' AND aspect <> 'overall' GROUP BY ALL ORDER BY 2 DESC""")
    page, most = visit(file), counted[0]
    expect(page.locator(".answer.complaints")).to_contain_text(
        f"most complaints is {most['aspect']}: {most['reviews'] / 1200:.0%} of reviews"
    )
    rows = exported(page, "aspects")
    shown = [(row["Aspect"], int(row["Complain of it: reviews"])) for row in rows]
    assert shown[:2] == [(row["aspect"], row["reviews"]) for row in counted]
    means = ask("SELECT aspect, avg(predicted) AS mean FROM ratings GROUP BY aspect")
    assert {row["Aspect"]: float(row["Predicted"]) for row in rows} == pytest.approx(
        {row["aspect"]: row["mean"] for row in means}, abs=1e-4
    )


def test_an_item_is_found_sorted_and_opened_and_each_view_survives_a_reload(file, visit, ask):
    page = visit(file)
    page.get_by_role("link", name="Items", exact=True).click()
    page.get_by_label("Search the items").fill("LODGE")
    table(page, "items").get_by_role("button", name="Service").click()
    page.reload()
    lodges = ask("""FROM all_items WHERE aspect = 'service' AND item_id LIKE '%Lodge'
                    ORDER BY observed DESC""")
    assert first_column(page, "items") == [row["item_id"] for row in lodges]

    page.get_by_role("link", name=(item := lodges[0]["item_id"])).click()
    page.reload()
    expect(page.locator("h1")).to_have_text(item)
    (service,) = [row for row in exported(page, "aspects") if row["Aspect"] == "service"]
    assert float(service["Predicted"]) == pytest.approx(lodges[0]["predicted"], abs=1e-4)
    drivers = ask(f"FROM item_drivers WHERE item_id = '{item}' AND stars <= -0.0005")
    costs = [row for row in exported(page, "item-complaints") if row["Stars lost"]]
    assert {row["Topic"]: float(row["Stars lost"]) for row in costs} == pytest.approx(
        {row["name"]: row["stars"] for row in drivers}, abs=1e-4
    )
    page.go_back()
    expect(page.get_by_label("Search the items")).to_have_value("LODGE")


@pytest.mark.parametrize("address", ["", "view=aspect&id=service", "view=item&id=Amber Inn"])
def test_quotes_open_their_reviews_and_repeat_none(file, finished, visit, address):
    texts = dict(finished.table("reviews").to_pandas()[["review_id", "text"]].values)
    page = visit(file, address)
    opened = page.locator(".passage").evaluate_all("""buttons => buttons.map((button) => {
        button.click();
        const parts = ["mark", ".whole", "dialog .soft bdi"].map((s) => document.querySelector(s));
        return [button, ...parts].map((part) => part.textContent);
    })""")
    assert len({review_id for *_, review_id in opened}) == len(opened) >= 6
    assert all(quote == mark and whole == texts[own] for quote, mark, whole, own in opened)
    page.reload()
    expect(page.locator("dialog mark")).to_have_text(opened[-1][0])
    page.keyboard.press("Escape")
    page.wait_for_url(lambda url: "review=" not in url)


def test_trust_is_told_in_plain_words(file, visit, ask):
    (near,) = ask("""SELECT avg((abs(predicted - observed) <= 0.5)::INT) AS share FROM ratings
                     WHERE aspect = 'overall' AND NOT in_training""")
    page = visit(file, "view=aspect&id=breakfast")
    expect(page.locator(".warning")).to_contain_text("Nobody rated breakfast")
    page.locator(".warning a").click()
    for words in (
        f"within half a star of the reviewer's {near['share']:.0%} of the time",
        "Nobody rated breakfast",
        "wmil label wmil.toml",
        "In part. The ratings, their trends and the quotes are the reviewers’ own",
    ):
        expect(page.locator("main")).to_contain_text(words)
    assert "exact repeat" in first_column(page, "rejects")


def test_each_number_of_an_example_says_which_rating_it_adds_to(file, visit):
    page = visit(file, "view=examples")
    page.get_by_label("service").check()
    page.reload()
    for review in page.locator(".review").all()[:3]:
        assert review.locator("th.adds").inner_text() == "Adds to service"
        added = [
            float(cell) for cell in review.locator("td.adds:visible").all_inner_texts() if cell
        ]
        assert sum(added) == pytest.approx(
            float(review.locator("b:visible").first.inner_text()), abs=0.04
        )


def test_a_trend_is_flat_despite_a_thin_start_and_an_unfinished_end(reported, visit):
    rows, first = reviews(2400), dt.date(2020, 1, 1)
    for at, row in enumerate(rows):
        row["posted"] = first + dt.timedelta(366 + at % 1096)
    kind = {"text": "The staff was outstanding.", "posted": dt.date(2020, 12, 20)}
    harsh = {"text": "The staff was rude.", "posted": dt.date(2024, 1, 3)}
    rows[:14] = [row | kind for row in rows[:14]]
    rows[14:40] = [row | harsh for row in rows[14:40]]
    rows[40]["posted"] = dt.date(2204, 1, 1)
    page = visit(reported({"all": rows}), "view=aspect&id=service")
    trend = page.locator(".card", has_text="rating over time")
    expect(trend.locator(".verdict")).to_contain_text("No rise or fall is")
    expect(trend.locator("circle.partial")).to_have_count(1)
    trend.get_by_text("The figures").click()
    figures = exported(page, "rating-trend")
    assert [row["From"] for row in figures if row["Whole"] == "false"] == ["2024-01-01"]
    widths = [float(row["Value: high"]) - float(row["Value: low"]) for row in figures]
    assert widths[-1] > 1.5 * widths[-2]


@pytest.fixture
def with_a_rise(reported):
    """From November, half of the reviews are of a new app, and complain of slime."""
    rng, since, rows = random.Random(0), dt.date(2024, 11, 1), reviews(2400)
    for row in rows:
        row["app"] = rng.choice(["old", "new"]) if row["posted"] >= since else "old"
        row["author"] = row["review_id"]
        if row["app"] == "new":
            row |= {"text": f"{row['text']} The room was covered in vile slime.", "stars": 1}
    return reported({"all": rows}, keep=["app", "author"], topics=SLIME), rows


def test_a_rise_is_told_charted_and_found_by_comparing(with_a_rise, visit):
    page, rows = visit(with_a_rise[0]), with_a_rise[1]
    expect(page.locator(".answer", has_text="Got worse")).to_contain_text("“Slime” rose from 0% to")
    page.locator(".answer").get_by_role("link", name="Slime").first.click()
    expect(page.locator(".verdict")).to_contain_text(re.compile("around [123] Nov 2024"))
    expect(page.locator("blockquote").first).to_contain_text("slime")
    assert len(first_column(page, "items")) == 10

    page.get_by_role("link", name="Compare").click()
    ways = page.get_by_label("By", exact=True)
    assert ways.locator("option").all_inner_texts()[1:] == ["Month or year", "Item", "app"]
    ways.select_option("Month or year")
    page.get_by_label("This").select_option("Mar 2024")
    assert "Mar 2024" not in page.get_by_label("Against").locator("option").all_inner_texts()
    page.get_by_label("Against").select_option("Nov 2024")
    (slime,) = [row for row in exported(page, "comparison") if row["Figure"] == "slime: complaints"]
    november = [row["app"] == "new" for row in rows if row["posted"].month == 11]
    assert float(slime["Difference"]) == pytest.approx(-sum(november) / len(november))
    expect(table(page, "comparison")).to_contain_text(f"{sum(november)} of {len(november)}")
    ways.select_option("app")
    page.reload()
    (slime,) = [row for row in exported(page, "comparison") if row["Figure"] == "slime: complaints"]
    assert (slime["old"], slime["new"], slime["Clear"]) == ("0", "1", "true")
    assert "slime" in tour(page)


def test_the_waterfall_says_why_the_rating_fell_as_the_command_does(
    with_a_rise, visit, project, cli
):
    page = visit(with_a_rise[0])
    page.get_by_role("link", name="Why did it fall?").click()
    page.get_by_label("By", exact=True).select_option("app")
    parts = dict(
        zip(
            *(page.locator(f".waterfall {s}").all_inner_texts() for s in (".name", "b")),
            strict=True,
        )
    )
    parts = {name: float(value.replace("−", "-")) for name, value in parts.items()}
    found = json.loads(cli("compare", project.config, "app = 'old'", "app = 'new'", "--json").out)
    (slime,) = (row for row in found["topics"] if row["topic"] == "slime")
    assert next(iter(parts)) == "Slime" and parts["Slime"] == pytest.approx(
        slime["stars"], abs=0.003
    )
    assert parts["Unexplained"] == pytest.approx(found["rating"]["unexplained"], abs=0.01)
    assert parts.pop("The difference") == pytest.approx(sum(parts.values()), abs=0.006)


def test_every_sentence_agrees_with_the_data_and_the_summary_prints_on_one_page(
    with_a_rise, visit, project, cli
):
    page = visit(with_a_rise[0])
    assert printed_pages(page) == [1, 1]
    assert (
        check_claims(
            page, lambda sql: json.loads(cli("query", project.config, sql, "--format=json").out)
        )
        > 100
    )


@pytest.mark.parametrize(
    "config", sorted(REAL_RUNS.glob("*/wmil.toml")), ids=lambda file: file.parent.name
)
def test_every_sentence_agrees_with_real_reviews(config, visit, cli):
    cli("report", config)
    page = visit(config.parent / "warehouse/report.html")
    assert printed_pages(page) == [1, 1]
    assert (
        check_claims(page, lambda sql: json.loads(cli("query", config, sql, "--format=json").out))
        > 100
    )


def test_a_report_of_a_slice_says_so_and_leaves_the_whole_one_alone(
    file, finished, cli, visit, ask, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    whole = file.read_bytes()
    cli("report", finished.config, "--since=2024-07-01", "--where=item_id LIKE '%Lodge'")
    (counted,) = ask(
        "SELECT count(*) n FROM reviews WHERE date >= '2024-07-01' AND item_id LIKE '%Lodge'"
    )
    page = visit(*tmp_path.glob("*.html"))
    expect(page.locator("main > :first-child")).to_contain_text(
        "only of the reviews from 1 Jul 2024 where item_id"
    )
    expect(page.locator("h1")).to_contain_text(f"What {counted['n']} reviews")
    assert "Inn" not in tour(page) and file.read_bytes() == whole


def test_changes_made_on_the_page_take_effect_in_the_next_run(rerun, visit, cli):
    page = visit(rerun.warehouse / "report.html", "view=topics")
    links = table(page, "topics-complaints").get_by_role("link").all()[:3]
    kept, merged, hidden = (link.get_attribute("href").partition("id=")[2] for link in links)
    page.goto(f"{page.url.partition('#')[0]}#view=topic&id={kept}")
    page.get_by_label("Rename").fill('A "better" name')
    page.get_by_role("button", name="Wrong").first.click()
    page.get_by_role("button", name="Right").nth(1).click()
    page.goto(f"{page.url.partition('#')[0]}#view=topic&id={merged}")
    page.get_by_label("Merge into").select_option(kept)
    page.goto(f"{page.url.partition('#')[0]}#view=topic&id={hidden}")
    page.get_by_label("Hide").check()
    page.get_by_role("link", name="download your changes").click()
    page.reload()
    settings, labels = (
        downloaded(page, page.get_by_text(f"Download {name}"))
        for name in ("topics.toml", "labels.csv")
    )
    assert f"not:{kept} ?" in labels
    (rerun.folder / "labels.csv").write_text(labels)
    with Path(rerun.config).open("a") as config:
        config.write(f'\n{settings}\n[codebook]\nlabels = "labels.csv"\n')
    cli("run", rerun.config)
    names = dict(
        zip(*rerun.table("topics").select(["topic", "name"]).to_pydict().values(), strict=True)
    )
    assert names[kept] == 'A "better" name' and not {merged, hidden} & names.keys()


def test_a_phone_shows_whole_numbers_and_any_aspect_and_keeps_the_readers_place(reported, visit):
    rows = [row | {"hotel": f"Joe’s Café {at % 60}"} for at, row in enumerate(reviews(900))]
    page = visit(reported({"all": rows}), "view=items")
    page.set_viewport_size({"width": 320, "height": 640})
    page.get_by_label("Search the items").fill("joes cafe")
    page.get_by_label("Aspect").select_option("service")
    expect(table(page, "items").get_by_role("button", name="Service")).to_be_visible()
    page.get_by_text("Show more").focus()
    page.keyboard.press("Enter")
    expect(table(page, "items").locator("tbody tr").nth(25)).to_be_focused()
    link = table(page, "items").get_by_role("link", name="Joe").nth(50)
    link.click()
    expect(page.locator("h1")).to_contain_text("Joe")
    page.go_back()
    expect(link).to_be_focused()
    expect(link).to_be_in_viewport()
    page.get_by_role("link", name="Compare").click()
    lines = page.locator(".range").evaluate_all(
        "cells => cells.map((cell) => cell.offsetHeight / "
        "parseFloat(getComputedStyle(cell).lineHeight))"
    )
    assert lines and max(lines) < 1.5


def test_the_command_on_the_page_makes_a_report_of_one_item(
    file, finished, visit, cli, tmp_path, monkeypatch
):
    command = shlex.split(visit(file, "view=item&id=Amber Inn").locator("code").inner_text())
    assert command[:3] == ["wmil", "report", "wmil.toml"]
    monkeypatch.chdir(tmp_path)
    printed = cli("report", finished.config, *command[3:]).out
    (own,) = tmp_path.glob("amber-inn-*.html")
    assert str(own) in printed and "Birch" not in own.read_text()
    page = visit(own)
    expect(page.locator("h1")).to_have_text("Amber Inn")
    assert menu(page) == ["Summary", "Can I trust it?"]
    assert "Complaints, in their words" in tour(page)
    assert (
        "Did you mean 'Amber Inn'?"
        in cli("report", finished.config, "--item=Ambre Inn", status=2).err
    )


def test_a_view_prints_without_its_controls(file, visit):
    page = visit(file, "view=items")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 690, "height": 980})  # A4 within its margins
    for control in ("nav", "input", ".tools button"):
        expect(page.locator(control)).to_be_hidden()
    expect(table(page, "items").get_by_text("Costliest complaint")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_run_writes_the_report_only_when_it_is_stale_and_wanted(rerun, cli):
    file = rerun.warehouse / "report.html"
    written = file.stat().st_mtime_ns
    assert str(file) in cli("run", rerun.config).out
    assert file.stat().st_mtime_ns == written
    file.unlink()
    cli("run", rerun.configure(output={"report": False}).config)
    assert not file.exists()
    cli("run", rerun.configure().config)
    assert file.exists()


def test_the_page_follows_the_rules_of_the_views(reported, visit):
    page = visit(reported({"all": reviews(60)}))
    rules = files("wmil_pipeline.report").joinpath("web/statistics.js").read_text()

    def evaluate(expression):
        return page.evaluate(f"() => {{ {rules} return {expression}; }}")

    hits, sizes = np.array([0, 1, 7, 40, 300]), np.array([9, 1, 20, 400, 1000])
    errors = [evaluate(f"shareEstimate({h}, {n}).error") for h, n in zip(hits, sizes, strict=True)]
    assert errors == pytest.approx(np.sqrt(costs.shares(hits, sizes).variance))

    for a, of_a, b, of_b in [
        (0, 26, 75, 669),
        (9, 40, 3, 400),
        (2100, 8700, 945, 3700),
        (5, 5, 1, 9),
    ]:
        chance, total = of_a / (of_a + of_b), a + b
        own = Contrast(*np.array([a, total, total * chance, total * chance * (1 - chance)]))
        found = evaluate(f"twoSharesPValue(shareEstimate({a}, {of_a}), shareEstimate({b}, {of_b}))")
        assert found == pytest.approx(two_shares_p_value(own, total / (of_a + of_b)), rel=1e-3)

    p_values = [0.7, 0.04, 0.012, 0.009, 0.0001, 0.3, 0.9]
    are_clear = evaluate(f"{p_values}.map(clearAmong({p_values}))")
    assert are_clear == (q_values(np.array(p_values)) <= FALSE_DISCOVERY_RATE).tolist()
    assert sum(are_clear) == 3
