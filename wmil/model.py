"""A trained model, applied to text in this process."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from wmil.errors import DataError
from wmil.models.rating import Rater
from wmil.segment.segmenters import Segmenter
from wmil.tables import schemas
from wmil.tables.analysis import Analysis, analyse
from wmil.text.reviews import MAX_REVIEW_CHARS, clean_reviews, complete_spans, is_blank
from wmil.text.sentences import SPAN

_REVIEWS_AT_ONCE = 2048


@dataclass(frozen=True, repr=False)
class Model:
    """What `wmil.load` returns. Its public members are `model_id`, `aspects` and `analyze`."""

    model_id: str
    rater: Rater
    segmenter: Segmenter

    def __repr__(self) -> str:
        return f"<wmil.Model {self.model_id}: {', '.join(self.aspects)}>"

    @property
    def aspects(self) -> list[str]:
        return list(self.rater.spec.aspects)

    def analyze(
        self,
        reviews: Iterable[str | Sequence[str]],
        language: str | None = None,
        vectors: Sequence[ArrayLike] | None = None,
    ) -> Analysis:
        """Rate, segment and summarise reviews, each a string or a list of its sentences.

        `review_id` is the review's position, as a string. `language` picks the rules for
        splitting sentences; the default is the model's `input.language`. `vectors`, a matrix
        for each review with a row per sentence, is for a model trained on vectors of your own.
        """
        if isinstance(reviews, str):
            raise TypeError("analyze() takes a list of reviews; write analyze([text]).")
        table = self._prepare(reviews, language or self.rater.spec.text.language)
        if vectors is not None:
            table = self._with_vectors(table, vectors)
        parts = []
        for start in range(0, len(table), _REVIEWS_AT_ONCE):
            block = table.slice(start, _REVIEWS_AT_ONCE)
            observed = np.full((len(block), len(self.aspects)), np.nan)
            is_seen = np.zeros(len(block), bool)
            parts.append(
                analyse(self.rater, self.segmenter, self.model_id, block, observed, is_seen)
            )
        return Analysis(
            pa.concat_tables([schemas.RATINGS.empty_table(), *(p.ratings for p in parts)]),
            pa.concat_tables([schemas.SENTENCES.empty_table(), *(p.sentences for p in parts)]),
            pa.concat_tables([schemas.SUMMARIES.empty_table(), *(p.summaries for p in parts)]),
        )

    def _with_vectors(self, table: pa.Table, vectors: Sequence[ArrayLike]) -> pa.Table:
        features, matrices = self.rater.spec.features, [np.asarray(m, np.float32) for m in vectors]
        if features.space != "column":
            raise DataError("This model makes its own features; leave `vectors` out.")
        sizes = [(size,) for size in pc.list_value_length(table["spans"]).to_pylist()]
        if [matrix.shape[:-1] for matrix in matrices] != sizes:
            raise DataError("`vectors` needs a matrix for each review, with a row per sentence.")
        flat = pa.array([matrix.ravel() for matrix in matrices], pa.list_(pa.float32()))
        return table.append_column(features.vector_column, flat)

    def _prepare(self, reviews: Iterable[str | Sequence[str]], language: str) -> pa.Table:
        clauses = self.rater.spec.text.unit == "clause"
        texts, spans = list[pa.Array](), list[pa.Array]()
        for is_whole, run in groupby(reviews, lambda review: isinstance(review, str)):
            try:
                raw = pa.array(list(run), pa.string() if is_whole else pa.list_(pa.string()))
            except (TypeError, pa.ArrowInvalid) as error:
                raise TypeError("Each review must be a string or a list of strings.") from error
            text, given = clean_reviews(raw)
            is_long = pc.utf8_length(text).to_numpy() > MAX_REVIEW_CHARS
            if len(bad := np.flatnonzero(is_blank(text) | is_long)):
                fault = f"over {MAX_REVIEW_CHARS:,} characters" if is_long[bad[0]] else "no text"
                position = sum(len(earlier) for earlier in texts) + bad[0]
                raise DataError(f"Review {position} has {fault}; leave it out.")
            texts.append(text)
            spans.append(complete_spans(text, given, [language] * len(text), clauses))
        count = sum(map(len, texts))
        return pa.table(
            {
                "review_id": pa.array(np.arange(count)).cast(pa.string()),
                "item_id": pa.nulls(count, pa.string()),
                "date": pa.nulls(count, pa.date32()),
                "text": pa.chunked_array(texts, pa.string()),
                "spans": pa.chunked_array(spans, pa.list_(SPAN)),
            }
        )
