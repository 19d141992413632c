"""The report on every form of corpus, and the notebook's picture, as a browser shows them."""

import shlex
import shutil

import pytest
from playwright.sync_api import expect

from tests.helpers import FIXTURE, documented, reviews
from tests.report_pages import exported, first_column, menu, tour
from wmil_pipeline.report import page as report_page

HOSTILE = (
    """</script><script>document.title='run'</script><img src=x onerror=alert(1) {{ 7*7 }} "'"""
)
BARE = {
    "input": {"item": None, "date": None},
    "aspects.service": None,
    "aspects.breakfast": None,
}


def test_several_batches_count_a_review_once_and_add_up_their_rejects(reported, visit):
    batches = {"2024-01-01": reviews(300), "2024-01-02": [*reviews(100), *reviews(50, seed=1)]}
    page = visit(reported(batches, rejects={"empty text": 4}))
    expect(page.locator("h1")).to_have_text("What 350 reviews say")
    text = tour(page)
    assert "covers 2 batches" in text and "empty text\t8" in text


def test_one_aspect_without_dates_or_items(spark, fresh, cli, visit):
    cli("run", fresh.configure(**BARE).config)
    page = visit(fresh.warehouse / "report.html")
    assert menu(page) == ["Summary", "Topics", "How a review is read", "Can I trust it?"]
    text = tour(page)
    assert "is the costliest" in text and "The reviews have no dates" in text
    assert "over time" not in text and "The aspect with" not in text


def test_the_food_poisoning_example(spark, project, cli, visit):
    evidence = "That night we both got sick."
    rows = [
        {"id": at, "text": f"{row['text']} {evidence * (at % 25 == 0)}", "sick": at % 25 == 0}
        for at, row in enumerate(reviews(1500))
    ]
    project.write("reviews.csv", rows)
    (project.folder / "wmil.toml").write_text(*documented("events.md", "toml"))
    cli("run", project.config)
    found = cli("query", project.config, *documented("events.md", "sql"), "--format=csv").out
    assert found.count(evidence) == 60 > len(found.splitlines()) - 10
    assert (
        "threshold for recall 0.8" in cli("evaluate", project.config, "--quick", "--recall=.8").out
    )
    page = visit(project.warehouse / "report.html")
    assert page.locator(".passage").all_text_contents() == [evidence] * 50
    text = tour(page)
    assert "are a yes for “sick”" in text and "0 false alarms" in text
    assert "complain" not in text.lower() and "stars" not in text


def test_a_warehouse_of_format_1(tmp_path, cli, visit):
    folder = shutil.copytree(FIXTURE, tmp_path / "old")
    cli("report", folder / "wmil.toml")
    text = tour(visit(folder / "warehouse/report.html"))
    assert "before wmil had topics" in text and "Complaints, in their words" in text


def test_a_single_review(reported, visit):
    assert "What 1 review says" in tour(visit(reported({"all": reviews(1)})))


def test_hostile_text_stays_text_and_a_lone_review_is_not_on_top(reported, project, cli, visit):
    rows, formula = reviews(300), f"=cmd|{HOSTILE}"
    for at, row in enumerate(rows[:20]):
        row |= {"hotel": formula, "review_id": f"{HOSTILE}{at}", HOSTILE: HOSTILE, "stars": 1}
        own = " ".join(f"{at}.{word}" for word in range(9))  # or else they would be copies
        row["text"] = [f"The staff was rude and hostile {HOSTILE.replace('<', '&lt;')}", own]
    for row in rows[20:]:
        row[HOSTILE] = "__proto__"
    rows[-1] |= {"hotel": "Lone Star", "text": "The staff was outstanding! " * 40}
    page = visit(reported({"all": rows}, keep=[HOSTILE]), "view=items&sort-items=-Service")
    assert first_column(page, "items")[-1] == "Lone Star"
    assert f"'{formula}" in [row["Item"] for row in exported(page, "items")]
    page.get_by_role("link", name="=cmd").click()
    expect(page.locator("h1")).to_have_text(formula)
    assert shlex.split(page.locator("code").inner_text())[-1] == f"--item={formula}"
    page.locator(".passage").first.click()
    expect(page.locator("dialog")).to_contain_text(f"hostile {HOSTILE}")
    assert HOSTILE in tour(page)
    assert page.locator("img, main script").count() == 0 and page.title() != "run"


