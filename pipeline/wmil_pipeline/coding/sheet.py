"""Choose reviews to label with their topics, and write them as a CSV file for a spreadsheet."""

import csv
import io
from collections.abc import Collection
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.topics.codebook import Codebook
from wmil.topics.topic import COMPLAINT, UNREAD
from wmil_jobs.config import Config
from wmil_jobs.sources.files import find_files
from wmil_jobs.store.storage import Location
from wmil_pipeline.coding.sample import CodedSample
from wmil_pipeline.terminal.printing import as_spreadsheet_text, printable

Row = dict[str, str]

COLUMNS = ("review_id", "text", "suggested", "topics", "probability")
COMPLAINT_ODDS = 4  # how many times likelier a review with a complaint is drawn than another
LONGEST_CHOSEN, LONGEST_CELL = 1500, 30_000  # characters


def label_files(config: Config) -> list[Location]:
    """List the files of `codebook.labels` that there are so far."""
    path = config.codebook.labels
    return [file.location for file in find_files(path, config.output.path)] if path else []


def _draw(sample: CodedSample, count: int, is_free: np.ndarray) -> dict[int, float]:
    """Draw reviews from those with complaints and from the others, and give each one's chance."""
    complains = sample.by_review(sample.passages.sides == COMPLAINT) > 0
    strata = [np.flatnonzero(is_free & (complains == wanted)) for wanted in (True, False)]
    weights = np.array([COMPLAINT_ODDS, 1]) * list(map(len, strata))
    first = min(round(count * weights[0] / max(weights.sum(), 1)), len(strata[0]))
    sampled_share = len(sample.reviews) / sample.all_reviews
    # The sample is in random order already.
    return {
        review: sampled_share * min(size / len(stratum), 1)
        for stratum, size in zip(strata, (first, count - first), strict=True)
        for review in stratum[:size].tolist()
    }


def _choose(sample: CodedSample, count: int, is_free: np.ndarray) -> list[int]:
    """Take, topic after topic, the review in which it is most in doubt."""
    found, offsets = sample.finder.found, sample.passages.text.offsets
    is_short = pc.utf8_length(sample.reviews["text"]).to_numpy() <= LONGEST_CHOSEN
    free = np.flatnonzero(is_free & is_short)
    if not (isinstance(found, Codebook) and found.topics):
        return free[:count].tolist()
    hidden = {key for key, given in sample.config.topics.items() if given.hide}
    described = [topic.definition is not None for topic in found.topics]
    is_wanted = [t.kind != "praise" and t.topic not in hidden for t in found.topics]
    logits = np.maximum.reduceat(found.read(sample.passages), offsets[:-1])[free]
    # The user's own topics come first, since the count may not reach them all.
    columns = np.r_[np.flatnonzero(described), np.flatnonzero(np.greater(is_wanted, described))]
    order = np.argsort(np.abs(logits[:, columns]), axis=0, kind="stable")
    return list(dict.fromkeys(free[order[:count].ravel()].tolist()))[:count]


def rows_to_label(sample: CodedSample, count: int, labelled: Collection[str]) -> list[Row]:
    """Draw half of the reviews at random, and choose the rest. None is among the `labelled` ids."""
    ids = sample.reviews["review_id"]
    is_free = ~pc.is_in(ids, pa.array(list(labelled), pa.string())).to_numpy()
    chances = _draw(sample, -(-count // 2), is_free)
    is_free[list(chances)] = False
    reviews = [*chances, *_choose(sample, count - len(chances), is_free)]
    suggested = sample.by_review(sample.mentions) > 0
    return [
        {
            "review_id": as_spreadsheet_text(ids[review].as_py()),
            "text": as_spreadsheet_text(
                printable(sample.reviews["text"][review].as_py(), LONGEST_CELL)
            ),
            "suggested": as_spreadsheet_text(
                " ".join(t.topic for t in compress(sample.topics, suggested[review]))
            ),
            "topics": UNREAD,
            "probability": f"{chances[review]:.4g}" if review in chances else "",
        }
        # Shuffled, so that whoever stops half way has a fair part of each kind.
        for review in np.random.default_rng(0).permutation(np.array(reviews, int)).tolist()
    ]


def write_sheet(file: Location, rows: list[Row]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(
        text, list(dict.fromkeys([*COLUMNS, *(name for row in rows for name in row)]))
    )
    writer.writeheader()
    writer.writerows(rows)
    file.write_bytes(text.getvalue().encode("utf-8-sig"))
