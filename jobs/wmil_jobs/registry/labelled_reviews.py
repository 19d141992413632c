"""Find the reviews that `codebook.labels` names, and read them with a model."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from wmil.errors import DataError
from wmil.model import Model
from wmil.text.contacts import without_contacts
from wmil.text.reviews import prepare_reviews
from wmil.topic_learning import passages_of
from wmil.topics.labelled import LabelledReviews
from wmil_jobs.config import Config
from wmil_jobs.registry.erasure import versions_in
from wmil_jobs.registry.forgotten import Forgotten, is_among
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.sources.topic_labels import TopicLabel
from wmil_jobs.stages.training_set import MODEL_INPUT, TrainingSet
from wmil_jobs.store.bags import KeyRange, key_of
from wmil_jobs.store.layout import Warehouse

RunEach = Callable[[int, Callable[[int], pa.Table | None]], list[pa.Table | None]]


def _in_this_process(count: int, task: Callable[[int], pa.Table | None]) -> list[pa.Table | None]:
    return list(map(task, range(count)))


def as_model_input(config: Config, reviews: pa.Table) -> pa.Table:
    """Split the `text` of published reviews into sentences again, and keep their `review_id`."""
    split = prepare_reviews(reviews["text"], config.input.language, config.input.unit == "clause")
    unknown = {"item_id": pa.string(), "date": pa.date32()}
    columns = {name: pa.nulls(len(reviews), kind) for name, kind in unknown.items()}
    return pa.table(
        {
            "review_id": reviews["review_id"],
            "text": split["text"],
            "spans": split["spans"],
            **columns,
        }
    )


def _published(config: Config, ids: list[str]) -> pa.Table:
    """Read reviews that the model does not train on, such as those before its window."""
    files = (f for b in Snapshot.of(Warehouse.of(config)).counted for f in b.files["reviews"])
    found = versions_in(files, key_of(pa.array(ids)).to_pylist())
    latest = found.group_by("review_id", use_threads=False).aggregate([("text", "last")])
    return as_model_input(config, latest.rename_columns({"text_last": "text"}))


def labelled_reviews(
    config: Config,
    corpus: TrainingSet,
    model: Model,
    labels: list[TopicLabel],
    run_each: RunEach = _in_this_process,
) -> tuple[LabelledReviews, list[TopicLabel]] | None:
    """Return the reviews that were read and their labels, in one order, or None if there is none.

    An erased review is left out. Any other id that no review has is an error.
    """
    ids = pa.array([label.review_id for label in labels], pa.string())
    is_erased, slices = is_among(Forgotten.read(Warehouse.of(config)).ids, ids), corpus.slices()
    wanted = {
        label.review_id: label
        for label, erased in zip(labels, is_erased, strict=True)
        if label.topics is not None and not erased
    }
    if not wanted:
        return None
    ids = pa.array(wanted)

    def find(index: int) -> pa.Table | None:
        reviews = corpus.read(KeyRange(index, slices), (*MODEL_INPUT, "item_id"))
        return reviews and reviews.filter(pc.is_in(reviews["review_id"], ids))

    parts = list(filter(None, run_each(slices, find)))
    missing = wanted.keys() - {key for part in parts for key in part["review_id"].to_pylist()}
    if missing and (others := _published(config, sorted(missing))):
        parts.append(others)
        missing -= set(others["review_id"].to_pylist())
    for label in (label for key, label in wanted.items() if key in missing):
        raise DataError(
            f"In {label.place}, no review has the id '{label.review_id}'. Correct or delete the "
            "row. If a spreadsheet has changed the id, import that column as text."
        )
    reviews = without_contacts(pa.concat_tables(parts, promote_options="permissive"))
    found = [wanted[key] for key in reviews["review_id"].to_pylist()]
    topics = [list(label.topics or ()) for label in found]
    return LabelledReviews(passages_of(model, reviews), topics), found
