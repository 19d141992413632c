"""How well the predictions agree with the reviewers, and what the model was made from."""

from collections import Counter

from wmil.settings import Aspect, ModelSpec
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.store.layout import Manifest
from wmil_pipeline.findings.extract.tables import Extract, Row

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
    near = tolerance(aspect)
    return extract.rows(f"""
        SELECT count(*) AS reviews, {near}::DOUBLE AS tolerance,
               avg((abs(predicted - observed) <= {near})::INT) AS near,
               avg((abs(predicted - observed) <= 2 * {near})::INT) AS twice_as_far,
               avg((abs(usual - observed) <= {near})::INT) AS near_by_guessing
        FROM {_held_out(name)}, (SELECT avg(observed_{name}) AS usual FROM facts)""")[0]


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
               count(*) FILTER (predicted >= 0.5 AND observed >= 0.5) AS found
        FROM {_held_out(name)}""")[0]


def check_of(extract: Extract, name: str, aspect: Aspect) -> Row | None:
    """Compare an aspect's predictions with the answers of reviews that were not trained on."""
    if not aspect.column:
        return None
    check = _of_label(extract, name) if aspect.label else _of_rating(extract, name, aspect)
    return check if check["reviews"] else None


def _settings(spec: ModelSpec) -> dict[str, str]:
    """Write each section on a line. Paths lose their folders, since the report is passed on."""
    sections = spec.model_dump(mode="json", exclude={"aspects", "topics"}, exclude_none=True)
    return {
        section: ", ".join(f"{k} = {str(v).split('/')[-1][:100]}" for k, v in values.items())
        for section, values in sections.items()
    }


def provenance(snapshot: Snapshot, card: Manifest, spec: ModelSpec) -> Row:
    training, batches = card["training"], snapshot.counted
    rejects = sum((Counter(batch.result.rejects) for batch in batches), Counter[str]())
    return {
        "model_id": card["model_id"],
        "kind": spec.model.kind,
        "training_reviews": training["training_reviews"],
        "curve": training["curve"],
        "best_round": training["best_round"],
        "warnings": [warning[:400] for warning in training["segmentation"]["warnings"][:10]],
        "settings": _settings(spec),
        "batches": len(batches),
        "damaged_batches": len(snapshot.damaged),
        "has_other_models": any(b.manifest["model_id"] != card["model_id"] for b in batches),
        "rejects": [(reason[:80], count) for reason, count in rejects.most_common(20)],
    }
