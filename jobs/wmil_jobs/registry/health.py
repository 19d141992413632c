"""What a user should know about the model that serves. `wmil run` and `wmil status` print it."""

from collections.abc import Iterator

from wmil_jobs.registry.models import Registry
from wmil_jobs.stages.base import is_intact, read_result
from wmil_jobs.stages.segment import SegmentResult
from wmil_jobs.store.layout import read_manifest

# On a few hundred validation reviews, a model that has learned nothing beats the mean by a percent
# or two as often as not. So its error must be clearly lower.
USEFUL_ERROR_RATIO = 0.95


def _aspects_of(registry: Registry, model_id: str) -> set[str]:
    card = read_manifest(registry.stored(model_id) / "model/model.json")
    return set(card["settings"]["aspects"]) if card else set()


def model_warnings(registry: Registry) -> Iterator[str]:
    """Yield the warnings, each with its remedy."""
    config, model_id = registry.config, registry.chosen_model
    if not model_id or not is_intact(registry.stored(model_id)):
        return
    errors = read_result(registry.stored(model_id), SegmentResult).errors
    if weak := [
        name for name, e in errors.items() if e.rmse >= USEFUL_ERROR_RATIO * e.baseline_rmse
    ]:
        yield (
            f"The model is little or no better than the mean on {', '.join(weak)}, so do not trust "
            "its explanations there. It needs more rated reviews, above all ones with uncommon "
            "ratings."
        )
    if failure := registry.failed_training:
        yield (
            f"The retraining of {failure.through} failed, so model {model_id} goes on scoring. "
            f"Each run tries again. The cause: {failure.error}"
        )
    elif registry.is_outgrown:
        yield (
            f"The reviews have grown severalfold since model {model_id}. `wmil run` trains a new "
            "one."
        )
    latest, known = registry.ledger.entries[-1], _aspects_of(registry, model_id)
    if not (latest.promoted or config.schedule.pin_model):
        yield (
            f"The newest model, {latest.model_id}, was not promoted: {latest.note}. "
            "`wmil promote` lets it serve all the same."
        )
    absent = [name for name in config.aspects if name not in known]
    if absent and config.input.is_dated:  # an undated run trains for them at once
        remedy = "Run `wmil train`"
        if config.schedule.pin_model:
            remedy = "Remove `schedule.pin_model` and run `wmil train`"
        elif _aspects_of(registry, latest.model_id) >= set(absent):
            remedy = "The newest model has them: run `wmil promote`"
        yield (
            f"Model {model_id}, and so the tables, lack these aspects of the settings: "
            f"{', '.join(absent)}. {remedy}, and then `wmil run --rescore` for the days already "
            "scored."
        )
