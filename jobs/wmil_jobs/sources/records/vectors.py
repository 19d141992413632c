"""Give each sentence its vector at ingestion, so that it is computed once and kept."""

import json
from contextlib import suppress

import numpy as np
import pyarrow as pa

from wmil.core.ragged import group_sums, nest, unnest
from wmil.errors import DataError
from wmil.features.encoder import SentenceEncoder
from wmil.text.bags import TextBags
from wmil_jobs.sources.readers.arrow import as_strings, is_vectors

VECTORS = pa.list_(pa.list_(pa.float32()))  # a review's, with a row for each sentence


def _parse(cell: str | list[str] | None) -> list[np.ndarray] | None:
    """Read one review's vectors from a JSON list, whose rows may be JSON text again."""
    with suppress(ValueError, TypeError, OverflowError, RecursionError):
        rows = cell if isinstance(cell, list) else json.loads(cell or "")
        parsed = [json.loads(row) if isinstance(row, str) else row for row in rows]
        if (vectors := np.array(parsed, np.float32)).ndim == 2:
            return list(vectors)
    return None


def read_vectors(column: pa.Array) -> pa.Array:
    """Convert the user's column to `VECTORS`. A cell that holds no such thing becomes null."""
    if is_vectors(column.type):
        return column.cast(VECTORS, safe=False)
    return pa.array(map(_parse, as_strings(column).to_pylist()), VECTORS)


def _supplied_matrix(supplied: pa.ChunkedArray, text: TextBags, ids: pa.ChunkedArray) -> np.ndarray:
    """Stack the reviews' vectors, after checking that every sentence has one."""
    vectors, offsets = unnest(supplied)
    numbers, bounds = unnest(vectors)
    values, widths = numbers.to_numpy(zero_copy_only=False), np.diff(bounds)
    is_faulty = (widths == 0) | (group_sums(~np.isfinite(values), bounds) > 0)
    sentences = np.diff(text.offsets)
    is_wrong = (np.diff(offsets) != sentences) | (group_sums(is_faulty, offsets) > 0)
    for at in np.flatnonzero(is_wrong):
        raise DataError(
            f"Review {ids[at]} has {sentences[at]} sentences, and its `features.source` column "
            "does not hold a list of so many vectors of numbers. Give the text as a list of "
            "sentences too."
        )
    if len(lengths := np.unique(widths)) > 1:
        raise DataError(f"The vectors in `features.source` differ in length: {lengths.tolist()}.")
    return values.reshape(len(vectors), -1)


def sentence_vectors(
    bags: pa.Table, supplied: pa.ChunkedArray, encoder: SentenceEncoder | None
) -> pa.Array:
    """Return one list per review, which holds its sentences' vectors one after another."""
    if not len(bags):
        return pa.array([], pa.list_(pa.float32()))
    text = TextBags.from_reviews(bags)
    vectors = (
        encoder.embed(text) if encoder else _supplied_matrix(supplied, text, bags["review_id"])
    )
    return nest(vectors.ravel(), text.offsets * vectors.shape[1])
