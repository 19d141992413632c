"""The rating model: a featuriser and a scorer, applied to text."""

from dataclasses import dataclass, replace

import numpy as np

from wmil.core.pooling import Head, Pooled, SentenceScores
from wmil.core.ragged import owners
from wmil.interfaces import Featuriser, Scorer
from wmil.models.by_passage import ByPassage
from wmil.models.student import Student
from wmil.polarity.rule import NEUTRAL, Opinions, PolarityRule
from wmil.settings import ModelSpec, primary, rated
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
    student: Student | None = None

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

    def taught_by(self, student: Student) -> "Rater":
        """Join a student, which a teacher has trained, to this linear model."""
        plain = Rater.trained(self.spec, self.featuriser, self.scorer, student.has_tone)
        return replace(plain, student=student)

    def suited_to(self, sample: TextBags, targets: np.ndarray) -> "Rater":
        """Fit the rule for polarity to a sample of the corpus."""
        stars = targets[:, self.primary_column]
        return replace(self, rule=self.rule and self.rule.suited_to(sample, stars))

    def rate(self, text: TextBags) -> Rated:
        head, column = self.head, self.primary_column
        is_by_passage = isinstance(self.featuriser, ByPassage)
        passages = text.by_passage if is_by_passage or self.rule else text
        own = self.scorer.score(self.featuriser.transform(text))
        if self.student:
            own = self.student.joined_with(own, passages)
        pooled = head.pool(own, (passages if is_by_passage else text).offsets)
        scores, contribution = own, pooled.contribution
        if is_by_passage:
            groups = text.passages.offsets
            scores = own.merged(groups)
            sentiment = head.sentiment(scores, np.diff(groups)[:, None])
            pooled = pooled.summed(groups)
        else:
            sentiment = head.sentiment(scores)
        if not self.rule:
            polarity = head.of_aspect(column).polarity(scores.of_aspect(column))[:, 0]
            return Rated(text, scores, pooled, sentiment, polarity)

        groups = text.passages.offsets
        if not is_by_passage:  # a sentence's passages share what was said of it
            own = own.take(owners(groups))
            contribution = (contribution / np.diff(groups)[:, None])[owners(groups)]
        opinions = self.rule.opinions(passages, own, pooled.predicted, head.mean)
        parts = RatedPassages(passages, groups, contribution, opinions, opinions.polarity(column))
        return Rated(text, scores, pooled, sentiment, opinions.polarity(column, groups), parts)