def test_contacts_are_masked_and_passages_stay_marked(reported, visit, project, cli):
    passage = "The staff was rude and hostile, so write to jo@example.com or call 312-555-0142."
    own = {"hotel": "Inn", "stars": 1, "text": f"😀😀 We came on Monday. {passage} It rained."}
    rows = reviews(60)
    file = reported({"all": [rows[0] | own, *rows[1:]]})
    page = visit(file, "view=item&id=Inn")
    page.locator(".passage").first.click()
    expect(page.locator("mark")).to_contain_text("The staff was rude and hostile, so write to •••")
    for shown in (file.read_text(), cli("drivers", project.config, "--item=Inn", "--json").out):
        assert "example.com" not in shown and "555" not in shown.partition("call ")[2][:20]


def test_right_to_left_text_keeps_its_direction(reported, visit):
    own = {
        "hotel": "فندق النخيل",
        "stars": 1,
        "text": "كان الموظفون سيئين جدا: staff rude, hostile!",
    }
    rows = reviews(60)
    page = visit(reported({"all": [rows[0] | own, *rows[1:]]}), "view=items")
    page.get_by_label("Search the items").fill("النخيل")
    page.get_by_role("link", name=own["hotel"]).click()
    page.locator(".passage").first.click()
    for selector in ("h1 bdi", ".passage", "dialog .whole"):
        expect(page.locator(selector).first).to_have_css("direction", "rtl")
    expect(page.locator(".lead")).to_have_css("direction", "ltr")
    tour(page)


@pytest.mark.parametrize(("column", "settings"), [("product_title", {}), ("x", {"item_name": "x"})])
def test_items_go_by_their_latest_names(reported, visit, project, cli, column, settings):
    rows = [
        row | {"hotel": f"B0{at % 2}", column: "Kettle" if at % 2 else f"Café {row['posted']:%b}"}
        for at, row in enumerate(reviews(200))
    ]
    page = visit(reported({"all": rows}, settings, keep=[column]), "view=items")
    assert first_column(page, "items") == ["Café Dec", "Kettle"]
    for wanted in ("cafe", "b00"):
        page.get_by_label("Search the items").fill(wanted)
        assert first_column(page, "items") == ["Café Dec"]
    cli("report", project.config, "--item=kettle", f"--output={project.folder}/own.html")
    expect(visit(project.folder / "own.html").locator(".subtitle")).to_contain_text("B01")


def test_of_50_000_items_the_largest_are_there_and_the_page_says_so(reported, visit, project, cli):
    (row,), name = reviews(1), "An item whose name is as long as a shop's listing, with its size"
    rows = [
        row | {"review_id": at, "hotel": f"{name} {at % 50_000:05}", "text": "The staff was rude."}
        for at in range(50_010)
    ]
    file = reported({"all": rows})
    assert file.stat().st_size < 15_000_000
    page = visit(file, "view=items")
    assert first_column(page, "items")[0] == f"{name} 00000"
    page.get_by_label("Search the items").fill(f"{name} 49999")
    expect(page.locator(".warning")).to_contain_text("items with the most reviews, of 50,000")
    option = shlex.split(page.locator(".warning code").inner_text())[-1]
    cli("report", project.config, option, f"--output={project.folder}/own.html")
    expect(visit(project.folder / "own.html").locator("h1")).to_have_text(f"{name} 49999")


def test_quotes_give_way_to_keep_the_size(reported, monkeypatch, visit):
    rows = [row | {"text": f"{row['text']} {'<' * 2000}"} for row in reviews(300)]
    monkeypatch.setattr(report_page, "MAX_BYTES", 900_000)
    file = reported({"all": rows})
    assert 800_000 < file.stat().st_size < 900_000
    assert "Complaints, in their words" in tour(visit(file))


def test_a_notebook_shows_the_same_picture(model, visit, tmp_path):
    result = model.analyze([f"The staff was rude. {HOSTILE.replace('<', '&lt;')}", *["Fine."] * 30])
    (tmp_path / "cell.html").write_text(f"<meta charset=utf-8>{result._repr_html_()}", "utf-8")
    shown = visit(tmp_path / "cell.html").locator("body").inner_text()
    assert f"Predicted {result.ratings['predicted'][0].as_py():.2f} for overall" in shown
    assert "<script>" in shown and "20 of 31 reviews" in shown
    assert "0 of 0" in model.analyze([])._repr_html_()
