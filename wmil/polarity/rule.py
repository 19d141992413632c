"""Combine a passage's tone with what the stars have taught, into its polarity.

    polarity = tanh(σ(opinion)² · tanh(direction + (1 − turned) · (evidence + mood)))

but for the weights. So the stars settle which way an opinion goes, and make none of a fact.
Where no tone model knows the language, and in models of format 2, it is

    polarity = tanh(w₁ · valence + w₂ · evidence + w₃ · a network's tone + w₄ · mood).

The weights were chosen on SemEval's restaurant sentences, on the training split of CEBaB, and on
model-labelled sentences of four other fields.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from wmil.core.arrays import Arrays
from wmil.core.pooling import SentenceScores, sigmoid
from wmil.core.ragged import group_sums, owners
from wmil.core.rows import repeat_rows
from wmil.features.encoder import SentenceEncoder
from wmil.polarity.lexicon import Lexicon, Reading, emoji_lexicon, english_lexicon
from wmil.polarity.tone import Tone, ToneModel
from wmil.text.bags import TextBags
from wmil.text.spelling import Speller

NEUTRAL = (-0.25, 0.3)  # the polarities that are labelled neutral
# An opinion this strong takes no notice of a review whose mood is the opposite.
CLEAR_COMPLAINT, CLEAR_PRAISE = -0.2, 0.6
LEAST_TONE_OF_DENIAL = 0.45
EMOJI_WEIGHT = 0.8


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


class ToneWeights(NamedTuple):
    opinion: float
    strength: float  # of the evidence, as a sign of an opinion
    opinion_bias: float
    direction: float
    evidence: float
    mood: float
    turned: float  # the power of the probability that it is not
    direction_bias: float
    scale: float
    clear_complaint: float  # a direction this far below 0 takes no notice of a happy review


# By whether an encoder has taught the tone.
TONE_WEIGHTS = {
    True: ToneWeights(1.5, 0.75, -1.0, 0.68, 0.38, 1.4, 1.4, -0.15, 1.6, 2.0),
    False: ToneWeights(1.55, 0.28, -0.8, 1.0, 0.25, 1.1, 1.2, -0.1, 1.7, 1.7),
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
    """A model stores its own, so that its polarities stay the same in later releases.

    One of format 2 has only the first three fields.
    """

    with_lexicon: Weights
    without_lexicon: Weights  # for a review in a language that has none
    lexicon: Lexicon | None
    speller: Speller | None = None
    emoji: Lexicon | None = None
    tone: ToneModel | None = None
    tone_weights: ToneWeights | None = None

    @classmethod
    def default(cls, language: str | None, has_tone: bool) -> "PolarityRule":
        lexicon = english_lexicon() if language == "en" else None
        return cls(WEIGHTS[True, has_tone], WEIGHTS[False, has_tone], lexicon)

    def suited_to(self, reviews: TextBags, stars: np.ndarray) -> "PolarityRule":
        lexicon = self.lexicon and self.lexicon.suited_to(reviews, stars)
        speller = Speller.of(reviews.tokens, reviews.offsets)
        return replace(self, lexicon=lexicon, speller=speller, emoji=emoji_lexicon())

    def with_tone(self, tone: ToneModel | None) -> "PolarityRule":
        return replace(
            self, tone=tone, tone_weights=TONE_WEIGHTS[bool(tone.careful)] if tone else None
        )

    def _by_weights(
        self, reading: Reading, review: np.ndarray, evidence: np.ndarray, tone: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each passage's own opinions, and the weight of its review's mood."""
        # "No noise" has the words of a complaint, and small models often see no further.
        is_relief, tone = (
            reading.is_relief,
            np.zeros_like(reading.valence) if tone is None else tone,
        )
        evidence = np.where(is_relief[:, None], evidence.clip(0), evidence)
        tone = np.where(is_relief, tone.clip(LEAST_TONE_OF_DENIAL), tone)
        both = np.array([self.without_lexicon, self.with_lexicon], np.float32)
        weights = Weights(*both.T[:, reading.is_in_language[review].astype(np.intp), None])
        own = weights.valence * reading.valence[:, None] + weights.evidence * evidence
        own += weights.tone * tone[:, None]
        return np.where(own < 0, weights.complaint * own, own), np.asarray(weights.context)

    def _by_tone(self, tone: Tone, evidence: np.ndarray, mood: np.ndarray) -> np.ndarray:
        weights, (opinion, direction, turned) = (
            self.tone_weights,
            np.array(tone, np.float32)[:, :, None],
        )
        assert weights
        opinion = (
            weights.opinion * opinion + weights.strength * np.abs(evidence) + weights.opinion_bias
        )
        trust = (1 - turned) ** weights.turned
        direction = (
            weights.direction * direction
            + weights.direction_bias
            + trust * weights.evidence * evidence
        )
        heed = np.where(mood > 0, (1 + direction / weights.clear_complaint).clip(0, 1), 1)
        return (
            weights.scale
            * sigmoid(opinion) ** 2
            * np.tanh(direction + trust * heed * weights.mood * mood)
        )

    def opinions(
        self,
        passages: TextBags,
        reading: Reading,
        scores: SentenceScores,
        predicted: np.ndarray,
        means: np.ndarray,
    ) -> Opinions:
        """Weigh up the passages of reviews whose ratings, from 0 to 1, are `predicted`."""
        # Log-odds count for few stars near an end of the scale. In a corpus of one-star reviews
        # they only tell bad from worse, and so they are given no say.
        evidence = scores.evidence * np.minimum(1, 6 * means * (1 - means)).astype(np.float32)
        mood = repeat_rows((2 * predicted - 1).astype(np.float32), passages.offsets)
        review = owners(passages.offsets)
        own, context = self._by_weights(reading, review, evidence, scores.tone)
        context = context * mood
        if self.tone and scores.tone is None:
            tone = self.tone.read(passages, reading.valence, reading.denies)
            # The lexicon is surer of "could not have been nicer" than a few examples can be.
            tone = tone._replace(
                direction=np.where(reading.is_relief, tone.direction.clip(1), tone.direction)
            )
            is_known = (reading.is_in_language[review] | (not self.tone.words.lexicon))[:, None]
            own, context = (
                np.where(is_known, self._by_tone(tone, evidence, mood), own),
                context * ~is_known,
            )
        if self.emoji:
            faces = group_sums(
                self.emoji.valence_of(passages.tokens.hashes), passages.tokens.offsets
            )
            own += EMOJI_WEIGHT * np.tanh(faces / 2, dtype=np.float32)[:, None]
        return Opinions(own, context)

    def to_arrays(self) -> Arrays:
        arrays = {"weights": np.array([self.with_lexicon, self.without_lexicon])}
        arrays |= self.lexicon.to_arrays() if self.lexicon else {}
        if self.speller and self.emoji:
            arrays["spellings"] = self.speller.hashes
            arrays |= {f"emoji.{name}": values for name, values in self.emoji.to_arrays().items()}
        if self.tone:
            arrays |= self.tone.to_arrays() | {"tone.weights": np.array(self.tone_weights)}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays, encoder: SentenceEncoder | None = None) -> "PolarityRule":
        with_lexicon, without_lexicon = map(Weights._make, arrays["weights"].tolist())
        lexicon = Lexicon.from_arrays(arrays) if "hashes" in arrays else None
        rule = cls(with_lexicon, without_lexicon, lexicon)
        if "spellings" in arrays:
            emoji = Lexicon(*(arrays[f"emoji.{name}"] for name in ("hashes", "valence", "roles")))
            rule = replace(rule, speller=Speller(arrays["spellings"]), emoji=emoji)
        if "tone.weights" in arrays:
            tone, weights = ToneModel.from_arrays(arrays, lexicon, encoder), arrays["tone.weights"]
            rule = replace(rule, tone=tone, tone_weights=ToneWeights._make(weights.tolist()))
        return rule
