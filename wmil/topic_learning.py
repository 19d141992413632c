"""Give a model its topics: read a sample of reviews with it, and find the matters in them."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from wmil.core.ragged import contiguous
from wmil.model import Model
from wmil.settings import primary
from wmil.tables.analysis import analyse_unrated, in_blocks
from wmil.tables.mentions import sides_of
from wmil.topics.discovery import Sample, find_topics
from wmil.topics.topic_set import TopicSet

SAMPLE_REVIEWS = 24_000


def sample_of(model: Model, reviews: pa.Table, ratings: np.ndarray) -> Sample:
    """Cut reviews into passages, each with its side and its aspect."""

    def read(block: pa.Table) -> pa.Table:
        return analyse_unrated(model.rater, model.segmenter, "", block).passages

    passages = pa.concat_tables(in_blocks(model.rater, read, reviews))
    ids = contiguous(passages["review_id"]).dictionary_encode().indices.to_numpy()
    offsets = np.searchsorted(ids, np.arange(len(reviews) + 1))
    aspects = passages["aspect"] if len(model.aspects) > 1 else pa.nulls(len(ids), pa.string())
    return Sample(
        contiguous(passages["text"]), offsets, sides_of(passages), contiguous(aspects), ratings
    )


def with_topics(
    model: Model, reviews: pa.Table, ratings: np.ndarray, earlier: TopicSet | None = None
) -> Model:
    """Return the model with the topics of these reviews.

    Parameters
    ----------
    reviews
        The sample, as the model reads it: with the columns `review_id`, `text` and `spans`.
    ratings
        Each review's rating of the primary aspect, or NaN.
    earlier
        The topics of the model that this one follows.
    """
    aspects = model.rater.spec.aspects
    if aspects[primary(aspects)].label:  # polarity is then evidence of the label, not an opinion
        return replace(model, topics=TopicSet.empty())
    sample = sample_of(model, reviews, ratings)
    pretrained = model.rater.student.pretrained if model.rater.student else None
    language = model.rater.spec.text.language
    return replace(model, topics=find_topics(sample, earlier, pretrained, language))
