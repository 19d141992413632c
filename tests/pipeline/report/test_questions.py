"""The questions that people bring to the report, asked in a browser."""

import datetime as dt
import json
import random
import shlex
from importlib.resources import files

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import stats

from tests.helpers import reviews
from tests.report_pages import exported, first_column, menu, table, tour
from wmil.inference import changes, costs
from wmil.settings import TopicSettings

SLIME = {"slime": TopicSettings(phrases=("slime",))}


@pytest.fixture
def file(finished):
    return finished.warehouse / "report.html"


@pytest.fixture
def ask(finished, cli):
    return lambda sql: json.loads(cli("query", finished.config, sql, "--format=json").out)


def test_the_first_screen_has_the_answer_in_words_and_a_chart(file, visit, ask):
    page, drivers = visit(file), ask("FROM drivers WHERE stars < 0 ORDER BY stars")
    top, (praised,) = drivers[0], ask("FROM drivers ORDER BY praise_stars DESC LIMIT 1")
    costs, praise, changed = page.locator(".answer").all_inner_texts()
    assert f"“{top['name']}” takes the most off" in costs
    assert f"{-top['stars']:.3f} stars (likely {-top['stars_high']:.3f} to" in costs
    assert f"in {top['reviews']} reviews" in costs
    assert f"“{praised['name']}” adds the most" in praise.lower()
    assert "no rise or fall in any complaint" in changed
    charted = [name.lower() for name in page.locator(".stars .name").all_inner_texts()]
    assert charted[:3] == [row["name"] for row in drivers[:3]]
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
    assert {row["Aspect"]: float(row["Rating from the text"]) for row in rows} == pytest.approx(
        {row["aspect"]: row["mean"] for row in means}, abs=1e-4
    )


def test_an_item_is_found_sorted_and_opened_and_each_view_survives_a_reload(file, visit, ask):
    page = visit(file)
    page.get_by_role("link", name="Items", exact=True).click()
    page.get_by_label("Search the items").fill("LODGE")
    table(page, "items").get_by_role("button", name="Service").click()
    page.reload()
    lodges = ask("""FROM all_items WHERE aspect = 'service' AND item_id LIKE '%Lodge'
                    ORDER BY predicted DESC""")
    assert first_column(page, "items") == [row["item_id"] for row in lodges]

    page.get_by_role("link", name=(item := lodges[0]["item_id"])).click()
    page.reload()
    expect(page.locator("h1")).to_have_text(item)
    (service,) = [row for row in exported(page, "aspects") if row["Aspect"] == "service"]
    assert float(service["Rating from the text"]) == pytest.approx(lodges[0]["predicted"], abs=1e-4)
    drivers = ask(f"FROM item_drivers WHERE item_id = '{item}' AND stars < 0")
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
    opened = page.locator("blockquote button").evaluate_all("""buttons => buttons.map((button) => {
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
    trend = page.locator(".card", has_text="Rating over time")
    expect(trend.locator(".verdict")).to_contain_text("No rise or fall since")
    expect(trend.locator("circle.partial")).to_have_count(1)
    trend.get_by_text("The figures").click()
    figures = exported(page, "rating-trend")
    assert [row["From"] for row in figures if row["Whole"] == "false"] == ["2024-01-01"]
    widths = [float(row["Value: high"]) - float(row["Value: low"]) for row in figures]
    assert widths[0] > 2 * widths[1]


def test_a_rise_is_told_charted_and_found_by_comparing(reported, visit):
    rng, since, rows = random.Random(0), dt.date(2024, 11, 1), reviews(2400)
    for row in rows:
        row["app"] = rng.choice(["old", "new"]) if row["posted"] >= since else "old"
        row["author"] = row["review_id"]
        if row["app"] == "new":
            row |= {"text": "The room was filthy and covered in slime.", "stars": 1}
    page = visit(reported({"all": rows}, keep=["app", "author"], topics=SLIME))
    expect(page.locator(".answer").last).to_contain_text("rose from")
    table(page, "changes").get_by_text("Show more").click()
    table(page, "changes").get_by_role("link", name="Slime").first.click()
    expect(page.locator(".verdict")).to_contain_text("rose from 0% to")
    expect(page.locator("blockquote").first).to_contain_text("slime")
    assert len(first_column(page, "items")) == 10

    page.get_by_role("link", name="Compare").click()
    page.get_by_label("This").select_option("Nov 2024")
    page.get_by_label("Against").select_option("Mar 2024")
    (slime,) = [row for row in exported(page, "comparison") if row["Figure"] == "slime: complaints"]
    november = [row["app"] == "new" for row in rows if row["posted"].month == 11]
    assert float(slime["Difference"]) == pytest.approx(sum(november) / len(november))
    assert page.get_by_label("By", exact=True).locator("option").all_inner_texts() == [
        "Period",
        "app",
    ]
    page.get_by_label("By", exact=True).select_option("app")
    page.reload()
    (slime,) = [row for row in exported(page, "comparison") if row["Figure"] == "slime: complaints"]
    assert (slime["old"], slime["new"], slime["Clear"]) == ("0", "1", "true")
    assert "slime" in tour(page)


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

    prior, usual = costs.prior_reviews(hits, sizes), f"shareEstimate({hits.sum()}, {sizes.sum()})"
    own = evaluate(f"shrunk(shareEstimate(7, 20), {usual}, {prior})")
    assert own == pytest.approx(costs.shrunk_shares(hits, sizes).value[2])

    distances = [0.3, -2.0, 2.5, -2.6, 4.0, 1.0, 0.1]
    q_values = changes.q_values(2 * stats.norm.sf(np.abs(distances)), np.zeros(7))
    are_clear = evaluate(f"{distances}.map(clearAmong({distances}))")
    assert are_clear == (q_values <= changes.FALSE_DISCOVERY_RATE).tolist()
    assert sum(are_clear) == 3
