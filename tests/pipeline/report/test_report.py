"""The report and the notebook's picture, as a browser shows them."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.helpers import documented, reviews
from wmil_jobs.config import load_config
from wmil_jobs.warehouse.layout import Warehouse
from wmil_jobs.warehouse.snapshot import Snapshot
from wmil_pipeline.report import page as report_page

pytestmark = pytest.mark.usefixtures("spark")
HOSTILE = """<script>document.title='run'</script><img src=x onerror=alert(1) {{ 7*7 }} {% "' """
BARE = {
    "input": {"item": None, "date": None},
    "aspects.service": None,
    "aspects.breakfast": None,
}


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a file on a phone's screen, and checks that it asked for nothing else."""
    page, requests = browser.new_page(viewport={"width": 375, "height": 700}, offline=True), []
    page.on("request", lambda request: requests.append(request.url))

    def opened(file):
        requests.clear()
        page.goto(file.as_uri())
        assert requests == [file.as_uri()]
        return page

    yield opened
    page.close()


def sections(page):
    return page.locator("section").evaluate_all("all => all.map(section => section.id)")


def fits_the_screen(page):
    page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_report_shows_the_figures_of_the_tables(finished, visit):
    page = visit(finished.warehouse / "report.html")
    assert sections(page) == ["glance", "aspects", "topics", "items", "reviews", "trust"]
    ratings = finished.table("ratings").to_pandas()
    for at, (_, mean) in enumerate(ratings.groupby("aspect", sort=False).predicted.mean().items()):
        expect(page.locator(f"#aspect-{at} .big")).to_have_text(f"{mean:.2f}")
        expect(page.locator(f"#aspect-{at} svg")).to_be_visible()
    expect(page.locator("#trust")).to_contain_text("exact repeat")
    assert fits_the_screen(page)


def test_the_switch_changes_ratings_and_shades_and_items_open(finished, visit):
    page = visit(finished.warehouse / "report.html")
    review = page.locator("#reviews .review").first

    def seen():
        shades = "all => all.map(one => getComputedStyle(one).backgroundColor)"
        return review.inner_text(), review.locator(".sentence").evaluate_all(shades)

    before = seen()
    page.locator("#reviews").get_by_label("service").check()
    assert all(one != other for one, other in zip(before, seen(), strict=True))
    item = page.locator("#items details:visible").first
    expect(item.locator("blockquote").first).to_be_hidden()
    item.locator("summary").click()
    expect(item.locator("blockquote").first).to_be_visible()


def test_hostile_text_stays_text_and_a_lone_review_is_not_on_top(rerun, cli, visit):
    harsh = {"hotel": HOSTILE, "stars": 5, "text": f"The staff was rude and hostile {HOSTILE}"}
    rows = [row | harsh | {"review_id": f"{HOSTILE}{at}"} for at, row in enumerate(reviews(20))]
    lone = {"review_id": "lone", "hotel": "Lone Star", "text": "The room was spotless! " * 40}
    cli("score", rerun.config, rerun.write("a.csv", [*rows, rows[0] | lone]), "--batch=a")
    cli("report", rerun.config)
    page = visit(rerun.warehouse / "report.html")
    assert fits_the_screen(page)
    assert page.locator("script, img").count() == 0 and page.title() != "run"
    for section in ("#items", "#reviews"):
        expect(page.locator(section)).to_contain_text(HOSTILE[:70])
    expect(page.locator("#items")).not_to_contain_text("Lone Star")


def test_one_aspect_gets_topics_and_no_empty_sections(fresh, cli, visit):
    cli("run", fresh.configure(**BARE).config)
    page = visit(fresh.warehouse / "report.html")
    assert sections(page) == ["aspects", "topics", "reviews", "trust"]
    assert page.locator(".trend").count() == 0
    assert fits_the_screen(page)


def test_the_food_poisoning_example(project, cli, visit):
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
    for review in page.locator("#likeliest .review").all():
        expect(review).to_contain_text(f"{evidence} +")
    assert "likeliest" in sections(page)


def test_lists_shrink_to_keep_the_size(finished, monkeypatch):
    warehouse = Warehouse.of(load_config(finished.config))
    whole = len(report_page.render(Snapshot.of(warehouse)))
    monkeypatch.setattr(report_page, "MAX_BYTES", whole * 0.6)
    assert 0.2 * whole < len(report_page.render(Snapshot.of(warehouse))) < 0.6 * whole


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


def test_a_notebook_shows_the_same_picture(model, visit, tmp_path):
    result = model.analyze([f"The staff was rude. {HOSTILE}", *["Fine."] * 30])
    (tmp_path / "cell.html").write_text(f"<meta charset=utf-8>{result._repr_html_()}", "utf-8")
    page = visit(tmp_path / "cell.html")
    shown = page.locator("body").inner_text()
    assert f"Predicted {result.ratings['predicted'][0].as_py():.2f}" in shown
    assert "<script>" in shown and "20 of 31 reviews" in shown
    assert "0 of 0" in model.analyze([])._repr_html_()
