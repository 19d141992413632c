"""`wmil tune`: search the settings on the validation split, and print the best as TOML."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

from wmil.errors import DivergenceError
from wmil.evaluation.sentences import segmentation_scores
from wmil.segment.selection import FEATURES, Choice, LabelTrial, importance, search_features
from wmil.training.validation import MIN_GAIN
from wmil_jobs.config import Config, load_config
from wmil_jobs.warehouse.stages import Train
from wmil_pipeline.runners.invocation import Run, running
from wmil_pipeline.tasks import Learn
from wmil_pipeline.trained import Trained

# Only settings that leave the features as they are. None stands for multiples of the current rate.
SEARCHED: dict[tuple[str, str], list[Any] | None] = {
    ("train", "learning_rate"): None,
    ("model", "attention"): ["softmax", "sigmoid"],
    ("train", "dropout"): [0.0, 0.2, 0.35],
    ("model", "length_exponent"): [0.15, 0.3, 0.45],
    ("train", "l2"): [0.0, 1e-4],
}


def _changed(config: Config, section: str, key: str, value: Any) -> Config:
    return config.model_copy(
        update={section: getattr(config, section).model_copy(update={key: value})}
    )


def _toml(settings: dict[str, Any]) -> Iterator[str]:
    return (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in settings.items())


def _error(run: Run, stage: Train) -> float:
    """Each trial is an ordinary stage, so the next `wmil run` finds the winner already trained."""
    if not stage.is_done():
        try:
            run.shared.run(stage)
        except DivergenceError:
            return float("inf")
    return float(stage.stats["mse"])


def _tune_ratings(run: Run, path: str, trained: Trained) -> Iterator[str]:
    stage = trained.stage.training
    run.build(Learn.of(path, stage.features))
    best, start = run.config, _error(run, stage)
    lowest = start
    rate = stage.stats["learning_rate"]
    for (section, key), values in SEARCHED.items():
        if key == "length_exponent" and not best.model.traits.has_length_exponent:
            continue
        for value in values or [rate / 4, rate / 2, rate * 2]:
            candidate = _changed(best, section, key, value)
            error = _error(run, Train(candidate, stage.through))
            run.shared.display.say(f"{section}.{key} = {value}: {error / start - 1:+.1%}")
            if error < lowest * (1 - MIN_GAIN):
                best, lowest = candidate, error
    reviews, gain = stage.stats["validation_reviews"], 1 - lowest / start
    yield f"# The squared error on {reviews:,} validation reviews is {gain:.1%} lower with"
    yield "# these settings. They were chosen there, so check the gain with `wmil evaluate --test`."
    for section in ("model", "train"):
        yield f"\n[{section}]"
        yield from _toml(getattr(best, section).model_dump(exclude_none=True))


def _tune_segmenter(run: Run, trial: LabelTrial, l2: float) -> Iterator[str]:
    @cache
    def scores(features: Choice) -> dict[str, float]:
        run.shared.display.step(" ".join(features) or "no MIR features")
        found = trial.with_features(features, l2)
        measures = segmentation_scores(found, trial.allowed, trial.labelled.text.offsets)
        return {m.task: m.value for m in measures if m.metric == "accuracy"}

    tried = search_features(lambda features: scores(features).get("segmentation", 0))
    current = tuple(name for name in FEATURES if name in run.config.segment.features)
    tried[current] = scores(current).get("segmentation", 0)
    best = max(tried, key=lambda features: tried[features])
    ranks = importance(tried), importance({f: scores(f).get("summary", 0) for f in tried})
    yield f"\n# Cross-validated segmentation accuracy: {tried[best]:.1%} with these features,"
    yield f"# {tried[current]:.1%} with the present ones, and {tried[()]:.1%} with none."
    yield "# Of the five best sets that beat none, the share that has each feature:"
    yield "#   feature  segmentation  summary"
    for name in sorted(FEATURES, key=lambda name: -ranks[0][name]):
        yield f"#   {name:<8} {ranks[0][name]:>12.0%} {ranks[1][name]:>8.0%}"
    yield "[segment]"
    yield from _toml(run.config.segment.model_dump(exclude_none=True) | {"features": best})


def tune(path: str, verbose: bool) -> None:
    with running(load_config(path), "tune", verbose) as run:
        trained = Trained.build(run, path)
        lines = list(_tune_ratings(run, path, trained))
        if trial := trained.label_trial():
            with run.shared.display.stage("crf", None):
                lines += _tune_segmenter(run, trial, trained.stage.stats["segmentation"]["l2"])
    print("\n".join(lines))
