"""The rating model: a featuriser and a scorer, applied to text."""

from dataclasses import dataclass, replace

import numpy as np

from wmil.core.pooling import Head, Pooled, SentenceScores, sigmoid
from wmil.core.ragged import group_sums, owners
from wmil.features.encoder import SentenceEncoder
from wmil.interfaces import Featuriser, Scorer
from wmil.models.by_passage import ByPassage
from wmil.models.second_opinion import SecondOpinion
from wmil.models.student import Student
from wmil.polarity.learning import Polarities, learn_tone
from wmil.polarity.lexicon import read_with
from wmil.polarity.rule import NEUTRAL, Opinions, PolarityRule
from wmil.settings import ModelSpec, has_ratings, primary, rated, which_are_labels
from wmil.text.bags import TextBags
from wmil.text.languages import language_code


@dataclass(frozen=True)
class RatedPassages:
    """The passages of reviews, with one column per rated aspect."""

    text: TextBags
    offsets: np.ndarray  # of each sentence's passages
    contribution: np.ndarray
    opinions: Opinions
    polarity: np.ndarray  # on the primary aspect


@dataclass(frozen=True)
class Rated:
    """Reviews with what the rating model says of their sentences; one column per rated aspect."""

    text: TextBags
    scores: SentenceScores
    pooled: Pooled
    sentiment: np.ndarray  # the rating that a review of the sentence alone would get
    polarity: np.ndarray  # on the primary aspect
    passages: RatedPassages | None = None  # None if the rater has no rule for polarity


@dataclass(frozen=True)
class Rater:
    spec: ModelSpec
    featuriser: Featuriser
    scorer: Scorer
    # Without a rule, polarity is the scorer's own evidence. So it is in format 1, and where the
    # primary aspect is a yes/no label, which is no matter of praise and complaint.
    rule: PolarityRule | None = None
    student: Student | None = None  # only models of format 2 have one
    second_opinion: SecondOpinion | None = None

    @classmethod
    def trained(
        cls, spec: ModelSpec, featuriser: Featuriser, scorer: Scorer, has_tone: bool = False
    ) -> "Rater":
        """Make the rater of a scorer that was just trained, with the rule for its language."""
        is_label = spec.aspects[primary(spec.aspects)].label
        rule = PolarityRule.default(language_code(spec.text.language), has_tone)
        return cls(spec, featuriser, scorer, None if is_label else rule)

    @property
    def primary_column(self) -> int:
        return list(rated(self.spec.aspects)).index(primary(self.spec.aspects))

    @property
    def head(self) -> Head:
        return self.student.blend.head(self.scorer.head) if self.student else self.scorer.head

    @property
    def neutral_polarity(self) -> tuple[float, float]:
        return NEUTRAL if self.rule else self.head.neutral_polarity

    def suited_to(
        self,
        sample: TextBags,
        targets: np.ndarray,
        sampled_share: float = 1.0,
        encoder: SentenceEncoder | None = None,
        labelled: Polarities | None = None,
        has_several_languages: bool = False,
    ) -> "Rater":
        """Fit the rule for polarity to random reviews, which are `sampled_share` of the corpus."""
        if not self.rule:
            return self
        passages = sample.by_passage  # first, so that the sentences share its tokens
        rule = self.rule.suited_to(sample, targets[:, self.primary_column])
        lexicon = None if encoder and has_several_languages else rule.lexicon
        tone = learn_tone(
            passages, targets[:, self.primary_column], sampled_share, lexicon, encoder, labelled
        )
        return replace(self, rule=rule.with_tone(tone))

    @property
    def quick(self) -> "Rater":
        """This rater without its encoder, for work on samples."""
        rule = self.rule
        if rule and rule.tone:
            rule = replace(rule, tone=replace(rule.tone, least_doubt=np.inf))
        return replace(self, rule=rule, second_opinion=None)

    def with_second_opinion(
        self, sample: TextBags, targets: np.ndarray, sampled_share: float, encoder: SentenceEncoder
    ) -> "Rater":
        """Let the encoder help a linear model with its yes/no aspects."""
        yeses = {int(column): targets[:, column] for column in np.flatnonzero(self._is_label)}
        if not (yeses and self.spec.model.kind == "mir"):
            return self
        rows = sample.by_passage if isinstance(self.featuriser, ByPassage) else sample
        pooled = self.head.pool(self.scorer.score(self.featuriser.transform(sample)), rows.offsets)
        return replace(
            self, second_opinion=SecondOpinion.fit(rows, pooled, yeses, sampled_share, encoder)
        )

    @property
    def _is_label(self) -> np.ndarray:
        return np.array(which_are_labels(self.spec.aspects))

    def rate(self, text: TextBags) -> Rated:
        head, column = self.head, self.primary_column
        if self.rule and self.rule.speller and text.speller is not self.rule.speller:
            text = replace(text, speller=self.rule.speller)
        is_by_passage = isinstance(self.featuriser, ByPassage)
        passages = text.by_passage if is_by_passage or self.rule else text
        own = self.scorer.score(self.featuriser.transform(text))
        if self.student:
            own = self.student.joined_with(own, passages)
        if self.second_opinion:
            own = self.second_opinion.revised(own, passages if is_by_passage else text, head)
        reading = read_with(self.rule.lexicon, passages) if self.rule else None
        if reading and self.rule and self.rule.speller and is_by_passage:
            # The stars teach that "not" and "rude" are both bad. Format 2 has no speller.
            is_misread = reading.is_relief[:, None] & (own.opinion < 0) & ~self._is_label
            own = replace(own, opinion=np.where(is_misread, np.float32(0), own.opinion))
        pooled = head.pool(own, (passages if is_by_passage else text).offsets)
        scores, contribution = own, pooled.contribution
        if is_by_passage:
            groups = text.passages.offsets
            scores = own.merged(groups)
            sentiment = head.sentiment(scores, np.diff(groups)[:, None])
            pooled = pooled.summed(groups)
        else:
            sentiment = head.sentiment(scores)
        if not (self.rule and reading):
            polarity = head.of_aspect(column).polarity(scores.of_aspect(column))[:, 0]
            return Rated(text, scores, pooled, sentiment, polarity)

        groups = text.passages.offsets
        if not is_by_passage:  # a sentence's passages share what was said of it
            own = own.take(owners(groups))
            contribution = (contribution / np.diff(groups)[:, None])[owners(groups)]
        opinions = self.rule.opinions(passages, reading, own, pooled.predicted, head.mean)
        if not has_ratings(self.spec.aspects):  # its passages tell how pleased a review is
            lean = group_sums(opinions.polarity(column), passages.offsets)
            mood = sigmoid(2 * lean / np.sqrt(np.diff(passages.offsets)))
            pooled = replace(pooled, predicted=mood[:, None])
            opinions = self.rule.opinions(passages, reading, own, pooled.predicted, head.mean)
        parts = RatedPassages(passages, groups, contribution, opinions, opinions.polarity(column))
        return Rated(text, scores, pooled, sentiment, opinions.polarity(column, groups), parts)
