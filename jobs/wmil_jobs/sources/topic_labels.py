"""Read `codebook.labels`: the topics that people, or a language model, have found in reviews."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from wmil.errors import DataError
from wmil.settings import suggestion
from wmil.topics.topic import NO_TOPIC, NOT, UNREAD
from wmil_jobs.sources.labels import rows_in
from wmil_jobs.sources.readers import format_of
from wmil_jobs.sources.readers.batch import Request
from wmil_jobs.store.storage import Location

_WITHOUT_HEADER_ROW = {"parquet", "lines", "json", "frame", "blocks"}


@dataclass(frozen=True)
class TopicLabel:
    """One row of a labels file."""

    review_id: str
    topics: tuple[str, ...] | None  # None if nobody has read the review yet
    probability: float | None  # with which it was drawn, if it was drawn at random
    place: str  # the file and the row, for messages


def _probability(cell: str | None, place: str) -> float | None:
    try:
        value = float(cell.replace(",", ".")) if cell and cell.strip() else None
        if value is not None and not 0 < value <= 1:
            raise ValueError
    except ValueError:
        raise DataError(
            f"In {place}, the probability '{cell}' is not above 0 and at most 1. Restore it, or "
            "empty the cell if the review was not drawn at random."
        ) from None
    return value


def _labels(file: Location) -> Iterator[TopicLabel]:
    rows = list(rows_in(file, Request(("review_id", "topics", "probability"))))
    if rows and not all(any(name in row for row in rows) for name in ("review_id", "topics")):
        raise DataError(
            f"{file} needs the columns `review_id` and `topics`, as `wmil label --topics` writes "
            "them."
        )
    first = 1 if format_of(file, "utf-8") in _WITHOUT_HEADER_ROW else 2
    for number, row in enumerate(rows, first):
        place, cell = f"row {number} of {file}", row.get("topics") or ""
        # A list may come as JSON, and a person writes ids with any separator.
        ids = re.findall(r"""[^\s,;|\[\]"']+""", " ".join(cell) if isinstance(cell, list) else cell)
        # The apostrophe is what keeps a spreadsheet from running the id as a formula.
        review_id = re.sub(r"^'(?=[-=+@])", "", (row.get("review_id") or "").strip())
        if review_id or ids:
            topics = None if ids == [UNREAD] else tuple(sorted(set(ids)))
            # A review that was read for some topics only measures none.
            chance = (
                None if topics and UNREAD in topics else _probability(row.get("probability"), place)
            )
            yield TopicLabel(review_id, topics, chance, place)


def _joined(one: TopicLabel, other: TopicLabel) -> TopicLabel:
    """Join a label that speaks of some topics only with another. A no outranks a yes."""
    first, second = set(one.topics or ()), set(other.topics or ())
    denied = {key.removeprefix(NOT) for key in first | second if key.startswith(NOT)}
    topics = (first | second) - denied - ({UNREAD} - (first & second))
    return replace(
        one, topics=tuple(sorted(topics)), probability=one.probability or other.probability
    )


def read_topic_labels(files: list[Location]) -> list[TopicLabel]:
    """Read one label for each listed review. A row that was read outranks an unread one."""
    labels: dict[str, TopicLabel] = {}
    for label in (label for file in files for label in _labels(file)):
        other = labels.setdefault(label.review_id, label)
        if other.topics is None:
            labels[label.review_id] = label
        elif UNREAD in (*other.topics, *(label.topics or ())) and label.topics:
            labels[label.review_id] = _joined(other, label)
        elif label.topics not in {None, other.topics}:
            raise DataError(
                f"The review '{label.review_id}' has other topics in {label.place} than in "
                f"{other.place}. Delete one of the rows."
            )
    return list(labels.values())


def require_known_topics(labels: list[TopicLabel], ids: Collection[str]) -> None:
    for label in labels:
        for topic in sorted(
            {key.removeprefix(NOT) for key in label.topics or ()} - {*ids, *NO_TOPIC, UNREAD}
        ):
            raise DataError(
                f"In {label.place}, '{topic}' is no topic. `wmil topics` lists their ids, and "
                f"[topics.{topic}] with a description makes one; "
                f"{suggestion(topic, [*ids, *NO_TOPIC])}"
            )
