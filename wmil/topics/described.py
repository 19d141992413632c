"""Add topics that are given by a name, a description or examples, and are found by meaning.

The words of a definition point to a place in the space. The passages nearest to it show how this
field's reviewers put the matter, and draw the topic's centre towards them.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy import sparse

from wmil.core.ragged import owners, positions, unnest
from wmil.settings import TopicSettings
from wmil.text.tokens import tokenise
from wmil.topics.codebook import RIVALRY, STRICTNESS, Centres, Classifier, Codebook, untaught
from wmil.topics.space import membership, unit_rows
from wmil.topics.topic import COMPLAINT, PRAISE, Topic

MAX_SEEDS, PASSAGES_PER_SEED, LEAST_SIMILARITY = 40, 500, 0.27
SEED_MEANING, SEED_USAGE = 0.2, 0.4  # the weights of the seeds' two parts, beside the anchor's 1
EXAMPLE = 0.7  # each example is a weaker centre too, so one that is unlike the others still counts
USUAL_SIMILARITY = 0.55  # of a topic's seeds to its centre
# Found centres are rivals of the described ones, at this share of their usual strength. One that is
# the nearest to so many of a topic's seeds is the same matter, and no rival.
FOUND_RIVALRY, SAME_MATTER = 0.5, 0.15
WITH_ENCODER, BY_USAGE = (26.0, 2.9), (20.0, 3.4)  # the scale and the threshold


def _placed(codebook: Codebook, texts: pa.Array) -> np.ndarray:
    """Return the vectors of the texts that define topics."""
    space = codebook.space
    vectors = space.embed(space.terms.read(tokenise(texts)))
    # The definition may be in other words than the reviews, or in another language.
    if codebook.encoder:
        vectors[:] = 0
        vectors[:, : space.meaning_size] = space.meaning_of(codebook.encoder.encode(texts))
    return vectors


def _seeds(anchors: np.ndarray, vectors: np.ndarray, is_on_side: np.ndarray) -> sparse.csr_array:
    """Return a row per topic, with weights that sum to 1 on the passages nearest to it."""
    similarity = vectors @ anchors.T
    margins = np.where(is_on_side, similarity - RIVALRY * similarity.max(axis=1)[:, None], 0).T
    count = min(MAX_SEEDS, len(vectors) // PASSAGES_PER_SEED + 3, len(vectors))
    is_seed = (margins >= np.partition(margins, -count)[:, [-count]]) & (margins > 0)
    is_seed &= similarity.T > LEAST_SIMILARITY  # the sample may lack the matter
    return sparse.csr_array(is_seed / is_seed.sum(axis=1, keepdims=True).clip(1), dtype=np.float32)


def _found_rivals(
    found: Centres, seeds: sparse.csr_array, vectors: np.ndarray, own: Centres
) -> Centres:
    rows = np.unique(seeds.indices)
    is_rival = np.isin(2 * found.sets, own.sets) & (
        (found.vectors @ own.vectors.T).max(axis=1) < 0.5
    )
    if len(found.owners):
        nearest = membership((vectors[rows] @ found.vectors.T).argmax(axis=1), len(found.owners))
        is_rival &= (nearest @ seeds[:, rows].T).toarray().max(axis=1) < SAME_MATTER
    rivals = FOUND_RIVALRY * found.vectors[is_rival]
    return Centres(rivals, np.full(len(rivals), -1), 2 * found.sets[is_rival])


def with_described(
    codebook: Codebook, given: dict[str, TopicSettings], vectors: np.ndarray, sides: np.ndarray
) -> Codebook:
    """Add topics to a codebook, after those that it has.

    Parameters
    ----------
    given
        The definitions, by id.
    vectors, sides
        Those of a sample's passages, from the table of terms.
    """
    if not given:
        return codebook
    topics = [
        Topic(
            key,
            own.name or key.replace("_", " "),
            own.kind or "complaint",
            aspect=None,
            phrases=[],
            description=own.description or "",
            definition=own.definition,
        )
        for key, own in given.items()
    ]
    texts = [
        [*own.examples, topic.name, *filter(None, [own.description])]
        for topic, own in zip(topics, given.values(), strict=True)
    ]
    flat, offsets = unnest(pa.array(texts))
    placed, topic_of = _placed(codebook, flat), owners(offsets)
    anchors = unit_rows(membership(topic_of, len(topics)) @ placed)
    own_sides = np.array([PRAISE if topic.kind == "praise" else COMPLAINT for topic in topics])
    asks = np.array([topic.kind == "request" for topic in topics])
    seeds = _seeds(anchors, vectors, (sides[:, None] == own_sides) | asks)
    meaning, usage = np.hsplit(means := seeds @ vectors, [codebook.space.meaning_size])
    drawn = np.hstack([SEED_MEANING * unit_rows(meaning), SEED_USAGE * unit_rows(usage)])
    drawn *= np.sqrt(
        1 - 3 / (np.diff(seeds.indptr)[:, None] + 3), dtype=np.float32
    )  # few say little
    centres = unit_rows(anchors + drawn)
    nearness = (np.vecdot(means, centres) / USUAL_SIMILARITY).clip(0.7)
    centres *= nearness[:, None] ** -STRICTNESS
    own = Centres(centres, len(codebook.topics) + np.arange(len(topics)), 2 * own_sides)
    is_example = positions(offsets) < np.array([len(t.examples) for t in given.values()])[topic_of]
    of = topic_of[is_example]
    examples = Centres(EXAMPLE * unit_rows(placed[is_example]), own.owners[of], own.sets[of])
    parts = codebook.centres, own, examples, _found_rivals(codebook.centres, seeds, vectors, own)
    scale, threshold = WITH_ENCODER if codebook.encoder else BY_USAGE
    new = untaught(topics, scale, threshold, vectors.shape[1])
    return replace(
        codebook,
        topics=[*codebook.topics, *topics],
        centres=Centres(*map(np.concatenate, zip(*parts, strict=True))),
        quick=Classifier(*map(np.concatenate, zip(codebook.quick, new, strict=True))),
        careful=Classifier(*map(np.concatenate, zip(codebook.careful, new, strict=True))),
    )
