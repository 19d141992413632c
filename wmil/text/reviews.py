"""The path from raw review text to `text` and `spans`, shared by ingestion and `analyze`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.core.ragged import contiguous, nest, unnest
from wmil.errors import DataError
from wmil.text.markup import clean_text
from wmil.text.sentences import SPAN, join_sentences, split_sentences

MAX_REVIEW_CHARS = 500_000


def without_filler(texts: pa.Array, patterns: Sequence[str]) -> pa.Array:
    """Remove what the patterns of `input.remove` match, in turn, from strings or lists of them."""
    if patterns and pa.types.is_list(texts.type):
        sentences, offsets = unnest(texts)
        lists = nest(without_filler(sentences, patterns), offsets)
        return pc.if_else(texts.is_valid(), lists, None)
    for pattern in patterns:
        texts = pc.replace_substring_regex(pc.utf8_trim_whitespace(texts), pattern, "")
    return texts


def clean_reviews(raw: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Clean reviews that are strings, or lists of sentences, and return their texts and spans.

    The spans of a string are null until `complete_spans` splits it.
    """
    if not pa.types.is_list(raw.type):
        return clean_text(raw), pa.nulls(len(raw), pa.list_(SPAN))
    sentences, offsets = unnest(raw)
    return join_sentences(nest(clean_text(sentences), offsets))


def is_blank(texts: pa.Array) -> np.ndarray:
    return pc.or_(pc.equal(texts, ""), pc.utf8_is_space(texts)).to_numpy(zero_copy_only=False)


def complete_spans(
    texts: pa.Array, spans: pa.Array, languages: Sequence[str], clauses: bool
) -> pa.Array:
    """Split the reviews whose spans are null, and return the spans of all."""
    if not spans.null_count:
        return spans
    return pc.coalesce(spans, split_sentences(texts, languages, clauses))


def _is_missing(value: object) -> bool:
    import pandas as pd  # slow to import, and only needed for what is no text

    return pd.isna(value) is True


def _plain_review(review: object, position: int) -> str | list[str]:
    """Convert one review that a caller gave to a string or a list. A missing one is empty."""
    if isinstance(review, pa.Scalar):
        review = review.as_py()
    if isinstance(review, bytes):
        with suppress(UnicodeError):
            review = review.decode()
    if isinstance(review, str):
        return review
    if isinstance(review, Iterable) and not isinstance(review, bytes | Mapping):
        sentences = [_plain_review(sentence, position) for sentence in review]
        if all(isinstance(sentence, str) for sentence in sentences):
            return cast(list[str], sentences)
    elif _is_missing(review):
        return ""
    raise TypeError(
        f"Review {position} is of the type {type(review).__name__}. "
        "Each review must be a string or a list of strings."
    )


def _plain_reviews(reviews: Iterable[object]) -> Iterator[str | list[str]]:
    if isinstance(reviews, str | bytes):
        raise TypeError("analyze() takes a list of reviews; write analyze([text]).")
    # Iterating over a table gives its columns or their names, which would pass for reviews.
    if isinstance(reviews, Mapping) or hasattr(type(reviews), "columns"):
        raise TypeError(
            f"analyze() takes one column of reviews, not a whole {type(reviews).__name__}; "
            'write analyze(table["text"]).'
        )
    return (_plain_review(review, position) for position, review in enumerate(reviews))


def accept_reviews(reviews: Iterable[object], filler: Sequence[str] = ()) -> pa.Table:
    """Clean the reviews given to `Model.analyze` into the columns `text` and `spans`.

    `filler` has the patterns of `input.remove`.
    Where ingestion would reject a review, this raises an error that gives its position.
    """
    texts, spans = list[pa.Array](), list[pa.Array]()
    count = 0
    for is_string, group in groupby(_plain_reviews(reviews), lambda r: isinstance(r, str)):
        run = list(group)
        try:
            raw = pa.array(run, pa.string() if is_string else pa.list_(pa.string()))
        except UnicodeEncodeError as error:
            at = next(at for at, review in enumerate(run) if error.object in review)
            raise DataError(
                f"Review {count + at} is not valid Unicode ({error.reason}); leave it out."
            ) from None
        text, given = clean_reviews(without_filler(raw, filler))
        is_long = pc.utf8_length(text).to_numpy() > MAX_REVIEW_CHARS
        if len(bad := np.flatnonzero(is_blank(text) | is_long)):
            fault = f"over {MAX_REVIEW_CHARS:,} characters" if is_long[bad[0]] else "no text"
            raise DataError(f"Review {count + bad[0]} has {fault}; leave it out.")
        texts.append(text)
        spans.append(given)
        count += len(text)
    columns = pa.chunked_array(texts, pa.string()), pa.chunked_array(spans, pa.list_(SPAN))
    return pa.table(columns, names=["text", "spans"])


def with_spans(reviews: pa.Table, language: str, clauses: bool) -> pa.Table:
    """Split those of the reviews that were not given as sentences."""
    texts, spans = (contiguous(reviews[name]) for name in ("text", "spans"))
    spans = complete_spans(texts, spans, [language] * len(texts), clauses)
    return reviews.set_column(reviews.column_names.index("spans"), "spans", spans)


def prepare_reviews(reviews: Iterable[object], language: str, clauses: bool) -> pa.Table:
    """Clean and split reviews into the columns `text` and `spans`."""
    return with_spans(accept_reviews(reviews), language, clauses)
