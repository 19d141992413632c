"""Give a model its topics: read a sample of reviews with it, and learn a codebook from them."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.core.ragged import contiguous, owners
from wmil.features.encoder import SentenceEncoder
from wmil.model import Model
from wmil.models.rating import Rated, Rater
from wmil.segment.assignment import NONE
from wmil.tables.analysis import analyse_unrated, in_blocks
from wmil.tables.mentions import judged
from wmil.text.bags import TextBags
from wmil.topics.codebook import Codebook
from wmil.topics.found import draft_codebook
from wmil.topics.learning import Guidance, learn_codebook
from wmil.topics.sample import Sample, read_sample
from wmil.topics.topic import COMPLAINT, JudgedPassages

SAMPLE_REVIEWS, SAMPLE_BYTES = 48_000, 8_000_000


def within(reviews: pa.Table, most_bytes: int) -> pa.Table:
    """Keep the first reviews, as far as their text has about so many bytes."""
    sizes = np.cumsum(pc.binary_length(reviews["text"]).to_numpy())
    return reviews[: np.searchsorted(sizes, most_bytes) + 1]


def passages_of(model: Model, reviews: pa.Table) -> JudgedPassages:
    """Cut reviews into passages, and judge them as scoring would without the encoder."""

    def read(block: pa.Table) -> pa.Table:
        return analyse_unrated(model.rater.quick, model.segmenter, "", block).passages

    passages = pa.concat_tables(in_blocks(model.rater, read, reviews))
    ids = contiguous(passages["review_id"]).dictionary_encode().indices.to_numpy()
    text = TextBags(contiguous(passages["text"]), np.searchsorted(ids, np.arange(len(reviews) + 1)))
    return judged(passages, text)


@dataclass(frozen=True)
class Draft:
    """The topics that are found in a sample, before the user or the segmenter has a say."""

    rated: Rated
    sample: Sample
    codebook: Codebook


def draft_topics(rater: Rater, rated: Rated, encoder: SentenceEncoder | None) -> Draft | None:
    """Find topics in random reviews, unless they have too few words or only yes/no labels."""
    if not rated.passages:  # polarity is then no opinion, but evidence
        return None
    text, polarity = rated.passages.text, rated.passages.polarity.astype(np.float32)
    passages = JudgedPassages(
        TextBags(text.sentences, text.offsets),  # as written, since names are taken from it
        polarity,
        COMPLAINT + np.digitize(polarity, rater.neutral_polarity),
        rated.pooled.predicted[owners(text.offsets), rater.primary_column],
    )
    sample = read_sample(passages, rater.spec.text.language, encoder)
    return Draft(rated, sample, draft_codebook(sample)) if sample else None


def _aspects(model: Model, rated: Rated) -> pa.Array:
    """Name each passage's aspect, if the model has several."""
    assert rated.passages
    main = model.segmenter.segment(rated).passage_aspects(rated.passages.offsets)
    is_unnamed = (main == NONE) | (len(model.aspects) == 1)
    return pa.array(model.aspects).take(pa.array(main, mask=is_unnamed))


def with_topics(
    model: Model, draft: Draft | None, corpus_reviews: int, guidance: Guidance
) -> Model:
    """Return the model with the finished topics of a corpus, which has so many reviews."""
    if not draft:
        return replace(model, topics=Codebook.empty())
    aspects, share = _aspects(model, draft.rated), len(draft.rated.text) / corpus_reviews
    return replace(
        model, topics=learn_codebook(draft.codebook, draft.sample, aspects, share, guidance)
    )
