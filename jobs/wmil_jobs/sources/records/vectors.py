"""Give each sentence its vector at ingestion, so that it is computed once and kept."""

import json
from contextlib import suppress

import numpy as np
import pyarrow as pa

from wmil.core.bags import TextBags
from wmil.core.ragged import nest
from wmil.errors import DataError
from wmil.features.encoder import SentenceEncoder


def _parse(cell: str | None, sentences: int, review_id: str) -> np.ndarray:
    """Read one review's vectors. A cell is a JSON list, whose rows may be JSON text again."""
    with suppress(ValueError, TypeError, OverflowError, RecursionError):
        rows = [json.loads(row) if isinstance(row, str) else row for row in json.loads(cell or "")]
        vectors = np.array(rows, np.float32)
        if (
            vectors.ndim == 2
            and len(vectors) == sentences
            and vectors.size
            and np.isfinite(vectors).all()
        ):
            return vectors
    raise DataError(
        f"Review {review_id} has {sentences} sentences, and its `features.source` column does not "
        "hold a list of so many vectors of numbers. Give the text as a list of sentences too."
    )


def sentence_vectors(
    bags: pa.Table, supplied: pa.ChunkedArray, encoder: SentenceEncoder | None
) -> pa.Array:
    """Return one list per review, which holds its sentences' vectors one after another."""
    if not len(bags):
        return pa.array([], pa.list_(pa.float32()))
    text = TextBags.from_reviews(bags)
    if encoder:
        vectors = encoder.embed(text)
    else:
        parsed = list(
            map(_parse, supplied.to_pylist(), np.diff(text.offsets), bags["review_id"].to_pylist())
        )
        if len(widths := {review.shape[1] for review in parsed}) > 1:
            raise DataError(f"The vectors in `features.source` differ in length: {sorted(widths)}.")
        vectors = np.vstack(parsed)
    return nest(vectors.ravel(), text.offsets * vectors.shape[1])
