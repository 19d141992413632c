"""How well the predictions agree with the reviewers, and what the model was made from."""

from collections import Counter

from wmil.inference.corrections import Labels
from wmil.inference.costs import Z
from wmil.settings import Aspect, ModelSpec
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.store.layout import Manifest
from wmil_pipeline.findings.extract.tables import Extract, Row

GOOD_ENOUGH = 0.7  # the precision and the recall of a topic, or the F1 of polarity, that pass
MIN_JUDGED = 5  # labelled reviews with a topic, below which its accuracy is not told
STEPS = 10  # reviewers' ratings are rounded to so many steps of their scale, where they have more


def tolerance(aspect: Aspect) -> float:
    """Return the error that counts as near: half a star, or an eighth of an unusual scale."""
    span = aspect.bounds[1] - aspect.bounds[0]
    return 0.5 if 2 <= span <= 10 else span / 8


def _held_out(name: str) -> str:
    return f"""(
        SELECT observed_{name}::DOUBLE AS observed, predicted_{name}::DOUBLE AS predicted
        FROM facts WHERE NOT in_training AND observed_{name} + predicted_{name} IS NOT NULL)"""


def _of_rating(extract: Extract, name: str, aspect: Aspect) -> Row:
    """Set the predictions beside the one rating that is near most often."""
    near = tolerance(aspect)
    guesses = f"""
        WITH given AS (
            SELECT round(observed, 1) AS guess, count(*) AS reviews FROM {_held_out(name)}
            GROUP BY ALL)
        SELECT one.guess FROM given one JOIN given other ON abs(one.guess - other.guess) <= {near}
        GROUP BY ALL ORDER BY sum(other.reviews) DESC, 1 LIMIT 1"""
    return extract.rows(f"""
        SELECT count(*) AS reviews, {near}::DOUBLE AS tolerance, any_value(guess)::DOUBLE AS guess,
               avg(is_near) AS near, avg(is_guessed) AS near_by_guessing,
               avg((abs(predicted - observed) <= 2 * {near})::INT) AS twice_as_far,
               avg(is_near - is_guessed) > {Z} * stddev_pop(is_near - is_guessed) / sqrt(count(*))
                   AS has_passed
        FROM (
            SELECT *, (abs(predicted - observed) <= {near})::INT AS is_near,
                   (abs(guess - observed) <= {near})::INT AS is_guessed
            FROM {_held_out(name)}, ({guesses}))""")[0]


def by_rating(extract: Extract, name: str, aspect: Aspect) -> list[Row]:
    """Give the mean prediction for each rating that the reviewers gave."""
    step = (aspect.bounds[1] - aspect.bounds[0]) / STEPS
    return extract.rows(f"""
        SELECT round(avg(observed), 2) AS given, count(*) AS reviews,
               round(avg(predicted), 3) AS mean
        FROM {_held_out(name)} GROUP BY round(observed / {step}) HAVING reviews >= 5
        ORDER BY given""")


def _of_label(extract: Extract, name: str) -> Row:
    return extract.rows(f"""
        SELECT count(*) AS reviews, count(*) FILTER (observed >= 0.5) AS yeses,
               count(*) FILTER (predicted >= 0.5) AS flagged,
               count(*) FILTER (predicted >= 0.5 AND observed >= 0.5) AS found,
               found >= greatest(yeses, flagged, 1) / 2 AS has_passed
        FROM {_held_out(name)}""")[0]


def check_of(extract: Extract, name: str, aspect: Aspect) -> Row | None:
    """Compare an aspect's predictions with the answers of reviews that were not trained on."""
    if not aspect.column:
        return None
    check = _of_label(extract, name) if aspect.label else _of_rating(extract, name, aspect)
    return check if check["reviews"] else None


def topic_check(labels: Labels | None) -> Row | None:
    """Tell how right a topic is on the randomly drawn labels, if enough of them bear on it."""
    if not labels or max(labels.truth.sum(), labels.detected.sum()) < MIN_JUDGED:
        return None
    precision, recall = labels.accuracy()
    return {
        "reviews": len(labels.truth),
        "labelled": int(labels.truth.sum()),
        "detected": int(labels.detected.sum()),
        "precision": precision,
        "recall": recall,
        "has_passed": min(precision or 0, recall or 0) >= GOOD_ENOUGH,
    }


def _settings(spec: ModelSpec) -> dict[str, str]:
    """Write each section on a line. Paths lose their folders, since the report is passed on."""
    sections = spec.model_dump(mode="json", exclude={"aspects", "topics"}, exclude_none=True)
    return {
        section: ", ".join(f"{k} = {str(v).split('/')[-1][:100]}" for k, v in values.items())
        for section, values in sections.items()
    }


def provenance(snapshot: Snapshot, card: Manifest, spec: ModelSpec) -> Row:
    training, batches = card["training"], snapshot.counted
    polarity = training.get("polarity")
    rejects = sum((Counter(batch.result.rejects) for batch in batches), Counter[str]())
    return {
        "model_id": card["model_id"],
        "kind": spec.model.kind,
        "training_reviews": training["training_reviews"],
        "curve": training["curve"],
        "best_round": training["best_round"],
        "warnings": [warning[:400] for warning in training["segmentation"]["warnings"][:10]],
        "polarity": polarity and polarity | {"has_passed": polarity["after"] >= GOOD_ENOUGH},
        "settings": _settings(spec),
        "batches": len(batches),
        "damaged_batches": len(snapshot.damaged),
        "has_other_models": any(b.manifest["model_id"] != card["model_id"] for b in batches),
        "rejects": [(reason[:80], count) for reason, count in rejects.most_common(20)],
    }
