"""Combine what the stars, a lexicon and a teacher say of a passage into its polarity.

    polarity = tanh(w₁ · valence + w₂ · evidence + w₃ · tone + w₄ · context)

The weights were chosen on SemEval's restaurant sentences, on the training split of CEBaB, and on
model-labelled passages of happy reviews.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from wmil.core.arrays import Arrays
from wmil.core.pooling import SentenceScores
from wmil.core.ragged import group_sums, owners
from wmil.core.rows import repeat_rows
from wmil.polarity.lexicon import Lexicon, english_lexicon
from wmil.text.bags import TextBags

NEUTRAL = (-0.25, 0.3)  # the polarities that are labelled neutral
# An opinion this strong takes no notice of a review whose mood is the opposite.
CLEAR_COMPLAINT, CLEAR_PRAISE = -0.2, 0.6
LEAST_TONE_OF_DENIAL = 0.45


class Weights(NamedTuple):
    valence: float
    evidence: float
    tone: float
    context: float
    complaint: float  # a further factor on the first three, where their sum is below 0


# By whether there is a lexicon for the language, and whether a labeller has taught the tone.
WEIGHTS = {
    (False, False): Weights(0, 0.7, 0, 0.2, 0.65),
    (True, False): Weights(0.25, 0.26, 0, 0.17, 1.7),
    (False, True): Weights(0, 0.12, 0.6, 0.17, 1.25),
    (True, True): Weights(0.13, 0.08, 0.42, 0.17, 1.1),
}


@dataclass(frozen=True)
class Opinions:
    """What passages say in themselves, and the mood of their reviews, before the tanh."""

    own: np.ndarray  # a row for each passage, and a column for each rated aspect
    context: np.ndarray

    def polarity(self, columns: np.ndarray | int, groups: np.ndarray | None = None) -> np.ndarray:
        """Judge each passage by a rated aspect's column. With offsets, judge groups of them."""
        cells = np.arange(0, self.own.size, self.own.shape[1]) + columns
        own, context = self.own.take(cells), self.context.take(cells)
        if groups is not None:
            own, context = group_sums(own, groups) / np.sqrt(np.diff(groups)), context[groups[:-1]]
        # The mood settles doubtful cases. It never hides a complaint in a happy review.
        doubt = (1 - own / np.where(context > 0, CLEAR_COMPLAINT, CLEAR_PRAISE)).clip(0, 1)
        return np.tanh(own + doubt * context).astype(np.float32)


@dataclass(frozen=True)
class PolarityRule:
    """A model stores its own, so that its polarities stay the same in later releases."""

    with_lexicon: Weights
    without_lexicon: Weights  # for a review in a language that has none
    lexicon: Lexicon | None

    @classmethod
    def default(cls, language: str | None, has_tone: bool) -> "PolarityRule":
        lexicon = english_lexicon() if language == "en" else None
        return cls(WEIGHTS[True, has_tone], WEIGHTS[False, has_tone], lexicon)

    def suited_to(self, reviews: TextBags, stars: np.ndarray) -> "PolarityRule":
        return replace(self, lexicon=self.lexicon and self.lexicon.suited_to(reviews, stars))

    def opinions(
        self, passages: TextBags, scores: SentenceScores, predicted: np.ndarray, means: np.ndarray
    ) -> Opinions:
        """Weigh up the passages of reviews whose ratings, from 0 to 1, are `predicted`."""
        # Log-odds count for few stars near an end of the scale. In a corpus of one-star reviews
        # they only tell bad from worse, and so they are given no say.
        evidence = scores.evidence * np.minimum(1, 6 * means * (1 - means)).astype(np.float32)
        review, valence = owners(passages.offsets), np.zeros(len(evidence), np.float32)
        has_lexicon = np.zeros(len(evidence), bool)
        tone = np.zeros_like(valence) if scores.tone is None else scores.tone
        if self.lexicon:
            valence, denies, is_in_language = self.lexicon.read(passages)
            has_lexicon = is_in_language[review]
            # "No noise" has the words of a complaint, and small models often see no further.
            is_relief = denies & (valence > 0)
            evidence[is_relief] = evidence[is_relief].clip(0)
            tone = np.where(is_relief, tone.clip(LEAST_TONE_OF_DENIAL), tone)
        both = np.array([self.without_lexicon, self.with_lexicon], np.float32)
        weights = Weights(*both.T[:, has_lexicon.astype(np.intp), None])
        own = weights.valence * valence[:, None] + weights.evidence * evidence
        own += weights.tone * tone[:, None]
        mood = repeat_rows((2 * predicted - 1).astype(np.float32), passages.offsets)
        return Opinions(np.where(own < 0, weights.complaint * own, own), weights.context * mood)

    def to_arrays(self) -> Arrays:
        lexicon = self.lexicon.to_arrays() if self.lexicon else {}
        return {"weights": np.array([self.with_lexicon, self.without_lexicon]), **lexicon}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "PolarityRule":
        with_lexicon, without_lexicon = map(Weights._make, arrays["weights"].tolist())
        lexicon = Lexicon.from_arrays(arrays) if "hashes" in arrays else None
        return cls(with_lexicon, without_lexicon, lexicon)
