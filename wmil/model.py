"""A trained model, applied to text in this process."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from wmil.errors import DataError
from wmil.features.encoder import SentenceEncoder
from wmil.models.rating import Rater
from wmil.segment.segmenters import Segmenter
from wmil.tables.analysis import Analysis, analyse_unrated, in_blocks
from wmil.text.languages import unknown_language_warning
from wmil.text.reviews import accept_reviews, with_spans
from wmil.topics.codebook import Codebook
from wmil.topics.finder import TopicFinder
from wmil.topics.topic import TopicSet


@dataclass(frozen=True, repr=False)
class Model:
    """A trained model, as `wmil.load` returns it.

    Its public members are `model_id`, which the tables repeat, `aspects` and `analyze`.
    """

    model_id: str
    rater: Rater
    segmenter: Segmenter
    topics: TopicSet | None = None  # a model of format 1 has none
    filler: tuple[str, ...] = ()  # the patterns of `input.remove`

    def __repr__(self) -> str:
        return f"<wmil.Model {self.model_id}: {', '.join(self.aspects)}>"

    @property
    def aspects(self) -> list[str]:
        """The names of the model's aspects, in the order of its settings."""
        return list(self.rater.spec.aspects)

    @property
    def encoder(self) -> SentenceEncoder | None:
        """The sentence encoder, which all parts of the model share."""
        rater = self.rater
        parts = rater.rule and rater.rule.tone, rater.second_opinion, self.topics
        return next(filter(None, (getattr(part, "encoder", None) for part in parts)), None)

    @cached_property
    def topic_finder(self) -> TopicFinder:
        return TopicFinder(self.topics or Codebook.empty(), self.rater.spec.topics)

    def analyze(
        self,
        reviews: Iterable[str | Sequence[str]],
        language: str | None = None,
        vectors: Sequence[ArrayLike] | None = None,
    ) -> Analysis:
        """Rate, segment and summarise reviews, and return the tables that the Spark job would.

        In the tables, `review_id` is the review's position, as a string.

        Parameters
        ----------
        reviews
            A list, or one column of a pandas or Arrow table. Each review is a string, or a list of
            its sentences.
        language
            A code or an English name, which picks the rules for splitting sentences. The default is
            the model's `input.language`.
        vectors
            Only for a model trained on vectors of your own: a matrix for each review, with a row
            for each sentence.

        Examples
        --------
        >>> model.analyze(["Great pool. Rude desk."]).sentences.to_pandas()  # doctest: +SKIP
        """
        language = language or self.rater.spec.text.language
        if warning := unknown_language_warning([language]):
            warnings.warn(warning, stacklevel=2)
        split = partial(
            with_spans, language=language, clauses=self.rater.spec.text.unit == "clause"
        )
        table = _numbered(accept_reviews(reviews, self.filler))
        if vectors is not None:
            table = self._with_vectors(split(table), vectors)

        def analyse(block: pa.Table) -> Analysis:
            return analyse_unrated(
                self.rater, self.segmenter, self.model_id, split(block), self.topic_finder
            )

        return Analysis.concatenate(in_blocks(self.rater, analyse, table))

    def _with_vectors(self, table: pa.Table, vectors: Sequence[ArrayLike]) -> pa.Table:
        features, matrices = self.rater.spec.features, [np.asarray(m, np.float32) for m in vectors]
        if features.space != "column":
            raise DataError("This model makes its own features; leave `vectors` out.")
        sizes = [(size,) for size in pc.list_value_length(table["spans"]).to_pylist()]
        if [matrix.shape[:-1] for matrix in matrices] != sizes:
            raise DataError("`vectors` needs a matrix for each review, with a row per sentence.")
        flat = pa.array([matrix.ravel() for matrix in matrices], pa.list_(pa.float32()))
        return table.append_column(features.vector_column, flat)


def _numbered(reviews: pa.Table) -> pa.Table:
    """Give each review its position as its id, and neither an item nor a date."""
    return pa.table(
        {
            "review_id": pa.array(np.arange(len(reviews))).cast(pa.string()),
            "item_id": pa.nulls(len(reviews), pa.string()),
            "date": pa.nulls(len(reviews), pa.date32()),
            "text": reviews["text"],
            "spans": reviews["spans"],
        }
    )
