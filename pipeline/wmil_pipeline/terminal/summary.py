"""What a command prints when it has finished."""

from collections import Counter
from collections.abc import Iterable, Sequence

from wmil_jobs.config import Config
from wmil_jobs.plan import Step
from wmil_jobs.sources import source_of
from wmil_jobs.stages.ingest import day_of
from wmil_jobs.stages.score import ScoreResult
from wmil_jobs.stages.segment import SegmentationReport
from wmil_jobs.stages.train import RatingError, TrainResult
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.storage import Location
from wmil_pipeline.days import describe_days
from wmil_pipeline.terminal.printing import print_table, printable


def _print_errors(by: str, errors: dict[str, RatingError]) -> None:
    rows = (
        (name, f"{error.reviews:,}", f"{error.rmse:.3f}", f"{error.baseline_rmse:.3f}")
        for name, error in errors.items()
    )
    print_table([by, "reviews", "error", "always the mean"], rows, numeric=(1, 2, 3))


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"Warning: {printable(warning, limit=None)}")


def print_input_warnings(config: Config, addresses: list[str | None]) -> None:
    """Name what will not be read at each address. Every run does, even one with nothing to do."""
    for address in filter(None, addresses):
        print_warnings(source_of(config, address).warnings())


def _describe(names: Sequence[str]) -> str:
    """List batches briefly, with consecutive days as a range."""
    days = describe_days(sorted(filter(None, map(day_of, names))))
    return ", ".join(filter(None, [*(name for name in names if not day_of(name)), days]))


def print_kept(batches: list[str]) -> None:
    """Name the batches that count although their input has gone."""
    if batches:
        print(
            f"The input of {_describe(batches)} is gone. Its reviews are kept, and still count; "
            "`wmil drop` removes a batch."
        )


def print_plan(steps: list[Step]) -> None:
    if not steps:
        print("`wmil run` has nothing to do.")
        return
    print("`wmil run` would take these steps. One may turn out needless, or lead to another.")
    rows = ((step.action, _describe(step.names), step.reason or "") for step in steps)
    print_table(["step", "batches or jobs", "why"], rows, limit=400)


def print_model(folder: Location) -> None:
    """Print a model's errors, and what it takes each aspect to be about."""
    card = (folder / "model.json").read_json()
    training = TrainResult.model_validate(card["training"])
    segmentation = SegmentationReport.model_validate(card["training"]["segmentation"])
    title = f"\nModel {card['model_id']}, trained on {training.training_reviews:,} reviews."
    if training.errors:
        print(title, "Root-mean-square error on held-out reviews:")
        _print_errors("aspect", training.errors)
    else:
        print(title)
    if segmentation.aspects:
        print("\nWhat the sentences are about. If an aspect's words look wrong, give it keywords:")
        rows = (
            (name, f"{profile.share:.0%}", ", ".join(profile.words[:9]))
            for name, profile in segmentation.aspects.items()
        )
        print_table(["aspect", "sentences", "telling words"], rows, numeric=(1,))
    if segmentation.accuracy is not None:
        print(
            f"Learned from {segmentation.labelled_reviews:,} labelled reviews; "
            f"{segmentation.accuracy:.1%} of their sentences are right in cross-validation."
        )
    if fit := card["training"].get("polarity"):
        print(
            f"Learned polarity from {fit['sentences']:,} labelled sentences: their macro-F1 is "
            f"{fit['after']:.0%} in cross-validation, and {fit['before']:.0%} without them."
        )
    print_warnings(segmentation.warnings)


def _what_was_read(config: Config, reviews: int, rejects: Counter[str]) -> str:
    """Say in one line which columns were read, and how many records were left out and why."""
    rated = ", ".join(aspect.column for aspect in config.aspects.values() if aspect.column)
    ratings = f"ratings from {rated}" if rated else "no ratings"
    columns = f"text from {', '.join(config.input.text)}; {ratings}"
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in rejects.most_common())
    left_out = f"{rejects.total():,} were rejected ({reasons})" if rejects else "none was rejected"
    return f"Read {reviews + rejects.total():,} records ({printable(columns, 300)}); {left_out}."


def print_batches(
    config: Config, batches: dict[str, ScoreResult], with_errors: bool = False
) -> None:
    """Print the totals of the batches, which are given by name."""
    total = Counter[str]()
    rejects = sum((Counter(result.rejects) for result in batches.values()), Counter[str]())
    for result in batches.values():
        total.update(reviews=result.reviews, sentences=result.sentences, summaries=result.summaries)
    complaints = sum(result.complaints for result in batches.values())
    left = sum(result.complaints_without_topic for result in batches.values())
    title = f"Batch {next(iter(batches))}" if len(batches) == 1 else f"{len(batches):,} batches"
    counts = ", ".join(f"{count:,} {name}" for name, count in total.items())
    print(f"\n{_what_was_read(config, total['reviews'], rejects)}\n{title}: {counts}.")
    if complaints:
        print(
            f"{left / complaints:.0%} of the {complaints:,} complaints have no topic; general "
            "verdicts are among them. `wmil topics` lists the topics."
        )
    if len(batches) == 1:
        (result,) = batches.values()
        for by, errors, is_wanted in (
            ("aspect", result.errors_by_aspect, with_errors),
            ("language", result.errors_by_language, config.input.language_column),
        ):
            if is_wanted and errors:
                print(f"Error by {by}, on its rated reviews that the model did not train on:")
                _print_errors(by, errors)
    print(f"The tables are in {Warehouse.of(config).root}")
