"""Lay a model's results out as the tables `ratings`, `sentences` and `summaries`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.core.bags import TextBags
from wmil.core.ragged import offsets_of, owners, positions, unnest
from wmil.models.rating import Rater
from wmil.segment.assignment import NONE, best_of_own, one_for_every_aspect
from wmil.segment.segmenters import Segmenter
from wmil.settings import primary
from wmil.tables import schemas
from wmil.tables.explanation import explain
from wmil.tables.mentions import mentions_table
from wmil.topics.finder import TopicFinder

_POLARITY_LABELS = pa.array(["negative", "neutral", "positive"])


@dataclass(frozen=True)
class Analysis:
    """Arrow tables with the columns of the warehouse's tables of the same names."""

    ratings: pa.Table
    sentences: pa.Table
    summaries: pa.Table
    mentions: pa.Table = field(default_factory=schemas.MENTIONS.empty_table)

    @classmethod
    def concatenate(cls, parts: Sequence["Analysis"]) -> "Analysis":
        """Join the analyses of several blocks of reviews, or of none."""
        tables = {
            spec.name: [spec.schema.empty_table(), *(getattr(part, spec.name) for part in parts)]
            for spec in schemas.analysis_tables()
        }
        return cls(**{name: pa.concat_tables(pieces) for name, pieces in tables.items()})

    def _repr_html_(self) -> str:
        from wmil.render.picture import notebook_html

        return notebook_html(self.ratings, self.sentences)


def _by_aspect(values: np.ndarray, names: pa.Array) -> list[pa.MapArray]:
    """Each of the matrices as a map per row. They all have NaN, for no entry, in the same cells."""
    is_entry = ~np.isnan(values[0])
    offsets = pa.array(offsets_of(is_entry.sum(axis=1)), pa.int32())
    keys = names.take(np.nonzero(is_entry)[1])
    return [pa.MapArray.from_arrays(offsets, keys, matrix[is_entry]) for matrix in values]


def analyse(
    rater: Rater,
    segmenter: Segmenter,
    model_id: str,
    reviews: pa.Table,
    observed: np.ndarray,
    in_training: np.ndarray,
    topics: TopicFinder | None = None,
) -> Analysis:
    """`reviews` has the columns of `schemas.REVIEWS`, and `spans`."""
    text = TextBags.from_reviews(reviews)
    rated = rater.rate(text)
    segmentation = segmenter.segment(rated)
    aspects = segmentation.aspects
    explanation = explain(rater, rated, aspects)
    names = pa.array(list(rater.spec.aspects))
    review_of, position = owners(text.offsets), positions(text.offsets)
    identities = reviews.select(["review_id", "item_id", "date"]).combine_chunks()

    def table(schema: pa.Schema, rows: np.ndarray, **columns: Any) -> pa.Table:
        own = identities.take(rows)
        columns |= dict(zip(own.column_names, own.columns, strict=True))
        return pa.table(columns | {"model_id": pa.repeat(model_id, len(rows))}, schema=schema)

    review, aspect = np.divmod(np.arange(len(text) * len(names)), len(names))
    mentioned = (review_of * len(names) + aspects)[aspects != NONE]
    ratings = table(
        schemas.RATINGS,
        review,
        aspect=names.take(aspect),
        predicted=pa.array(explanation.predicted.ravel(), from_pandas=True),
        observed=pa.array(observed.ravel(), from_pandas=True),
        baseline=explanation.baseline[aspect],
        mentions=np.bincount(mentioned, minlength=len(review)),
        in_training=in_training[review],
    )

    spans, _ = unnest(reviews["spans"])
    matrices = [explanation.saliency, explanation.sentiment, explanation.contribution]
    saliency, sentiment, contribution = _by_aspect(np.array(matrices, np.float32), names)
    thresholds = rater.scorer.head.neutral_polarity
    sentences = table(
        schemas.SENTENCES,
        review_of,
        position=position,
        start_char=spans.field("start_char"),
        end_char=spans.field("end_char"),
        text=text.sentences,
        aspect=names.take(pa.array(aspects, mask=aspects == NONE)),
        confidence=segmentation.confidence[np.arange(len(aspects)), aspects],
        polarity=rated.polarity,
        polarity_label=_POLARITY_LABELS.take(np.digitize(rated.polarity, thresholds)),
        saliency=saliency,
        sentiment=sentiment,
        contribution=contribution,
    )

    if rater.spec.summaries.every_aspect:
        chosen = one_for_every_aspect(segmentation.summary_fit, text.offsets)
    else:
        chosen = best_of_own(segmentation.summary_fit, aspects, text.offsets)
    review, aspect = np.nonzero(chosen != NONE)
    sentence = chosen[review, aspect]
    summaries = table(
        schemas.SUMMARIES,
        review,
        aspect=names.take(aspect),
        position=position[sentence],
        text=text.sentences.take(sentence),
        confidence=segmentation.confidence[sentence, aspect],
    )
    if not topics:
        return Analysis(ratings, sentences, summaries)
    mentions = mentions_table(topics, _as_passages(rater, sentences), text.tokens)
    return Analysis(ratings, sentences, summaries, mentions)


def _as_passages(rater: Rater, sentences: pa.Table) -> pa.Table:
    contribution = pc.map_lookup(sentences["contribution"], primary(rater.spec.aspects), "first")
    return sentences.drop_columns("contribution").append_column("contribution", contribution)


def read_passages(rater: Rater, segmenter: Segmenter, reviews: pa.Table) -> pa.Table:
    """Return a row for each passage of the reviews, with its aspect and its polarity."""
    unrated = np.full((len(reviews), len(rater.spec.aspects)), np.nan)
    analysis = analyse(rater, segmenter, "", reviews, unrated, np.zeros(len(reviews), bool))
    return _as_passages(rater, analysis.sentences)
