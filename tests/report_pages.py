"""Read the report in a browser."""

import csv
import io
import re
from pathlib import Path

# Visits every view that a link leads to, but only the first few items and topics.
_TOUR = """async () => {
    const [waiting, seen, texts, wide] = [[""], {}, {}, []];
    for (const hash of waiting) {
        location.hash = hash || "view=summary";
        await new Promise((done) => setTimeout(done));
        document.querySelectorAll("details").forEach((details) => (details.open = true));
        texts[location.hash] = document.querySelector("main").innerText;
        if (document.documentElement.scrollWidth > innerWidth) wide.push(hash);
        for (const { hash: next } of document.querySelectorAll("a")) {
            const view = new URLSearchParams(next.slice(1)).get("view");
            if (waiting.includes(next)) continue;
            seen[view] = (seen[view] ?? 0) + 1;
            if (seen[view] <= 3) waiting.push(next);
        }
    }
    location.hash = "view=summary";
    await new Promise((done) => setTimeout(done));
    return { texts, wide };
}"""


def tour(page):
    """Check every kind of view on a screen of 320 px, and return all their text."""
    page.set_viewport_size({"width": 320, "height": 640})
    found = page.evaluate(_TOUR)
    page.set_viewport_size({"width": 1280, "height": 720})
    assert not found["wide"]
    for address, text in found["texts"].items():
        for fault in ("NaN", "undefined", "null", "Infinity", "[object", "no such view"):
            assert fault not in text, (address, text)
    return "\n".join(found["texts"].values())


def menu(page):
    return page.locator("nav a").all_inner_texts()


def table(page, name):
    return page.locator(f".table[data-name='{name}']")


def first_column(page, name):
    return table(page, name).locator("tbody td:first-child > :first-child").all_inner_texts()


def downloaded(page, button):
    with page.expect_download() as download:
        button.click()
    return Path(download.value.path()).read_text(encoding="utf-8-sig")


def exported(page, name):
    """Press a table's button, and return the rows of the CSV file that the browser saves."""
    text = downloaded(page, table(page, name).get_by_text("Export CSV"))
    return list(csv.DictReader(io.StringIO(text, newline="")))


def printed_pages(page):
    return [len(re.findall(rb"/Type /Page\b", page.pdf(format=size))) for size in ("A4", "Letter")]
