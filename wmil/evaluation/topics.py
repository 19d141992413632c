"""Each topic's precision and recall, on labelled reviews that it did not learn from."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from wmil.evaluation.measure import Measure
from wmil.tables.labels import ID_DIGITS, RandomLabel, RandomLabels
from wmil.topics.codebook import Codebook
from wmil.topics.finder import TopicFinder
from wmil.topics.labelled import LabelledReviews, teach
from wmil.topics.learning import Guidance
from wmil.topics.space import membership
from wmil.topics.topic import UNREAD

FOLDS = 5
TASK = "topics"


def _detected(finder: TopicFinder, labelled: LabelledReviews) -> np.ndarray:
    counted = finder.find(labelled.passages).counted(finder.topics)
    return membership(labelled.passages.review_of, len(labelled.topics)) @ counted > 0


def held_out_detections(
    finder: TopicFinder, labelled: LabelledReviews, rows: np.ndarray
) -> np.ndarray:
    """Tell which topics are found in each of these reviews, when taught without its label."""
    codebook, detected = finder.found, np.zeros((len(rows), len(finder.topics)), bool)
    taught = Guidance(finder.settings, labelled).taught
    if isinstance(codebook, Codebook) and codebook.encoder and codebook.doubt:
        codebook = replace(codebook, encoder=codebook.encoder.remembering())
    for fold in np.array_split(np.arange(len(rows)), min(FOLDS, len(rows))):
        own, others = finder, np.setdiff1d(np.arange(len(labelled.topics)), rows[fold])
        if isinstance(codebook, Codebook):
            own = replace(finder, found=teach(codebook, labelled.take(others), taught))
        detected[fold] = _detected(own, labelled.take(rows[fold]))
    return detected


def topic_scores(
    finder: TopicFinder, labelled: LabelledReviews, chances: np.ndarray
) -> Iterator[Measure]:
    """Measure the topics that any label names, on the reviews that were drawn at random.

    Parameters
    ----------
    chances
        The probability with which each review was drawn, or NaN. It weighs as its inverse.
    """
    rows, ids = np.flatnonzero(~np.isnan(chances)), [topic.topic for topic in finder.topics]
    if not len(rows):
        return
    ticks, weights = labelled.ticks(ids), 1 / chances[rows]
    is_judged = ticks[labelled.answers(ids).all(axis=1)].any(axis=0)
    for at, key in enumerate(ids):  # a label may name a part of a merged topic
        parts = finder.settings[key].merge if key in finder.settings else ()
        ticks[:, at] |= labelled.ticks(list(parts)).any(axis=1)
    detected, ticks = held_out_detections(finder, labelled, rows), ticks[rows]
    for at in np.flatnonzero(is_judged | ticks.any(axis=0)).tolist():
        hits = weights @ (detected[:, at] & ticks[:, at])
        for metric, among in (("precision", detected[:, at]), ("recall", ticks[:, at])):
            value = hits / (weights @ among) if among.any() else np.nan
            yield Measure(TASK, metric, float(value), int(among.sum()), aspect=ids[at])


def random_labels(
    finder: TopicFinder, labelled: LabelledReviews, review_ids: list[str], chances: np.ndarray
) -> RandomLabels | None:
    """Record the labels that can correct an estimate, and what each taught of its own review."""
    if not len(rows := np.flatnonzero(~np.isnan(chances))):
        return None
    ids = np.array([topic.topic for topic in finder.topics], str)
    held_out, seen = (
        held_out_detections(finder, labelled, rows),
        _detected(finder, labelled.take(rows)),
    )
    own = {key for key, given in finder.settings.items() if given.definition or given.phrases}
    return RandomLabels(
        named=sorted(own.union(*(ticks for ticks in labelled.topics if UNREAD not in ticks))),
        reviews=[
            RandomLabel(
                id=hashlib.md5(review_ids[row].encode(), usedforsecurity=False).hexdigest()[
                    :ID_DIGITS
                ],
                chance=chances[row],
                topics=labelled.topics[row],
                gained=ids[without & ~with_label].tolist(),
                lost=ids[with_label & ~without].tolist(),
            )
            for row, without, with_label in zip(rows, held_out, seen, strict=True)
        ],
    )
