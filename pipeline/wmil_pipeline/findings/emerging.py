"""Look among the newest complaints that have no topic for a matter that is new."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from scipy import sparse

from wmil.inference.emerging import MIN_EARLIER, WINDOWS, Novelty, neighbourhoods, novelty
from wmil.text.contacts import masked
from wmil_pipeline.findings.counts import DAY, Counts, date_of
from wmil_pipeline.findings.extract.folding import LOOSE_DAYS
from wmil_pipeline.findings.extract.quoting import WORD
from wmil_pipeline.findings.extract.tables import Row

if TYPE_CHECKING:
    from wmil.features.encoder import SentenceEncoder

STEM_LETTERS = 6
ENCODED_NEWEST, ENCODED_EARLIER = 600, 1800  # complaints, which take the encoder a few seconds
QUOTES, LONGEST_NAME = 5, 70


def _gather(counts: Counts, first_day: int) -> pa.Table:
    """Make the table `_newest` of the complaints from that day on, the newest first."""
    counts.db.execute(f"""
        CREATE OR REPLACE TEMP TABLE _newest AS
        SELECT row_number() OVER (ORDER BY date DESC, key, start_char) - 1 AS place, key, review_id,
               {DAY} AS day, start_char, end_char, text, weight
        FROM all_loose JOIN facts USING (key) WHERE day >= {first_day}""")
    return counts.fetch("FROM _newest ORDER BY place")


def _words(counts: Counts, complaints: int) -> sparse.csc_array:
    """Make a feature of each stem. A review that repeats one counts once."""
    place, stem = counts.arrays(f"""
        SELECT min(place), dense_rank() OVER (ORDER BY stem) - 1 FROM (
            SELECT place, key,
                   left(unnest(regexp_extract_all(lower(text), '{WORD}')), {STEM_LETTERS}) AS stem
            FROM _newest
        ) GROUP BY key, stem""")
    return sparse.csc_array(
        (np.ones(len(place)), (place, stem)), (complaints, stem.max(initial=0) + 1)
    )


def _by_meaning(
    loose: pa.Table, encoder: "SentenceEncoder", last_day: int, known_until: int
) -> Novelty | None:
    """Test the neighbourhoods of the newest complaints, among those and a sample of the earlier."""
    days, keys = loose["day"].to_numpy(), loose["key"].to_numpy()
    newest = min(np.sum(days > max(known_until, last_day - max(WINDOWS))), ENCODED_NEWEST)
    earlier = newest + np.argsort(keys[newest:], kind="stable")[:ENCODED_EARLIER]
    rows = np.r_[:newest, earlier]
    vectors = encoder.encode(loose["text"].take(rows).combine_chunks())
    found = novelty(
        neighbourhoods(vectors, np.arange(newest), keys[rows]), days[rows], last_day, known_until
    )
    if not found:
        return None
    is_like, is_typical = np.zeros((2, len(loose)), bool)
    is_like[rows], is_typical[rows] = found.is_like, found.is_typical
    return Novelty(found.since, is_like, is_typical)


def _quotes(loose: pa.Table, words: sparse.csc_array, found: Novelty) -> list[Row]:
    """Choose complaints in different words, starting with the most typical short one."""
    rows = np.flatnonzero(found.is_typical)
    own, length = (
        words.tocsr()[rows],
        np.array([len(text) for text in loose["text"].take(rows).to_pylist()]),
    )
    weights = own.sum(axis=0) / (words.sum(axis=0) + 3) * np.log1p(own.sum(axis=0))
    merit = own @ weights / np.sqrt(own.sum(axis=1) + 3) * np.where(length > LONGEST_NAME, 0.3, 1)
    chosen = loose.take(rows[np.argsort(-merit, kind="stable")])
    chosen = chosen.select(["review_id", "start_char", "end_char"]).append_column(
        "text", masked(chosen["text"].combine_chunks())
    )
    return list({quote["text"].lower(): quote for quote in chosen.to_pylist()}.values())[:QUOTES]


def emerging(
    counts: Counts,
    known: tuple[int, int] | None,
    load_encoder: Callable[[], "SentenceEncoder | None"],
) -> Row | None:
    """Describe the newest matter as an alert, if there is one.

    `known` has the first and the last day of the latest such alert. The earlier complaints then
    start with it, so that its matter is not told twice, in whatever words.
    """
    days, reviews = counts.tally.days
    last_day = int(days[-1])
    first_day, known_until = known or (last_day - LOOSE_DAYS, last_day - LOOSE_DAYS)
    first_day = max(first_day, last_day - LOOSE_DAYS + 2)
    loose = _gather(counts, first_day)
    own_days = loose["day"].to_numpy()
    if np.sum(own_days < last_day) < MIN_EARLIER or not np.any(
        own_days > max(known_until, last_day - max(WINDOWS))
    ):
        return None
    words = _words(counts, len(loose))
    found = novelty(words, own_days, last_day, known_until)
    if not found and (encoder := load_encoder()):
        found = _by_meaning(loose, encoder, last_day, known_until)
    if not found:
        return None

    def complaining(is_in_days: np.ndarray) -> int:
        own = (
            loose.filter(found.is_like & is_in_days).group_by("key").aggregate([("weight", "max")])
        )
        return round(own["weight_max"].to_numpy().sum())

    quotes = _quotes(loose, words, found)
    return {
        "kind": "emerging",
        "item_id": None,
        "topic": None,
        "name": quotes[0]["text"][:LONGEST_NAME].strip(" .!"),
        "since": date_of(found.since),
        "reviews": complaining(own_days >= found.since),
        "all_reviews": round(reviews[days >= found.since].sum()),
        "reviews_before": complaining(own_days < found.since),
        "all_reviews_before": round(reviews[(days >= first_day) & (days < found.since)].sum()),
        "quotes": quotes,
    }
