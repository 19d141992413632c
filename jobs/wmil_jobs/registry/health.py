"""What a user should know about the model that serves. `wmil run` and `wmil status` print it."""

from wmil_jobs.registry.models import Registry
from wmil_jobs.stages.base import is_intact, read_result
from wmil_jobs.stages.segment import SegmentResult
from wmil_jobs.store.layout import read_manifest

# On a few hundred validation reviews, a model that has learned nothing beats the mean by a percent
# or two as often as not. So its error must be clearly lower.
USEFUL_ERROR_RATIO = 0.95


def model_warnings(registry: Registry) -> list[str]:
    """List the warnings, each with its remedy."""
    model_id = registry.chosen_model
    if not model_id or not is_intact(registry.stored(model_id)):
        return []
    checks = (_weak_aspects, _failed_training, _outgrown_model, _held_back_model, _absent_aspects)
    return [warning for check in checks if (warning := check(registry, model_id))]


def _aspects_of(registry: Registry, model_id: str) -> set[str]:
    card = read_manifest(registry.stored(model_id) / "model/model.json")
    return set(card["settings"]["aspects"]) if card else set()


def _weak_aspects(registry: Registry, model_id: str) -> str | None:
    errors = read_result(registry.stored(model_id), SegmentResult).errors
    weak = [name for name, e in errors.items() if e.rmse >= USEFUL_ERROR_RATIO * e.baseline_rmse]
    if not weak:
        return None
    return (
        f"The model is little or no better than the mean on {', '.join(weak)}, so do not trust its "
        "explanations there. It needs more rated reviews, above all ones with uncommon ratings."
    )


def _failed_training(registry: Registry, model_id: str) -> str | None:
    if not (failure := registry.failed_training):
        return None
    return (
        f"The retraining of {failure.through} failed, so model {model_id} goes on scoring. Each "
        f"run tries again. The cause: {failure.error}"
    )


def _outgrown_model(registry: Registry, model_id: str) -> str | None:
    if registry.failed_training or not registry.is_outgrown:
        return None
    return (
        f"The reviews have grown severalfold since model {model_id}. `wmil run` trains a new one."
    )


def _held_back_model(registry: Registry, _model_id: str) -> str | None:
    latest = registry.ledger.entries[-1]
    if latest.promoted or registry.config.schedule.pin_model:
        return None
    return (
        f"The newest model, {latest.model_id}, was not promoted: {latest.note}. "
        "`wmil promote` lets it serve all the same."
    )


def _absent_aspects(registry: Registry, model_id: str) -> str | None:
    known = _aspects_of(registry, model_id)
    absent = [name for name in registry.config.aspects if name not in known]
    if not absent or not registry.config.input.is_dated:  # an undated run trains for them at once
        return None
    if registry.config.schedule.pin_model:
        remedy = "Remove `schedule.pin_model` and run `wmil train`"
    elif _aspects_of(registry, registry.ledger.entries[-1].model_id) >= set(absent):
        remedy = "The newest model has them: run `wmil promote`"
    else:
        remedy = "Run `wmil train`"
    return (
        f"Model {model_id}, and so the tables, lack these aspects of the settings: "
        f"{', '.join(absent)}. {remedy}, and then `wmil run --rescore` for the days already scored."
    )
