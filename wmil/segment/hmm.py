"""A hidden Markov model of what each sentence is about, learned without labels.

Its states are the aspects, then some free topics that stand for 'no aspect'. Left alone, EM
drifts to whatever explains the words best, so two things anchor an aspect: a keyword adds to its
score, and its word distribution stays partly that of its seed sentences. The free topics take up
the rest of the text, so that no aspect has to. But some of them are parts of a broad aspect, as
desserts are of food, so aspects then lay claim to the topics in which their keywords occur.

Counts are a matrix with a column per state: a row per word, then the rows of a `Chain`.
"""

from dataclasses import dataclass

import numpy as np

from wmil.core.arrays import Arrays
from wmil.segment.chain import Chain, posterior
from wmil.segment.words import SentenceWords, WordReader

FREE_TOPICS = 7
ANCHORING = 0.45  # the seed's share in an aspect's word distribution
BACKGROUND = 0.3  # the share of a sentence's words that have nothing to do with its state
TEMPERING = 0.85  # words are not independent evidence
KEYWORD_BONUS = 4.0  # in log-odds, like the claims
SALIENCY_SEED = 0.3  # the weight of a seed that saliency found, against a keyword's 1
BROAD_RATE = 0.15  # an aspect whose keywords are in this share of the sentences is broad
BROAD_CLAIM = 10.0
COVERAGE_CLAIM = 10.0  # the more of the text all keywords cover, the less is about no aspect


@dataclass(frozen=True)
class Hmm:
    lift: np.ndarray  # per word and state: log P(word | state) / P(word)
    chain: Chain
    claims: np.ndarray  # per aspect and topic: what the topic loses where that aspect fits best

    def to_arrays(self) -> Arrays:
        return {"hmm": np.vstack([self.lift, *self.chain], dtype=np.float32), "claims": self.claims}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Hmm":
        return cls(*Chain.split_off(arrays["hmm"]), arrays["claims"])

    def fold(self, per_state: np.ndarray) -> np.ndarray:
        """Add up the free topics' probabilities into one last column, for no aspect."""
        of_aspects, of_topics = np.hsplit(per_state, [len(self.claims)])
        return np.column_stack([of_aspects, of_topics.sum(axis=1)])

    def scores(self, text: SentenceWords) -> np.ndarray:
        scores = TEMPERING * (text.words @ self.lift)
        of_aspects, of_topics = np.hsplit(scores, [len(self.claims)])
        of_aspects += KEYWORD_BONUS * text.keywords
        of_topics -= self.claims[of_aspects.argmax(axis=1)]
        return scores

    def marginals(self, text: SentenceWords) -> np.ndarray:
        return self.fold(posterior(self.scores(text), text.offsets, self.chain).marginals)

    def expected_counts(self, text: SentenceWords) -> np.ndarray:
        """Count words and transitions by state, which is EM's E step. The counts add up."""
        found = posterior(self.scores(text), text.offsets, self.chain)
        return np.vstack([text.words.T @ found.marginals.astype(np.float32), *found.counts])


def measure_claims(hmm: Hmm, text: SentenceWords, reader: WordReader) -> np.ndarray:
    """Measure how far each free topic is part of each aspect.

    A claim grows with the aspect's breadth, and with its keywords' rate in the topic.
    """
    # Blind to the keywords, or their sentences would all be in the aspects' own states.
    blind = TEMPERING * (text.words @ (hmm.lift * ~reader.is_keyword[:, None]))
    topics = posterior(blind, text.offsets, hmm.chain).marginals[:, len(hmm.claims) :]
    # Expected per word, not per sentence: a long sentence holds more of every keyword.
    lengths = np.diff(text.words.indptr)
    expected = np.outer(text.keywords.sum(axis=0) / max(lengths.sum(), 1), lengths @ topics)
    affinity = (text.keywords.T @ topics + 1) / (expected + 5)
    rates = text.keywords.mean(axis=0)
    strength = COVERAGE_CLAIM * rates.sum() + BROAD_CLAIM * np.minimum(rates / BROAD_RATE, 1) ** 2
    return (strength[:, None] * affinity).astype(np.float32)


def seed_counts(text: SentenceWords, by_saliency: np.ndarray, seed: int) -> np.ndarray:
    """Make EM's first counts. `by_saliency` marks the sentences that stand out for an aspect."""
    named = text.keywords.sum(axis=1, keepdims=True)
    of_aspects = text.keywords / np.maximum(named, 1) ** 2 + SALIENCY_SEED * by_saliency
    drawn = np.random.default_rng(seed).integers(FREE_TOPICS, size=len(named))
    of_topics = (named == 0) * np.eye(FREE_TOPICS)[drawn]
    states = of_aspects.shape[1] + FREE_TOPICS
    sticky = Chain(100 * (0.7 / states + 0.3 * np.eye(states)), np.ones(states), np.ones(states))
    return np.vstack([text.words.T @ np.hstack([of_aspects, of_topics]), *sticky])


def maximise(counts: np.ndarray, seeds: np.ndarray, claims: np.ndarray, reader: WordReader) -> Hmm:
    """Estimate the model from counts, which is EM's M step."""
    (words, chain), (seed_words, _) = Chain.split_off(counts), Chain.split_off(seeds)
    topical = reader.is_topical
    background = words[topical].sum(axis=1, keepdims=True) + 0.01
    background /= background.sum()

    def distribution(state_words: np.ndarray) -> np.ndarray:
        smoothed = state_words[topical] + background  # a state with no sentences is background
        return smoothed / smoothed.sum(axis=0)

    anchoring = np.repeat([ANCHORING, 0], claims.shape)
    mixed = (1 - anchoring) * distribution(words) + anchoring * distribution(seed_words)
    lift = np.zeros(words.shape, np.float32)
    lift[topical] = np.log((1 - BACKGROUND) * mixed / background + BACKGROUND)
    # An aspect that nothing seeded would turn into one more free topic, so it is never entered.
    is_seeded = seed_words.any(axis=0)
    entries = (np.where(is_seeded, counted + 1, 1e-30) for counted in chain[:2])
    transitions, first = (np.log(e / e.sum(axis=-1, keepdims=True)) for e in entries)
    return Hmm(lift, Chain(transitions, first, np.zeros_like(first)), claims)
