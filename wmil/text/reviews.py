"""The path from raw review text to `text` and `spans`, shared by ingestion and `analyze`."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.core.ragged import nest, unnest
from wmil.text.markup import clean_text
from wmil.text.sentences import SPAN, join_sentences, split_sentences

MAX_REVIEW_CHARS = 500_000


def clean_reviews(raw: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Clean strings, or lists of sentences. Returns the texts, and spans where lists gave them."""
    if not pa.types.is_list(raw.type):
        return clean_text(raw), pa.nulls(len(raw), pa.list_(SPAN))
    sentences, offsets = unnest(raw)
    return join_sentences(nest(clean_text(sentences), offsets))


def is_blank(texts: pa.Array) -> np.ndarray:
    return pc.or_(pc.equal(texts, ""), pc.utf8_is_space(texts)).to_numpy(zero_copy_only=False)


def complete_spans(
    texts: pa.Array, spans: pa.Array, languages: Sequence[str], clauses: bool
) -> pa.Array:
    """Split the reviews whose spans are null."""
    if not spans.null_count:
        return spans
    return pc.coalesce(spans, split_sentences(texts, languages, clauses))
