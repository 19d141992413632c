"""`wmil label`: export reviews for a person to label, with their aspects or their topics."""

import csv
from pathlib import Path

import numpy as np

from wmil.core.ragged import group_sums
from wmil.errors import SettingsError, WmilError
from wmil.segment.assignment import NONE
from wmil.text.bags import TextBags
from wmil.text.hashing import hash_rows
from wmil.topics.topic import UNREAD
from wmil_jobs.config import CodebookSettings, Config, load_config
from wmil_jobs.registry.models import Registry
from wmil_jobs.registry.stored_model import load_model
from wmil_jobs.sources.labels import NO_ASPECT, read_labels, read_polarities
from wmil_jobs.sources.topic_labels import read_topic_labels
from wmil_jobs.stages.training_set import TrainingSet
from wmil_jobs.store.storage import locate
from wmil_pipeline.coding.sample import CodedSample
from wmil_pipeline.coding.sheet import label_files, rows_to_label, write_sheet
from wmil_pipeline.commands.destination import destination
from wmil_pipeline.runners.context import read_only
from wmil_pipeline.tasks import latest_training
from wmil_pipeline.terminal.printing import as_spreadsheet_text, print_table, printable

SAMPLE_REVIEWS = 20_000
MAX_SENTENCES = 25  # a longer review takes too long to label
# Added to each review's length, so that one doubtful sentence does not put a short review first.
EXTRA_SENTENCES = 4


def _cell(text: str) -> str:
    return as_spreadsheet_text(printable(text, limit=None))


def _export_sentences(config: Config, output: Path, count: int) -> None:
    model = load_model(Registry(config).current_model())
    with read_only():
        stage = latest_training(config)
        batches = tuple(batch for batch in stage.batches if batch.is_done())
    if not any(batch.result.reviews for batch in batches):
        raise WmilError("The input has not been ingested as it is now. Run `wmil run` first.")
    reviews = TrainingSet.of_batches(config, batches).sample(SAMPLE_REVIEWS)
    text = TextBags.from_reviews(reviews)
    segmentation = model.segmenter.segment(rated := model.rater.quick.rate(text))

    sizes = np.diff(text.offsets)
    # Sentences of a few words are doubtful too, but their labels teach little.
    doubt = (1 - segmentation.confidence.max(axis=1)) * np.minimum(np.diff(text.tokens.offsets), 8)
    if len(model.aspects) == 1:  # there is only polarity to label
        doubt = np.minimum(np.diff(text.tokens.offsets), 8) * (1 - np.abs(rated.polarity))
    files = stage.label_files
    for done in filter(None, [read_labels(files, model.aspects), read_polarities(files, False)]):
        doubt[np.isin(hash_rows(text.sentences), hash_rows(done.text.sentences))] = 0
    worth = group_sums(doubt, text.offsets) / (sizes + EXTRA_SENTENCES) * (sizes <= MAX_SENTENCES)
    chosen = np.argsort(-worth, kind="stable")[:count]

    names = dict(enumerate(model.aspects)) | {NONE: NO_ASPECT}
    with output.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["review_id", "position", "text", "suggested", "labels", "polarity"])
        for review in chosen:
            review_id = _cell(reviews["review_id"][review].as_py())
            for position, at in enumerate(range(*text.offsets[review : review + 2])):
                sentence = _cell(text.sentences[at].as_py())
                writer.writerow(
                    [review_id, position, sentence, names[segmentation.aspects[at]], "", ""]
                )
    print(
        f"Wrote {len(chosen):,} reviews to {output}. Fill in `labels` with one or more of "
        f"{', '.join(model.aspects)}, or {NO_ASPECT}, or `polarity` with negative, neutral or "
        "positive, or both. An empty cell means not labelled yet. Then name the file in "
        "`segment.labels` and run again."
    )


def _export_reviews(config: Config, output: Path, count: int) -> None:
    sample = CodedSample.draw(config)
    labelled = read_topic_labels(label_files(config))
    rows = rows_to_label(sample, count, {label.review_id for label in labelled})
    write_sheet(locate(str(output)), rows)
    print_table(
        ["id", "name", "description"], ((t.topic, t.name, t.description) for t in sample.topics)
    )
    drawn = sum(bool(row["probability"]) for row in rows)
    print(
        f"\nWrote {len(rows):,} reviews to {output}: {drawn:,} drawn at random, which measure, and "
        f"the rest chosen to teach. In `topics`, replace each {UNREAD} with the ids above of all "
        "that the review complains of, asks for or, for a topic of praise, praises. Empty the cell "
        "if there is none. Then name the file in `codebook.labels` and run again."
    )


def export_for_labelling(path: str, output: Path, count: int, for_topics: bool) -> None:
    config = load_config(path)
    if output.exists():
        raise SettingsError(
            f"{output} exists, and may hold labels. Name another file with --output."
        )
    # A folder or a pattern of `codebook.labels` is just where more labels belong.
    destination(output, config.model_copy(update={"codebook": CodebookSettings()}), path)
    (_export_reviews if for_topics else _export_sentences)(config, output, count)
