"""Reviews as HTML: each sentence with its aspect, and shaded by what it adds to the chosen rating.

The report and notebooks share it. The aspect switch is CSS alone, since notebooks drop scripts.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from jinja2 import BaseLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

# Okabe and Ito's colours, which most colour-blind people can tell apart, and two more of Tol's.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#882255", "#999933")
MAX_SENTENCES = 30

Row = dict[str, Any]


def colour_of(position: int) -> str:
    """Return the colour of the aspect at this position in the settings."""
    return COLOURS[position % len(COLOURS)]


def clip(text: object, limit: int = 400) -> str:
    """Shorten a text to `limit` characters, with an ellipsis."""
    text = str(text)
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def new_environment(loader: BaseLoader) -> Environment:
    """Set up Jinja so that it escapes users' text, with the filter `clip`."""
    environment = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["clip"] = clip
    return environment


@cache
def _macros() -> Any:
    return new_environment(PackageLoader("wmil.render")).get_template("picture.html").module


@dataclass(frozen=True)
class Review:
    """One review's rows as they are drawn. A long review shows only its strongest sentences."""

    ratings: list[Row]  # one per aspect
    sentences: list[Row]  # the strongest, in order
    left_out: list[Row]

    @classmethod
    def of(cls, ratings: list[Row], sentences: list[Row]) -> "Review":
        def strength(sentence: Row) -> float:
            return max(map(abs, sentence["contribution"].values()), default=0)

        ranked = sorted(sentences, key=strength, reverse=True)
        shown = sorted(ranked[:MAX_SENTENCES], key=lambda sentence: sentence["position"])
        return cls(ratings, shown, ranked[MAX_SENTENCES:])

    def rest(self, aspect: str) -> float:
        """Add up what the sentences that are not shown contribute to an aspect's rating."""
        return sum(sentence["contribution"].get(aspect, 0) for sentence in self.left_out)


def gather_reviews(ratings: pa.Table, sentences: pa.Table, aspects: list[str]) -> dict[str, Review]:
    """Group the rows of `ratings` and `sentences` into reviews, by id.

    A review gets a rating row for each of `aspects`, with nulls where it has none.
    """
    rated: defaultdict[str, dict[str, Row]] = defaultdict(dict)
    for row in ratings.to_pylist():
        rated[row["review_id"]][row["aspect"]] = row
    own = defaultdict(list)
    for row in sentences.to_pylist(maps_as_pydicts="strict"):
        own[row["review_id"]].append(row)
    reviews = {}
    for review_id, rows in rated.items():
        blank = next(iter(rows.values())) | dict.fromkeys(["predicted", "observed", "baseline"])
        in_order = [rows.get(name, blank | {"aspect": name}) for name in aspects]
        reviews[review_id] = Review.of(in_order, own[review_id])
    return reviews


def style(aspects: list[str]) -> Markup:
    """Return the style sheet that `switch` and `draw` need for these aspects."""
    return _macros().style(aspects)


def switch(aspects: list[str], selected: str) -> Markup:
    """Draw the buttons that choose an aspect, with `selected` chosen at first.

    Inside an element of class `wmil`, the Nth button shows the elements of class `for-N`.
    """
    return _macros().switch(aspects, selected)


def draw(reviews: list[Review], aspects: list[str]) -> Markup:
    """Draw reviews. For each aspect, the largest contribution among them gets the deepest shade."""
    contributions = [s["contribution"] for review in reviews for s in review.sentences]
    largest = [max([1e-3, *(abs(c.get(name, 0)) for c in contributions)]) for name in aspects]
    return _macros().reviews(reviews, aspects, largest)


def notebook_html(ratings: pa.Table, sentences: pa.Table, limit: int = 20) -> str:
    """Draw the first `limit` reviews of these two tables, as a self-contained piece of HTML."""
    aspects, ids = ratings["aspect"].unique().to_pylist(), ratings["review_id"].unique()
    first = (t.filter(pc.field("review_id").isin(ids[:limit])) for t in (ratings, sentences))
    reviews = list(gather_reviews(next(first), next(first), aspects).values())
    selected = "overall" if "overall" in aspects else next(iter(aspects), "")
    parts = style(aspects), switch(aspects, selected), draw(reviews, aspects)
    return str(_macros().notebook(*parts, len(reviews), len(ids)))
