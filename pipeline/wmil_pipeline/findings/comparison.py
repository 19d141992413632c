"""`wmil compare`: two slices of the reviews side by side, and why their mean ratings differ."""

import numpy as np

from wmil.errors import SettingsError
from wmil.inference.comparisons import MIN_RATINGS, A, B, compare
from wmil.inference.contrasts import FALSE_DISCOVERY_RATE
from wmil.inference.costs import Z
from wmil_pipeline.findings.extract.tables import Extract, Row
from wmil_pipeline.findings.views import Views

_JOIN = "JOIN _sides USING (key)"


def _choose_sides(extract: Extract, conditions: tuple[str, str]) -> tuple[np.ndarray, int]:
    """Make the table `_sides`. Return each side's number of reviews, and those that met both."""
    for name, condition in zip(("_a", "_b"), conditions, strict=True):
        extract.select(name, condition)
    extract.db.execute("""
        CREATE OR REPLACE TEMP TABLE _met AS
        SELECT key, key IN (FROM _a) AS in_a, key IN (FROM _b) AS in_b FROM _numbered""")
    sql = "SELECT sum(in_a::INT), sum(in_b::INT), sum((in_a AND in_b)::INT) FROM _met"
    ((*met, both),) = extract.db.execute(sql).fetchall()
    for condition, count in zip(conditions, met, strict=True):
        if not count:
            raise SettingsError(
                f"No review meets the condition {condition!r}. Try it in `wmil query`."
            )
    if met == [both, both]:
        raise SettingsError("Both conditions choose the same reviews. Change one of them.")
    smaller = int(np.argmin(met))
    extract.db.execute(f"""
        CREATE OR REPLACE TEMP TABLE _sides AS
        SELECT key, if(in_a AND in_b, {smaller}, if(in_a, {A}, {B})) AS side
        FROM _met WHERE in_a OR in_b""")
    return np.array(met) - both * (np.arange(2) != smaller), both


_RATED = f"(FROM _numbered {_JOIN} WHERE rating IS NOT NULL)"


def _from_opinions(views: Views, reviews: np.ndarray) -> tuple[np.ndarray, float]:
    """Tell what each topic adds to A's lead, and what the reviews' lengths do through all topics.

    The regression of the costs is linear, so the mean of a term in A less that in B is its part.
    """
    counts, width = views.counts, len(views.counts.topics)
    side, column, voiced = counts.arrays(f"""
        SELECT side, topic + if(is_complaint, 0, {width}), count(*)
        FROM _opinions JOIN {_RATED} USING (key) GROUP BY ALL""")
    opinions = np.zeros((2, 2 * width))
    opinions[side, column] = voiced
    sql = f"""
        SELECT sum(complaints_rate), sum(praise_rate) FROM {_RATED} JOIN length_rates USING (length)
        GROUP BY side ORDER BY side"""
    usual = np.repeat(np.transpose(counts.arrays(sql)), width, axis=1)
    by_length = opinions.sum(axis=0) * usual / usual.sum(axis=0).clip(1e-9)
    weights, effects = np.array([1, -1]) / reviews, views.regression.effects.value
    of_topics = (weights @ (opinions - by_length) * effects).reshape(2, width).sum(axis=0)
    return of_topics, float(weights @ by_length @ effects)


def _from_items(views: Views, reviews: np.ndarray) -> float:
    side, item, own = views.counts.arrays(
        f"SELECT side, item, count(*) FROM {_RATED} GROUP BY ALL ORDER BY ALL"
    )
    effects = np.append(views.regression.of_items, 0)  # the last is for an item that was not drawn
    return float(
        np.sum((np.array([1, -1]) / reviews)[side] * own * effects.take(item, mode="clip"))
    )


def _ratings(views: Views, is_within_items: bool) -> tuple[Row | None, np.ndarray]:
    """Compare the mean ratings, and return what each topic adds to A's lead."""
    counts = views.counts
    reviews, mean, variance = counts.arrays(
        f"SELECT count(*), avg(rating), var_pop(rating) FROM {_RATED} GROUP BY side ORDER BY side"
    )
    if len(reviews) < 2:
        return None, np.zeros(len(counts.topics))
    of_topics, of_length = _from_opinions(views, reviews)
    # Between different items, what is peculiar to them is no mix, but simply unexplained.
    mix = _from_items(views, reviews) if is_within_items else 0.0
    # The spread of a few reviews says little, so it leans on that of both sides.
    leaning = (reviews * variance + MIN_RATINGS * variance @ reviews / reviews.sum()) / (
        reviews + MIN_RATINGS
    )
    gap, margin = mean[A] - mean[B], Z * np.sqrt(np.sum(leaning / reviews))
    return {
        "is_predicted": counts.extract.meant[counts.aspect] == "predicted",
        "reviews_a": int(reviews[A]),
        "reviews_b": int(reviews[B]),
        "rating_a": mean[A],
        "rating_b": mean[B],
        "difference": gap,
        "difference_low": gap - margin,
        "difference_high": gap + margin,
        "is_clear": bool(abs(gap) > margin),
        "from_topics": of_topics.sum(),
        "from_items": mix,
        "from_length": of_length,
        "unexplained": gap - of_topics.sum() - mix - of_length,
    }, of_topics


def comparison(views: Views, conditions: tuple[str, str]) -> Row:
    """Give what `wmil compare --json` prints. The clearest differences come first."""
    counts = views.counts
    sizes, shared = _choose_sides(counts.extract, conditions)
    found = compare(counts.tally_by("side", _JOIN))
    rating, stars = _ratings(views, found.is_within_items)
    shares = found.complaints / found.reviews.clip(1)
    topics = [
        row
        | {f"reviews_{name}": int(found.complaints[side, at]) for side, name in enumerate("ab")}
        | {f"all_reviews_{name}": int(found.reviews[side, at]) for side, name in enumerate("ab")}
        | {f"share_{name}": shares[side, at] for side, name in enumerate("ab")}
        | {"ratio": found.ratio[at], "q_value": found.q_value[at], "stars": stars[at]}
        | {"is_clear": bool(found.q_value[at] <= FALSE_DISCOVERY_RATE)}
        for at, row in enumerate(counts.topics.select(["topic", "name", "kind"]).to_pylist())
    ]
    return {
        "a": conditions[A],
        "b": conditions[B],
        "reviews_a": int(sizes[A]),
        "reviews_b": int(sizes[B]),
        "shared_reviews": shared,
        "is_within_items": found.is_within_items,
        "rating": rating,
        "topics": sorted(topics, key=lambda row: (row["q_value"], -abs(row["stars"]))),
    }
