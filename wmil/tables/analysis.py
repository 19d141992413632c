"""Lay a model's results out as the tables `ratings`, `sentences` and `summaries`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from wmil.core.ragged import offsets_of, owners, positions, unnest
from wmil.core.threads import in_threads
from wmil.models.rating import Rater
from wmil.segment.assignment import NONE, best_of_own, one_for_every_aspect
from wmil.segment.segmenters import Segmenter
from wmil.tables import schemas
from wmil.tables.explanation import explain, judge
from wmil.tables.mentions import mentions_table
from wmil.tables.passage_rows import labels_of, passages_table
from wmil.text.bags import TextBags
from wmil.topics.finder import TopicFinder

BLOCK_REVIEWS = 2048
T = TypeVar("T")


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
            spec.name: [getattr(part, spec.name) for part in parts] or [spec.schema.empty_table()]
            for spec in schemas.analysis_tables()
        }
        return cls(**{name: pa.concat_tables(pieces) for name, pieces in tables.items()})

    def _repr_html_(self) -> str:
        from wmil.render.picture import notebook_html

        return notebook_html(self.ratings, self.sentences)


@dataclass(frozen=True)
class BlockAnalysis(Analysis):
    """The analysis of one block of reviews, with the passages that its quotes are taken from."""

    passages: pa.Table = field(kw_only=True)


def _by_aspect(values: np.ndarray, names: pa.Array) -> list[pa.MapArray]:
    """Each of the matrices as a map per row. They all have NaN, for no entry, in the same cells."""
    is_entry = ~np.isnan(values[0])
    offsets = pa.array(offsets_of(is_entry.sum(axis=1)), pa.int32())
    cells = is_entry.ravel()
    keys = names.take(np.tile(np.arange(len(names)), len(is_entry))[cells])
    return [pa.MapArray.from_arrays(offsets, keys, matrix.ravel()[cells]) for matrix in values]


def analyse(
    rater: Rater,
    segmenter: Segmenter,
    model_id: str,
    reviews: pa.Table,
    observed: np.ndarray,
    in_training: np.ndarray,
    topics: TopicFinder | None = None,
) -> BlockAnalysis:
    """Analyse a table with the columns of `schemas.REVIEWS` and `spans`."""
    text = TextBags.from_reviews(reviews)
    rated = rater.rate(text)
    segmentation = segmenter.segment(rated)
    aspects = segmentation.aspects
    explanation = explain(rater, rated, segmentation)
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
        baseline=pa.array(explanation.baseline[aspect], from_pandas=True),
        mentions=np.bincount(mentioned, minlength=len(review)),
        in_training=in_training[review],
    )

    spans, _ = unnest(reviews["spans"])
    matrices = [explanation.saliency, explanation.sentiment, explanation.contribution]
    saliency, sentiment, contribution = _by_aspect(np.array(matrices, np.float32), names)
    polarity, of_passages = judge(rater, rated, segmentation)
    sentences = table(
        schemas.SENTENCES,
        review_of,
        position=position,
        start_char=spans.field("start_char"),
        end_char=spans.field("end_char"),
        text=text.sentences,
        aspect=names.take(pa.array(aspects, mask=aspects == NONE)),
        confidence=segmentation.confidence[np.arange(len(aspects)), aspects],
        polarity=polarity,
        polarity_label=labels_of(polarity, rater.neutral_polarity),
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
    passages = passages_table(rater, rated, segmentation, sentences, of_passages)
    if not topics:
        return BlockAnalysis(ratings, sentences, summaries, passages=passages)
    mentions = mentions_table(topics, passages, rated.passages.text if rated.passages else text)
    return BlockAnalysis(ratings, sentences, summaries, mentions, passages=passages)


def analyse_unrated(
    rater: Rater,
    segmenter: Segmenter,
    model_id: str,
    reviews: pa.Table,
    topics: TopicFinder | None = None,
) -> BlockAnalysis:
    """Analyse reviews that have no ratings, and that the model has not trained on."""
    unrated = np.full((len(reviews), len(rater.spec.aspects)), np.nan)
    return analyse(
        rater, segmenter, model_id, reviews, unrated, np.zeros(len(reviews), bool), topics
    )


def in_blocks(rater: Rater, work: Callable[[pa.Table], T], reviews: pa.Table) -> list[T]:
    """Do the work on a block of reviews at a time, which bounds its memory."""
    blocks = [reviews.slice(at, BLOCK_REVIEWS) for at in range(0, len(reviews), BLOCK_REVIEWS)]
    # PyTorch and ONNX Runtime use all the cores by themselves.
    has_own_threads = rater.spec.model.traits.extra or rater.spec.features.space == "encoder"
    return list(map(work, blocks)) if has_own_threads else in_threads(work, blocks)
