"""`wmil label`: export the reviews that the segmenter is least sure of, for a person to label."""

import csv
from pathlib import Path

import numpy as np

from wmil.core.ragged import group_sums
from wmil.errors import SettingsError, WmilError
from wmil.segment.assignment import NONE
from wmil.text.bags import TextBags
from wmil.text.hashing import hash_rows
from wmil_jobs.config import load_config
from wmil_jobs.registry.models import Registry
from wmil_jobs.registry.stored_model import load_model
from wmil_jobs.sources.labels import NO_ASPECT, read_labels
from wmil_jobs.stages.training_set import TrainingSet
from wmil_pipeline.commands.destination import destination
from wmil_pipeline.runners.context import read_only
from wmil_pipeline.tasks import latest_training
from wmil_pipeline.terminal.printing import as_spreadsheet_text, printable

SAMPLE_REVIEWS = 20_000
MAX_SENTENCES = 25  # a longer review takes too long to label
# Added to each review's length, so that one doubtful sentence does not put a short review first.
EXTRA_SENTENCES = 4


def _cell(text: str) -> str:
    return as_spreadsheet_text(printable(text, limit=None))


def export_for_labelling(path: str, output: Path, count: int) -> None:
    config = load_config(path)
    if output.exists():
        raise SettingsError(
            f"{output} exists, and may hold labels. Name another file with --output."
        )
    destination(output, config, path)
    model = load_model(Registry(config).current_model())
    with read_only():
        stage = latest_training(config)
        batches = tuple(batch for batch in stage.batches if batch.is_done())
    if not any(batch.result.reviews for batch in batches):
        raise WmilError("The input has not been ingested as it is now. Run `wmil run` first.")
    reviews = TrainingSet.of_batches(config, batches).sample(SAMPLE_REVIEWS)
    text = TextBags.from_reviews(reviews)
    segmentation = model.segmenter.segment(model.rater.rate(text))

    sizes = np.diff(text.offsets)
    # Sentences of a few words are doubtful too, but their labels teach little.
    doubt = (1 - segmentation.confidence.max(axis=1)) * np.minimum(np.diff(text.tokens.offsets), 8)
    if files := stage.label_files:
        done = read_labels(files, list(config.aspects)).text.sentences
        doubt[np.isin(hash_rows(text.sentences), hash_rows(done))] = 0
    worth = group_sums(doubt, text.offsets) / (sizes + EXTRA_SENTENCES) * (sizes <= MAX_SENTENCES)
    chosen = np.argsort(-worth, kind="stable")[:count]

    names = dict(enumerate(model.aspects)) | {NONE: NO_ASPECT}
    with output.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["review_id", "position", "text", "suggested", "labels"])
        for review in chosen:
            review_id = _cell(reviews["review_id"][review].as_py())
            for position, at in enumerate(range(*text.offsets[review : review + 2])):
                sentence = _cell(text.sentences[at].as_py())
                writer.writerow(
                    [review_id, position, sentence, names[segmentation.aspects[at]], ""]
                )
    print(
        f"Wrote {len(chosen):,} reviews to {output}. Fill in `labels` with one or more of "
        f"{', '.join(model.aspects)}, or {NO_ASPECT}; an empty cell means not labelled yet. "
        "Then name the file in `segment.labels` and run again."
    )
