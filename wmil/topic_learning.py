"""Give a model its topics: read a sample of reviews with it, and learn a codebook from them."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.core.ragged import contiguous
from wmil.features.encoder import SentenceEncoder
from wmil.model import Model
from wmil.settings import primary
from wmil.tables.analysis import analyse_unrated, in_blocks
from wmil.tables.mentions import judged
from wmil.text.bags import TextBags
from wmil.topics.codebook import Codebook
from wmil.topics.learning import Guidance, learn_codebook
from wmil.topics.sample import read_sample
from wmil.topics.topic import JudgedPassages

SAMPLE_REVIEWS, SAMPLE_BYTES = 48_000, 8_000_000


def within(reviews: pa.Table, most_bytes: int) -> pa.Table:
    """Keep the first reviews, as far as their text has about so many bytes."""
    sizes = np.cumsum(pc.binary_length(reviews["text"]).to_numpy())
    return reviews[: np.searchsorted(sizes, most_bytes) + 1]


def passages_of(model: Model, reviews: pa.Table) -> tuple[JudgedPassages, pa.Array]:
    """Cut reviews into passages, and return them with the names of their aspects."""

    def read(block: pa.Table) -> pa.Table:
        return analyse_unrated(model.rater.quick, model.segmenter, "", block).passages

    passages = pa.concat_tables(in_blocks(model.rater, read, reviews))
    ids = contiguous(passages["review_id"]).dictionary_encode().indices.to_numpy()
    text = TextBags(contiguous(passages["text"]), np.searchsorted(ids, np.arange(len(reviews) + 1)))
    aspects = passages["aspect"] if len(model.aspects) > 1 else pa.nulls(len(ids), pa.string())
    return judged(passages, text), contiguous(aspects)


def with_topics(
    model: Model,
    reviews: pa.Table,
    corpus_reviews: int,
    encoder: SentenceEncoder | None = None,
    guidance: Guidance | None = None,
) -> Model:
    """Return the model with the topics of a corpus.

    Parameters
    ----------
    reviews
        A random sample, as the model reads it: with the columns `review_id`, `text` and `spans`.
    corpus_reviews
        The number of reviews that it was drawn from.
    """
    spec = model.rater.spec
    if spec.aspects[primary(spec.aspects)].label:  # polarity is then no opinion, but evidence
        return replace(model, topics=Codebook.empty())
    passages, aspects = passages_of(model, reviews)
    if not (sample := read_sample(passages, spec.text.language, encoder)):
        return replace(model, topics=Codebook.empty())
    share = len(reviews) / corpus_reviews
    return replace(model, topics=learn_codebook(sample, aspects, share, guidance or Guidance()))
