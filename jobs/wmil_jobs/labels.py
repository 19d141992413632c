"""Read sentence labels: a review a row with lists of labels, or a sentence a row."""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from wmil.bags import TextBags
from wmil.errors import DataError
from wmil.ragged import offsets_of
from wmil.segment.learning import Labelled
from wmil.settings import suggestion
from wmil.text.markup import clean_text
from wmil_jobs.readers import read
from wmil_jobs.readers.batch import Request
from wmil_jobs.storage import Location

NO_ASPECT = "none"
_COLUMNS = ("labels", "sentences", "text", "review_id", "position")

Sentence = tuple[str, list[str] | None]  # None: not labelled yet


def _names(cell: str | None) -> list[str] | None:
    """The readers give an inner list as JSON; a person writes names with any separator."""
    if not cell or not cell.strip():
        return None
    names = (
        json.loads(cell) if cell.startswith('["') or cell == "[]" else re.split(r"[\s,;|+]+", cell)
    )
    return [name.strip().lower() for name in names if name.strip()]


def _rows(file: Location) -> Iterator[dict[str, Any]]:
    try:
        for batch in read(file, Request(_COLUMNS)):
            if batch.broken:
                raise DataError(f"{file} has a broken row: {batch.broken[0][:80]!r}. Correct it.")
            if batch.size:
                yield from pa.table(batch.columns).to_pylist()
    except DataError as error:
        if "input.encoding" in str(error):
            raise DataError(f"{file} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
        raise


def _reviews(file: Location) -> Iterator[list[Sentence]]:
    by_id: dict[str, list[tuple[float, Sentence]]] = {}
    for row in _rows(file):
        if isinstance(sentences := row.get("sentences"), list) and "labels" in row:
            labels = row["labels"] or [None] * len(sentences)
            if len(labels) != len(sentences):
                raise DataError(
                    f"In {file}, review {row.get('review_id')} has {len(sentences)} sentences and "
                    f"{len(labels)} entries in `labels`. Give one for each sentence."
                )
            yield list(zip(sentences, map(_names, labels), strict=True))
        elif {"review_id", "text", "labels"} <= row.keys():
            # By position, since people sort their spreadsheets.
            position = row.get("position") or ""
            place = float(position) if position.isdecimal() else np.inf
            by_id.setdefault(row["review_id"], []).append(
                (place, (row["text"], _names(row["labels"])))
            )
        else:
            raise DataError(
                f"{file} needs the columns `sentences` and `labels`, as lists, or else "
                "`review_id`, `text` and `labels`, as `wmil label` writes them."
            )
    for placed in by_id.values():
        yield [sentence for _, sentence in sorted(placed, key=lambda pair: pair[0])]


def read_labels(files: list[Location], aspects: list[str]) -> Labelled:
    states = {NO_ASPECT: len(aspects)} | {name: at for at, name in enumerate(aspects)}
    reviews = [
        r for file in files for r in _reviews(file) if any(names is not None for _, names in r)
    ]
    if not reviews:
        raise DataError(
            f"{files[0]} has no labelled sentence. Fill in `labels`, or remove `segment.labels`."
        )
    sentences = [sentence for review in reviews for sentence in review]
    allowed = np.zeros((len(sentences), len(aspects) + 1), bool)
    for row, (_, names) in enumerate(sentences):
        for name in set(names or ()) - set(states):
            raise DataError(
                f"The sentence label '{name}' in `segment.labels` is no aspect; "
                f"{suggestion(name, list(states))} Correct it, or add [aspects.{name}]."
            )
        allowed[row, slice(None) if names is None else [states[n] for n in names] or [-1]] = True
    texts = clean_text(pa.array([text for text, _ in sentences], pa.string()))
    return Labelled(TextBags(texts, offsets_of([len(review) for review in reviews])), allowed)
