"""Read what people have said about single sentences: aspects, polarity, attention scores.

A file has a review a row, with lists of `sentences` and of labels, or else a sentence a row.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from wmil.core.ragged import offsets_of
from wmil.errors import DataError
from wmil.polarity.learning import Polarities
from wmil.segment.learning import Labelled
from wmil.settings import suggestion
from wmil.text.bags import TextBags
from wmil.text.markup import clean_text
from wmil_jobs.sources.readers import read
from wmil_jobs.sources.readers.batch import Request
from wmil_jobs.store.storage import Location

NO_ASPECT = "none"
POLARITIES = ["negative", "neutral", "positive"]
MIN_POLARITIES = 20

Sentence = dict[str, Any]  # its `text`, and its cell of each column that the file has


def rows_in(file: Location, request: Request) -> Iterator[dict[str, Any]]:
    """Read a small file that a person may have saved, as a dictionary for each row."""
    try:
        for batch in read(file, request):
            if batch.broken:
                raise DataError(
                    f"{file} has a broken row: {batch.broken[0].text[:80]!r}. Correct it."
                )
            if batch.size:
                yield from pa.table(batch.columns).to_pylist()
    except DataError as error:
        if isinstance(error.__context__, UnicodeError):
            raise DataError(f"{file} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
        raise


def _from_lists(row: dict[str, Any], columns: list[str], file: Location) -> list[Sentence]:
    lists = {"text": row["sentences"]} | {name: row[name] for name in columns if row.get(name)}
    for name, cells in lists.items():
        if len(cells) != len(row["sentences"]):
            raise DataError(
                f"In {file}, review {row.get('review_id')} has {len(row['sentences'])} sentences "
                f"and {len(cells)} entries in `{name}`. Give one for each sentence."
            )
    return [dict(zip(lists, cells, strict=True)) for cells in zip(*lists.values(), strict=True)]


def _place(row: dict[str, Any]) -> float:
    """Return a sentence's position in its review, since its row may have been sorted elsewhere."""
    return float(row["position"]) if (row.get("position") or "").isdecimal() else np.inf


def _reviews(file: Location, columns: list[str]) -> Iterator[list[Sentence]]:
    by_id: dict[str, list[Sentence]] = {}
    texts = ("sentences", "text")
    for row in rows_in(file, Request((*columns, *texts, "review_id", "position"), text=texts)):
        if isinstance(row.get("sentences"), list):
            yield _from_lists(row, columns, file)
        elif {"review_id", "text"} <= row.keys():
            by_id.setdefault(row["review_id"], []).append(row)
        else:
            raise DataError(
                f"{file} needs a column `sentences` of lists, or else `review_id` and `text` "
                "with a sentence a row, as `wmil label` writes them."
            )
    yield from (sorted(rows, key=_place) for rows in by_id.values())


def _read(files: list[Location], columns: list[str]) -> tuple[TextBags, dict[str, list[str]]]:
    """Return the reviews that have any label, and each column's cells, which may be empty."""

    def cell(sentence: Sentence, name: str) -> str:
        return (sentence.get(name) or "").strip().lower()

    reviews = [
        review
        for file in files
        for review in _reviews(file, columns)
        if any(cell(sentence, name) for sentence in review for name in columns)
    ]
    sentences = [sentence for review in reviews for sentence in review]
    texts = clean_text(pa.array([sentence["text"] for sentence in sentences], pa.string()))
    cells = {name: [cell(sentence, name) for sentence in sentences] for name in columns}
    return TextBags(texts, offsets_of(list(map(len, reviews)))), cells


def read_labels(files: list[Location], aspects: list[str]) -> Labelled | None:
    """Read the sentences' aspects, or return None if none has any."""
    text, cells = _read(files, ["labels"])
    if not len(text):
        return None
    states = {NO_ASPECT: len(aspects)} | {name: at for at, name in enumerate(aspects)}
    allowed = np.zeros((len(text.sentences), len(aspects) + 1), bool)
    for row, cell in enumerate(cells["labels"]):
        # The readers give an inner list as JSON; a person writes names with any separator.
        names = re.findall(r"""[^\s,;|+\[\]"']+""", cell)
        for name in set(names) - set(states):
            raise DataError(
                f"The sentence label '{name}' in `segment.labels` is no aspect; "
                f"{suggestion(name, list(states))} Correct it, or add [aspects.{name}]."
            )
        allowed[row, ([states[name] for name in names] or [-1]) if cell else slice(None)] = True
    return Labelled(text, allowed)


def read_polarities(files: list[Location], required: bool) -> Polarities | None:
    text, cells = _read(files, ["polarity"])
    for name in set(cells["polarity"]) - {"", *POLARITIES}:
        raise DataError(f"'{name}' in {files[0]} is no polarity; {suggestion(name, POLARITIES)}")
    classes = np.array([POLARITIES.index(name) if name else -1 for name in cells["polarity"]])
    if np.sum(classes >= 0) >= MIN_POLARITIES:
        return Polarities(text, classes)
    if required:
        raise DataError(f"{files[0]} needs a `polarity` for at least {MIN_POLARITIES} sentences.")
    return None


@dataclass(frozen=True)
class Attention:
    text: TextBags
    scores: np.ndarray  # per sentence and aspect, from 1 to 5; NaN where not judged
    confidence: np.ndarray


def read_attention(files: list[Location], aspects: list[str]) -> Attention:
    """Read a column of scores named like each aspect, and `<aspect>_confidence` if it is there."""
    confidences = [f"{name}_confidence" for name in aspects]
    text, cells = _read(files, aspects + confidences)
    try:
        scores, confidence = (
            np.array(
                [[float(cell.replace(",", ".") or empty) for cell in cells[n]] for n in names]
            ).T
            for names, empty in ((aspects, np.nan), (confidences, 0))
        )
        if not len(text) or not np.isin(scores[~np.isnan(scores)], range(1, 6)).all():
            raise ValueError
    except ValueError:
        raise DataError(
            f"{files[0]} needs a column for some of {', '.join(aspects)}, with a score from 1 to 5 "
            "for each sentence that was judged."
        ) from None
    return Attention(text, scores, confidence)
