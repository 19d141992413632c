"""`wmil tune`: search the settings on the validation split, and print the best as TOML."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from wmil.errors import DivergenceError
from wmil.evaluation.sentences import segmentation_scores
from wmil.segment.selection import FEATURES, Choice, LabelTrial, importance, search_features
from wmil.settings import has_ratings
from wmil.training.validation import MIN_GAIN
from wmil_jobs.config import load_config
from wmil_jobs.observe import Goal
from wmil_jobs.stages import Train
from wmil_pipeline.commands.trained import Trained
from wmil_pipeline.runners.invocation import Run, running
from wmil_pipeline.terminal.printing import as_toml

Setting = str | float

# Only settings that leave the features as they are. None stands for multiples of the current rate.
SEARCHED: dict[str, list[Setting] | None] = {
    "train.learning_rate": None,
    "model.attention": ["softmax", "sigmoid"],
    "train.dropout": [0.0, 0.2, 0.35],
    "model.length_exponent": [0.15, 0.3, 0.45],
    "train.l2": [0.0, 1e-4],
}


def _lines_of(settings: dict[str, object]) -> Iterator[str]:
    return (f"{key} = {as_toml(value)}" for key, value in settings.items())


def _error(run: Run, trial: Train) -> float:
    """Train, and return the validation error. `wmil run` later finds the winner already trained."""
    try:
        run.reach(Goal(trial.config, stage=trial))
    except DivergenceError:
        return float("inf")
    return float(trial.result.mse)


def _tune_ratings(run: Run, trained: Trained) -> Iterator[str]:
    """Try one setting at a time, and keep each value that lowers the error."""
    current = trained.stage.result
    best, start = trained.stage.training, current.mse
    lowest, rate = start, current.learning_rate
    for name, values in SEARCHED.items():
        if name == "model.length_exponent" and not run.config.model.traits.has_length_exponent:
            continue
        for value in values or [rate / 4, rate / 2, rate * 2]:
            section, key = name.split(".")
            changed = getattr(best.config, section).model_copy(update={key: value})
            trial = replace(best, config=best.config.model_copy(update={section: changed}))
            error = _error(run, trial)
            run.shared.display.say(f"{name} = {value}: {error / start - 1:+.1%}")
            if error < lowest * (1 - MIN_GAIN):
                best, lowest = trial, error
    reviews, gain = current.validation_reviews, 1 - lowest / start
    yield f"# The squared error on {reviews:,} validation reviews is {gain:.1%} lower with"
    yield "# these settings. They were chosen there, so check the gain with `wmil evaluate --test`."
    for section in ("model", "train"):
        yield f"\n[{section}]"
        yield from _lines_of(getattr(best.config, section).model_dump(exclude_none=True))


def _tune_segmenter(run: Run, trial: LabelTrial, l2: float) -> Iterator[str]:
    """Search the CRF's features by cross-validation, and yield the best as lines of TOML."""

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
    yield from _lines_of(run.config.segment.model_dump(exclude_none=True) | {"features": best})


def tune(path: str, verbose: bool) -> None:
    with running(load_config(path), path, "tune", verbose) as run:
        trained = Trained.build(run)
        lines = list(_tune_ratings(run, trained)) if has_ratings(run.config.aspects) else []
        if trial := trained.label_trial():
            with run.shared.display.stage("crf", None):
                l2 = trained.stage.result.segmentation.l2
                assert l2 is not None  # it was chosen when the labels were learned
                lines += _tune_segmenter(run, trial, l2)
    print("\n".join(lines))
