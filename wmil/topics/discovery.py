"""Learn a model's topics from a sample of passages. docs/topics.md describes the method."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy import sparse

from wmil.core.ragged import owners, positions
from wmil.features.word_vectors import WordVectors
from wmil.text.hashing import HashIndex
from wmil.text.tokens import Tokens, tokenise
from wmil.text.vocabulary import Vocabulary, commonest, count_terms
from wmil.topics import clusters
from wmil.topics.names import Namer, inherit_ids, new_id
from wmil.topics.topic_set import COMPLAINT, PRAISE, Topic, TopicSet
from wmil.topics.words import (
    WordSpace,
    learn_space,
    membership,
    repeats_of,
    stems_of,
    topical_words,
    word_matrix,
)

MAX_TOPICS = {COMPLAINT: 45, PRAISE: 15}
MAX_PASSAGES = {COMPLAINT: 60_000, PRAISE: 25_000}  # that are clustered
MIN_WORDS = 20
MIN_PASSAGES = 6  # in a prototype; and at least one for each so many reviews:
REVIEWS_PER_PASSAGE = 800
MIN_LEANING = 1.2  # how many times likelier than any passage a prototype's are to take its side
MAX_EDGE_LIFT = 1.8  # see `_is_verdict`
FILLER_SHARE = 0.7  # see `_is_filler`
MIN_ASPECT_SHARE = 0.4


@dataclass(frozen=True)
class Sample:
    """The passages of some reviews. Review i has those from `offsets[i]` to `offsets[i + 1]`.

    Parameters
    ----------
    sides
        For each passage, `COMPLAINT`, `NEUTRAL` or `PRAISE`.
    aspects
        For each passage, the name of its aspect, or null.
    ratings
        For each review, its rating, or NaN.
    """

    texts: pa.Array
    offsets: np.ndarray
    sides: np.ndarray
    aspects: pa.Array
    ratings: np.ndarray

    @cached_property
    def tokens(self) -> Tokens:
        return tokenise(self.texts)

    @cached_property
    def review_of(self) -> np.ndarray:
        return owners(self.offsets)

    @cached_property
    def position(self) -> np.ndarray:
        return positions(self.offsets)


def _is_verdict(sample: Sample, passages: np.ndarray) -> bool:
    """Tell whether the passages both open and close reviews, as "never again" does.

    One end alone is no sign: a form may put its field for complaints first or last.
    """
    sizes, position = np.diff(sample.offsets)[sample.review_of[passages]], sample.position[passages]
    by_chance = np.sum(1 / sizes) + 3
    first, last = np.sum(position == 0) + 3, np.sum(position == sizes - 1) + 3
    return bool(first * last / by_chance**2 > MAX_EDGE_LIFT and min(first, last) > 0.7 * by_chance)


def _is_filler(sample: Sample, passages: np.ndarray, repeats: np.ndarray) -> bool:
    """Tell whether the passages are mostly one wording that has no bearing on the rating."""
    if np.mean(repeats[passages] >= FILLER_SHARE * len(passages)) < FILLER_SHARE:
        return False
    rated, own = (
        r[~np.isnan(r)] for r in (sample.ratings, sample.ratings[sample.review_of[passages]])
    )
    return not len(own) or bool(abs(own.mean() - rated.mean()) * len(own) ** 0.5 <= 3 * rated.std())


@dataclass(frozen=True)
class _Side:
    """The prototypes of complaint or of praise, and the matters that they form."""

    prototypes: np.ndarray
    matters: list[np.ndarray]  # the numbers of each one's prototypes; the most important first


def _learn_side(
    sample: Sample, space: WordSpace, words: sparse.csr_array, stems: np.ndarray, side: int
) -> _Side:
    has_words = np.diff(words.indptr) > 0
    own = np.flatnonzero(has_words & (sample.sides == side))
    others = np.flatnonzero(has_words & (sample.sides != side))
    step = max(1, -(-len(own) // MAX_PASSAGES[side]))
    other_step = max(1, len(others) // 30_000)
    own, others = own[::step], others[::other_step]
    vectors, own_words = space.embed(words[own]), words[own]
    min_size = max(MIN_PASSAGES, len(sample.ratings) // (REVIEWS_PER_PASSAGE * step))
    prototypes = clusters.find_prototypes(own_words, vectors, min_size)

    nearest = clusters.nearest(vectors, prototypes)
    members = membership(nearest, len(prototypes))
    sizes = members.sum(axis=1)
    strays = clusters.nearest(space.embed(words[others]), prototypes)
    strays = np.bincount(strays + 1, minlength=len(prototypes) + 1)[1:]
    leaning = step * sizes / (step * sizes + other_step * strays + 1)
    usual = np.mean(sample.sides[has_words] == side)
    passages_of = np.split(own[members.indices], members.indptr[1:-1])
    repeats = repeats_of(words)
    kept = np.flatnonzero(
        [
            sizes[at] > 0
            and leaning[at] >= min(MIN_LEANING * usual, (1 + usual) / 2.2)
            and not _is_verdict(sample, passages_of[at])
            and not _is_filler(sample, passages_of[at], repeats)
            for at in range(len(prototypes))
        ]
    )
    if not len(kept):
        return _Side(prototypes, [])

    by_stem = membership(stems, stems.max() + 1).T
    is_repeat = (repeats[own] >= 3) & (np.diff(own_words.indptr) >= 2)
    groups = clusters.join_twins(
        prototypes[kept],
        step * (members[kept] @ own_words @ by_stem).toarray(),
        words.sum(axis=0) @ by_stem,
        members[kept] @ is_repeat.astype(np.float32) / sizes[kept],
    )
    importance = np.bincount(groups, (sizes * leaning)[kept])
    best = np.argsort(-importance, kind="stable")[: MAX_TOPICS[side]]
    return _Side(prototypes, [kept[groups == group] for group in best])


def _aspect_of(sample: Sample, passages: np.ndarray) -> str | None:
    aspect, count = Counter(sample.aspects.take(passages).to_pylist()).most_common(1)[0]
    return aspect if count >= MIN_ASPECT_SHARE * len(passages) else None


def _unnamed_topics(space: WordSpace, learned: dict[int, _Side]) -> TopicSet:
    topics, owners_by_side = list[Topic](), []
    for side, found in learned.items():
        owners_by_side.append(np.full(len(found.prototypes), -1))
        for matter in found.matters:
            owners_by_side[-1][matter] = len(topics)
            topics.append(Topic("", "", "complaint" if side == COMPLAINT else "praise", None, []))
    prototypes = np.vstack([found.prototypes for found in learned.values()])
    sides = np.repeat(list(learned), [len(found.prototypes) for found in learned.values()])
    return TopicSet(topics, space, prototypes, sides, np.concatenate(owners_by_side))


def _named(found: TopicSet, sample: Sample, namer: Namer) -> TopicSet:
    """Name the topics, and make one of any that get the same name."""
    topics: dict[str, Topic] = {}
    renumbered = np.full(len(found.topics) + 1, -1)  # the last entry serves the owner -1
    for side, kind in ((COMPLAINT, "complaint"), (PRAISE, "praise")):
        rows = np.flatnonzero(sample.sides == side)[: MAX_PASSAGES[side]]
        words = namer.words[rows]
        mentions, uses = found.find_in_words(words, sample.sides[rows]), words.sum(axis=0)
        for number, topic in enumerate(found.topics):
            if topic.kind != kind or not len(passages := rows[mentions[:, number]]):
                continue
            name, phrases = namer.describe(passages, uses)
            if name not in topics:
                topic_id = new_id(name, {earlier.topic for earlier in topics.values()})
                topics[name] = Topic(
                    topic_id, name, topic.kind, _aspect_of(sample, passages), phrases
                )
            renumbered[number] = list(topics).index(name)
    return replace(found, topics=list(topics.values()), owners=renumbered[found.owners])


def find_topics(
    sample: Sample, earlier: TopicSet | None = None, pretrained: WordVectors | None = None
) -> TopicSet:
    """Find the specific matters of complaint and of praise. Too little text gives none.

    Parameters
    ----------
    earlier
        The topics of the model before. Those that are found again keep their ids and names.
    pretrained
        Word vectors that know synonyms which the sample is too small to show.
    """
    tokens, reviews = sample.tokens, len(sample.ratings)
    counts = count_terms(tokens, sample.offsets, ngrams=1)
    vocabulary = Vocabulary(commonest(counts, max(4, reviews // 2000), len(counts)))
    topical = topical_words(vocabulary, reviews, sample.texts)
    if len(topical) < MIN_WORDS:
        return TopicSet.empty()
    words = word_matrix(HashIndex(topical.counts["hash"].to_numpy()), len(topical), tokens)
    space = learn_space(topical, words, sample.sides == COMPLAINT, pretrained)
    stems = stems_of(topical.words.to_pylist())
    learned = {side: _learn_side(sample, space, words, stems, side) for side in MAX_TOPICS}
    namer = Namer(tokens, vocabulary, topical, words, np.linalg.norm(space.vectors, axis=1))
    found = _named(_unnamed_topics(space, learned), sample, namer)
    if not (found.topics and earlier and earlier.topics):
        return found
    mentions = (topics.find(tokens, sample.sides) for topics in (found, earlier))
    inherited = inherit_ids(found.topics, next(mentions), earlier.topics, next(mentions))
    return replace(found, topics=inherited)
