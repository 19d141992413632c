"""Check what every view of a report says against its charts, its tables and the warehouse."""

import datetime as dt
import re

import pytest

# Reads each topic, each aspect, the largest items and every way to compare.
_READ_VIEWS = """async () => {
    const text = (root, selector) => [...root.querySelectorAll(selector)].map((e) => e.innerText);
    const { subjects } = JSON.parse(document.getElementById("data-overall").textContent);
    const { ids } = JSON.parse(document.getElementById("data-items").textContent);
    const addresses = [
        ...["summary", "topics", "items", "trust"].map((view) => ({ view })),
        ...subjects.map(({ id, is_topic }) => ({ view: is_topic ? "topic" : "aspect", id })),
        ...ids.slice(0, 150).map((id) => ({ view: "item", id })),
        ...["change", "period", "item"].map((by) => ({ view: "compare", by })),
    ];
    const views = [];
    for (const address of addresses) {
        const shown = new Promise((done) => addEventListener("hashchange", done, { once: true }));
        location.hash = new URLSearchParams({ ...address, n: views.length });
        await shown;
        const main = document.querySelector("main");
        main.querySelectorAll("details").forEach((details) => (details.open = true));
        const rows = (root) =>
            [...root.querySelectorAll("tbody tr")].map((row) => text(row, "td"));
        const trends = [...main.querySelectorAll(".card:has(.line):has(.verdict)")].map((card) => ({
            sentence: card.querySelector(".verdict").innerText,
            named: [...card.querySelectorAll(".verdict time")].map((time) => time.dateTime),
            marked: [...card.querySelectorAll(".mark")].map((mark) => mark.dataset.day),
            points: [...card.querySelectorAll("circle")].map((dot) => ({ ...dot.dataset })),
        }));
        const tables = Object.fromEntries(
            [...main.querySelectorAll(".table")].map((table) => [table.dataset.name, rows(table)]));
        const [lead] = text(main, ".lead, .first");
        views.push({ ...address, lead, trends, tables, text: main.innerText });
    }
    return views;
}"""
_NUMBER = r"([\d,]+(?:\.\d+)?)"


def number(text):
    return float(re.search(_NUMBER, text)[1].replace(",", ""))


def check_trend(trend):
    """The chart marks the dates, and its points lie as the verb says, or there is no verb."""
    assert trend["named"] == trend["marked"], trend
    if not (
        said := re.search(
            rf"(rose|fell)( gradually)? from {_NUMBER}%? to {_NUMBER}", trend["sentence"]
        )
    ):
        return 1
    assert (number(said[4]) > number(said[3])) == (said[1] == "rose"), trend
    day = dt.date.fromisoformat(trend["named"][-1]).isoformat()
    before, after = (
        [float(p["value"]) for p in trend["points"] if (p["start"] < day) == is_early]
        for is_early in (True, False)
    )
    if (
        before and after
    ):  # a level may be shorter than a period, so some point on each side bears it out
        rises, falls = max(after) > min(before), min(after) < max(before)
        assert rises if said[1] == "rose" else falls, trend
    return 3


def check_topic(view, driver, changes):
    side = "praise_" * view["lead"].startswith("Praised")
    if said := re.search(rf"in {_NUMBER} reviews? as detected", view["lead"]):
        assert number(said[1]) == driver[f"{side}reviews"], view
    if said := re.search(rf"That (?:takes|adds) {_NUMBER}", view["lead"]):
        assert 0 < number(said[1]) == pytest.approx(abs(driver[f"{side}stars"]), abs=0.00051), view
    if view["trends"] and not side and driver["kind"] != "praise":
        is_listed = any(c["topic"] == driver["topic"] and not c["item_id"] for c in changes)
        assert bool(view["trends"][0]["named"]) == is_listed, view
    for row in view["tables"].get("items", ()):
        assert number(row[2].split()[-1]) >= 3, view
    return 4


def check_item(view, rows):
    if said := re.search(rf"Its costliest is “(.+?)” in {_NUMBER} of {_NUMBER}", view["lead"]):
        least = min(row["stars"] for row in rows)
        costliest = [(r["reviews"], r["all_reviews"]) for r in rows if r["stars"] < least + 1e-4]
        assert (number(said[2]), number(said[3])) in costliest and number(said[2]) >= 3, view
    assert ("sets it apart" in view["lead"]) == any(row["is_distinct"] for row in rows), view
    if said := re.search(rf"rating is {_NUMBER} .*, (above|below) the {_NUMBER}", view["lead"]):
        assert (number(said[1]) > number(said[3])) == (said[2] == "above"), view
    return 3


def check_summary(view, drivers):
    def named(pattern):
        (name,) = re.findall(f"“([^“]+?)” {pattern}", view["lead"])
        return [row for row in drivers if row["name"].lower() == name.lower().split(" (topic")[0]]

    voiced = [row for row in drivers if row["kind"] != "praise"]
    assert min(voiced, key=lambda row: row["stars"]) in named("is the costliest")
    most = max(row["share"] for row in voiced if row["kind"] != "request")
    assert most in [row["share"] for row in named("is the (?:costliest and the )?commonest")]
    return 2


def check_comparison(view):
    rows = view["tables"].get("comparison", ())
    for _, one, other, difference in rows:
        (a, of_a), (b, of_b) = (
            map(number, cell.split("\n")[-1].split(" of ")) for cell in (one, other)
        )
        assert difference.startswith("−") <= (a / of_a < b / of_b), view
        assert difference.startswith("+") <= (a / of_a > b / of_b), view
    said = re.search(rf"shares, {_NUMBER} differs? by more", view["text"])
    assert sum("more than chance" in row[3] for row in rows) == (number(said[1]) if said else 0)
    return 2 * len(rows) + 1


def check_claims(page, query):
    """Return the number of claims that were checked. `query` gives the rows of some SQL."""
    drivers, of_items, changes = (
        query(f"FROM {view}") for view in ("drivers", "item_drivers", "changes")
    )
    claims = 0
    for view in page.evaluate(_READ_VIEWS):
        assert not re.search(r"NaN|undefined|[−-]0\.0+(?!\d)|\b0\.000 stars", view["text"]), view
        claims += sum(map(check_trend, view["trends"]))
        if view["view"] == "topic":
            (driver,) = (row for row in drivers if row["topic"] == view["id"])
            claims += check_topic(view, driver, changes)
        elif view["view"] == "item":
            claims += check_item(view, [row for row in of_items if row["item_id"] == view["id"]])
        elif view["view"] == "summary":
            claims += check_summary(view, drivers)
        elif view["view"] == "compare":
            claims += check_comparison(view)
    return claims
