"""Learn a model's topics from a sample of passages. docs/topics.md describes the method."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress

import numpy as np
import pyarrow as pa
from scipy import sparse

from wmil.core.ragged import owners, positions
from wmil.core.threads import in_threads
from wmil.features.word_vectors import WordVectors
from wmil.text.names import find_names
from wmil.text.tokens import Tokens, tokenise
from wmil.topics import clusters
from wmil.topics.names import Namer, inherit_ids, new_id
from wmil.topics.space import embed, learn_vectors, membership, repeats_of
from wmil.topics.terms import SpelledTerms, choose_terms
from wmil.topics.topic_set import COMPLAINT, NEUTRAL, PRAISE, Topic, TopicSet, with_ominous

MAX_TOPICS = {COMPLAINT: 50, PRAISE: 15}
MAX_PASSAGES = {COMPLAINT: 60_000, PRAISE: 25_000}  # that are clustered
MIN_TERMS = 20
MIN_PASSAGES = 6  # in a prototype; and at least one for each so many reviews:
REVIEWS_PER_PASSAGE = 800
MIN_LEANING = 1.2  # how many times likelier than any passage a prototype's are to take its side
MAX_EDGE_LIFT = 1.8  # see `_is_verdict`
FILLER_SHARE = 0.7  # see `_is_filler`
STOCK_SHARE = 0.4  # a prototype is a stock wording if this share of its passages are repeats
KEY_COVER, KEY_PRECISION = 0.4, 0.45  # see `_with_keys`
MIN_ASPECT_SHARE = 0.4
# Drops in the rating, in standard deviations: of a term that makes a complaint of a neutral
# passage, such as "wobbled", and of a complaint that is kept although its subject is often praised.
OMINOUS_DROP, COSTLY_DROP = 0.3, 0.15
STANDARD_ERRORS = 3.5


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


def _unexplained_ratings(sample: Sample) -> np.ndarray:
    """Return what each rating is beyond its review's count of complaints and praise, or 0.

    The unit is the ratings' standard deviation. Without taking the count off, every word of a
    long, sad story would seem to cost stars.
    """
    rated, residuals = ~np.isnan(sample.ratings), np.zeros(len(sample.ratings))
    if rated.sum() >= MIN_PASSAGES:
        by_review = membership(sample.review_of, len(rated))[rated]
        counts = by_review @ (sample.sides[:, None] == [COMPLAINT, NEUTRAL, PRAISE]).astype(float)
        shares = counts / counts.sum(axis=1, keepdims=True)
        design, ratings = np.hstack([np.log1p(counts), shares, shares**2]), sample.ratings[rated]
        errors = ratings - design @ np.linalg.lstsq(design, ratings)[0]
        residuals[rated] = errors / max(ratings.std(), 1e-3)
    return residuals


def _sure_drops(sample: Sample, groups: sparse.csr_array, residuals: np.ndarray) -> np.ndarray:
    """Tell how much lower the reviews of each group of passages are rated, or 0 if by chance.

    `groups` has a row per passage and a column per group.
    """
    holders = (membership(sample.review_of, len(residuals)) @ groups > 0).astype(np.float32)
    reviews, drops = holders.sum(axis=0), -residuals @ holders
    is_sure = (drops > STANDARD_ERRORS * residuals.std() * reviews**0.5 + 1e-6) & (reviews >= 3)
    return is_sure * drops / reviews.clip(1)


@dataclass(frozen=True)
class _Side:
    """The prototypes of complaint or of praise, and the matters that they form."""

    prototypes: np.ndarray
    is_core: np.ndarray  # for each prototype and term
    strictness: np.ndarray
    matters: list[np.ndarray]  # the numbers of each one's prototypes; the most important first


def _learn_side(
    sample: Sample,
    spelled: SpelledTerms,
    term_vectors: np.ndarray,
    held: sparse.csr_array,
    residuals: np.ndarray,
    side: int,
) -> _Side:
    has_terms = np.diff(held.indptr) > 0
    own = np.flatnonzero(has_terms & (sample.sides == side))
    others = np.flatnonzero(has_terms & (sample.sides != side))
    step = max(1, -(-len(own) // MAX_PASSAGES[side]))
    other_step = max(1, len(others) // 30_000)
    own, others = own[::step], others[::other_step]
    own_terms = held[own]
    vectors = embed(own_terms, term_vectors)
    min_size = max(MIN_PASSAGES, len(sample.ratings) // (REVIEWS_PER_PASSAGE * step))
    prototypes = clusters.find_prototypes(own_terms, vectors, min_size, list(spelled.names))

    members = membership(clusters.nearest(vectors, prototypes), len(prototypes))
    sizes = members.sum(axis=1)
    strays = clusters.nearest(embed(held[others], term_vectors), prototypes)
    strays = np.bincount(strays + 1, minlength=len(prototypes) + 1)[1:]
    leaning = step * sizes / (step * sizes + other_step * strays + 1)
    leaning -= np.sqrt(leaning * (1 - leaning) / (sizes + strays + 1))  # a few may lean by chance
    usual = np.mean(sample.sides[has_terms] == side)
    passages_of = np.split(own[members.indices], members.indptr[1:-1])
    placed = membership(own, len(sample.sides)) @ members.T
    drops = _sure_drops(sample, placed, -side * residuals)
    leans = (leaning >= min(MIN_LEANING * usual, (1 + usual) / 2.2)) | (drops > COSTLY_DROP)
    repeats = repeats_of(held)
    kept = np.flatnonzero(
        [
            sizes[at] > 0
            and leans[at]
            and (spelled.is_english or not _is_verdict(sample, passages_of[at]))
            and not _is_filler(sample, passages_of[at], repeats)
            for at in range(len(prototypes))
        ]
    )
    counts = (members @ own_terms).toarray()
    is_core = clusters.core_terms(prototypes, counts, sizes, term_vectors)
    strictness = clusters.strictness(prototypes, vectors, members)
    if not len(kept):
        return _Side(prototypes, is_core, strictness, [])

    distinct = spelled.listed if side == COMPLAINT else []
    is_repeat, uses = (repeats[own] >= 3) & (np.diff(own_terms.indptr) >= 2), own_terms.sum(axis=0)
    is_stock = members[kept] @ is_repeat.astype(np.float32) > STOCK_SHARE * sizes[kept]
    links = clusters.stock_links(counts[kept], uses, is_stock)
    groups = clusters.join_twins(prototypes[kept], counts[kept], uses, distinct, links)
    importance = np.bincount(groups, (sizes * (leaning + drops))[kept])
    best = np.argsort(-importance, kind="stable")[: MAX_TOPICS[side]]
    return _Side(prototypes, is_core, strictness, [kept[groups == group] for group in best])


def _aspect_of(sample: Sample, passages: np.ndarray) -> str | None:
    aspect, count = Counter(sample.aspects.take(passages).to_pylist()).most_common(1)[0]
    return aspect if count >= MIN_ASPECT_SHARE * len(passages) else None


def _with_unnamed_topics(found: TopicSet, learned: dict[int, _Side]) -> TopicSet:
    topics, owners_by_side = list[Topic](), []
    for side, own in learned.items():
        owners_by_side.append(np.full(len(own.prototypes), -1))
        for matter in own.matters:
            owners_by_side[-1][matter] = len(topics)
            topics.append(Topic("", "", "complaint" if side == COMPLAINT else "praise", None, []))
    return replace(
        found,
        topics=topics,
        prototypes=np.vstack([own.prototypes for own in learned.values()]).astype(np.float32),
        cores=np.argwhere(np.vstack([own.is_core for own in learned.values()]).T),
        strictness=np.concatenate([own.strictness for own in learned.values()]),
        sides=np.repeat(list(learned), [len(own.prototypes) for own in learned.values()]),
        owners=np.concatenate(owners_by_side),
    )


def _named(found: TopicSet, sample: Sample, namer: Namer) -> TopicSet:
    """Name the topics, and make one of any of one side whose names begin alike."""
    topics: dict[tuple[int, str], Topic] = {}
    renumbered = np.full(len(found.topics) + 1, -1)  # the last entry serves the owner -1
    for side, kind in ((COMPLAINT, "complaint"), (PRAISE, "praise")):
        rows = np.flatnonzero(sample.sides == side)[: MAX_PASSAGES[side]]
        is_about, uses = found.match(namer.held[rows], sample.sides[rows]), namer.uses(rows)
        for number, topic in enumerate(found.topics):
            if topic.kind != kind or len(passages := rows[is_about[:, number]]) < MIN_PASSAGES:
                continue
            name = namer.name(passages, uses, side == COMPLAINT)
            if (key := (side, name.partition(",")[0])) not in topics:
                core = found.cores[found.owners[found.cores[:, 1]] == number, 0]
                topic_id = new_id(name, {earlier.topic for earlier in topics.values()})
                aspect, phrases = _aspect_of(sample, passages), namer.phrases(passages, uses, core)
                topics[key] = Topic(topic_id, name, topic.kind, aspect, phrases)
            renumbered[number] = list(topics).index(key)
    return replace(found, topics=list(topics.values()), owners=renumbered[found.owners])


def _with_keys(found: TopicSet, complaints: sparse.csr_array, spelled: SpelledTerms) -> TopicSet:
    """Give a topic every complaint with a term that is common in it, and mostly found in it."""
    if not found.topics:
        return found
    is_about = sparse.csr_array(found.match(complaints, np.full(complaints.shape[0], COMPLAINT)))
    counts = (is_about.T @ complaints).toarray()
    is_key = counts > KEY_COVER * is_about.sum(axis=0)[:, None]
    is_key &= counts > KEY_PRECISION * complaints.sum(axis=0)
    keys = np.argwhere(is_key.T)
    things = list(set(spelled.listed) - set(spelled.names))
    return replace(found, keys=np.column_stack([keys, ~np.isin(keys[:, 0], things)]))


def find_topics(
    sample: Sample,
    earlier: TopicSet | None = None,
    pretrained: WordVectors | None = None,
    language: str = "en",
) -> TopicSet:
    """Find the specific matters of complaint and of praise. Too little text gives none.

    Parameters
    ----------
    earlier
        The topics of the model before. Those that are found again keep their ids and names.
    pretrained
        Word vectors that know synonyms which the sample is too small to show.
    language
        That of the reviews, by which names are told from words. No name becomes a topic.
    """
    tokens, given_sides = sample.tokens, sample.sides
    names = find_names(sample.texts, tokens, language)
    spelled = choose_terms(tokens, sample.offsets, names)
    held = spelled.terms.read(tokens)
    if np.sum(held.sum(axis=0) >= MIN_PASSAGES) < MIN_TERMS:
        return TopicSet.empty()
    residuals, neutral = _unexplained_ratings(sample), held * (given_sides == NEUTRAL)[:, None]
    is_ominous = _sure_drops(sample, neutral, residuals) > OMINOUS_DROP
    sample = replace(sample, sides=with_ominous(given_sides, held, is_ominous))
    vectors = learn_vectors(spelled, held, sample.sides == COMPLAINT, pretrained)
    learn = partial(_learn_side, sample, spelled, vectors, held, residuals)
    learned = dict(zip(MAX_TOPICS, in_threads(learn, list(MAX_TOPICS)), strict=True))
    found = replace(TopicSet.empty(), terms=spelled.terms, vectors=vectors, is_ominous=is_ominous)
    namer = Namer(tokens, spelled, held, np.linalg.norm(vectors, axis=1))
    found = _named(_with_unnamed_topics(found, learned), sample, namer)
    found = _with_keys(found, held[sample.sides == COMPLAINT], spelled)
    # A topic of an earlier model may have been named after a person.
    may_pass_on = [
        names.isdisjoint(re.findall(r"[^ ,]+", topic.name))
        for topic in (earlier.topics if earlier else ())
    ]
    if not (found.topics and earlier and any(may_pass_on)):
        return found
    new, old = (topics.find(tokens, given_sides).is_about for topics in (found, earlier))
    ancestors = list(compress(earlier.topics, may_pass_on))
    return replace(found, topics=inherit_ids(found.topics, new, ancestors, old[:, may_pass_on]))
