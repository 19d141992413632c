"""Choose the passages to ask a labeller about, and turn its answers into targets."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import softmax

from wmil.core.bags import Block
from wmil.core.ragged import as_matrix, contiguous, owners
from wmil.interfaces import Featuriser
from wmil.models.by_passage import ByPassage
from wmil.text.bags import TextBags
from wmil.training.sampling import strata_of

# In characters. The labeller's time grows with the length, and a short passage teaches as much.
SHORTEST, LONGEST = 8, 130
BALANCE = 0.7  # 1 would ask equally often about every number of stars
NEGATION_PREFERENCE = 2.5
_NEGATION = r"(?i)\b(no|not|never|nothing|without|hardly|cannot)\b|n['’]t\b"

# Chosen on SemEval's restaurant sentences and on the training split of CEBaB.
NEUTRAL_BONUS = 1.0
TEMPERATURE = 1.3
STAR_WEIGHT = 0.5


def mean_stars(targets: np.ndarray, is_label: tuple[bool, ...]) -> np.ndarray:
    """Average each review's ratings, from −1 to 1. A review that has only labels gets 0."""
    is_rating = ~np.isnan(targets) & np.logical_not(is_label)
    return np.sum(2 * targets - 1, axis=1, where=is_rating) / is_rating.sum(axis=1).clip(1)


def choose_questions(
    reviews: TextBags, targets: np.ndarray, is_label: tuple[bool, ...], count: int, seed: int
) -> tuple[pa.Array, np.ndarray]:
    """Draw different passages, and return them with their reviews' mean stars."""
    passages = reviews.by_passage
    texts, review = passages.sentences, owners(passages.offsets)
    lengths = pc.utf8_length(texts).to_numpy()
    _, firsts = np.unique(texts.dictionary_encode().indices.to_numpy(), return_index=True)
    fits = (lengths[firsts] >= SHORTEST) & (lengths[firsts] <= LONGEST)
    fitting = firsts[fits] if fits.any() else firsts
    strata = strata_of(targets, is_label)[review[fitting]]
    is_negated = pc.match_substring_regex(texts, _NEGATION).to_numpy(False)[fitting]
    weights = np.bincount(strata)[strata] ** -BALANCE * np.where(is_negated, NEGATION_PREFERENCE, 1)
    waits = np.random.default_rng(seed).exponential(size=len(fitting)) / weights
    drawn = fitting[np.argsort(waits)[:count]]
    return texts.take(drawn), mean_stars(targets, is_label)[review[drawn]]


def tone_targets(logits: np.ndarray, stars: np.ndarray) -> np.ndarray:
    """Return the probabilities of negative, neutral and positive. The stars settle close calls."""
    prior = STAR_WEIGHT * np.outer(stars, [-1, 0, 1])
    adjusted = (logits + np.array([0, NEUTRAL_BONUS, 0])) / TEMPERATURE + prior
    return softmax(adjusted, axis=1).astype(np.float32)


def as_answers(featuriser: Featuriser, asked: pa.Table) -> Block:
    """Make bags of one row each from a table of `text`, `stars` and the labeller's `logits`."""
    texts = contiguous(asked["text"])
    whole = featuriser.inner if isinstance(featuriser, ByPassage) else featuriser
    bags = whole.transform(TextBags(texts, np.arange(len(texts) + 1)))
    return Block(bags, tone_targets(as_matrix(asked["logits"]), asked["stars"].to_numpy()))
