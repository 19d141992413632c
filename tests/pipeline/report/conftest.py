import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.publisher import Publisher


@pytest.fixture(scope="package")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a file, and checks afterwards that no script failed and nothing else was asked for."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 720}, offline=True), []
    page.set_default_timeout(20_000)
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda message: faults.append(message.text))
    page.on(
        "request", lambda request: request.is_navigation_request() or faults.append(request.url)
    )

    def opened(file, address=""):
        page.goto("about:blank")
        page.goto(f"{file.as_uri()}#{address}")
        return page

    yield opened
    page.close()
    assert not faults


@pytest.fixture
def reported(finished, project, cli):
    """Publishes batches of rows, given by name, and returns the file of their report."""

    def report(batches, settings=None, **options):
        publisher = Publisher.with_model_of(finished, project.configure(input=settings or {}))
        for name, rows in batches.items():
            publisher.publish(name, rows, **options)
        cli("report", project.config)
        return project.warehouse / "report.html"

    return report
