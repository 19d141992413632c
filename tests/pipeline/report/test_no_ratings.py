"""Feedback that has no stars, from the file to the report."""

import json
import re

from tests.helpers import SETTINGS, reviews
from tests.report_pages import printed_pages, tour

NO_RATINGS = {name: None for name in SETTINGS if "rating" in SETTINGS[name]}


def test_a_run_leaves_out_only_what_needs_stars(spark, project, cli, ask, visit):
    project.configure(**NO_RATINGS).write("reviews.csv", reviews(900))
    printed = cli("run", project.config).out
    assert "The commonest complaints" in printed
    assert printed.count("There are no ratings") == 1
    counted = "SELECT count(predicted), count(baseline), count(DISTINCT aspect) FROM ratings"
    assert ask(project, counted) == [(0, 0, 2)]
    assert ask(project, "SELECT count(stars), max(share) > 0 FROM drivers") == [(0, True)]
    explained = cli("explain", project.config, "The staff were rude. The coffee was lovely.").out
    assert re.findall("negative|positive", explained) == ["negative", "positive"]
    halves = json.loads(cli("compare", project.config, "length(text) > 150", "true", "--json").out)
    assert halves["rating"] is None
    assert halves["topics"]
    assert "with no ratings" in cli("status", project.config).out
    assert "reviews complain of it." in cli("suggest", project.config).out
    assert "neither ratings nor labels" in cli("evaluate", project.config, status=2).err

    page = visit(project.warehouse / "report.html")
    assert "is the commonest" in page.locator(".first").inner_text()
    assert printed_pages(page) == [1, 1]
    assert not re.findall(r".*(?:costliest|predicted|average rating).*", tour(page), re.IGNORECASE)


def test_outside_english_the_encoder_is_needed(project, cli):
    project.configure(**NO_RATINGS, input={"language": "pl"})
    assert "encoder = true" in cli("run", project.config, status=2).err
