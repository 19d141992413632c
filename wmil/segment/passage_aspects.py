"""Give aspects to passages, and correct the sentences' aspects by what their passages mention."""

from dataclasses import dataclass

import numpy as np

from wmil.core.pooling import sigmoid
from wmil.core.ragged import owners, positions
from wmil.segment.assignment import NONE

# A passage mentions every aspect to which the detector gives this probability. One that has a
# keyword is most likely about that alone.
SURE, SURE_BESIDE_KEYWORD = 0.85, 0.95
KEYWORD_SUPPORT = 0.9
DETECTOR_SAY = 2  # the power of the detector's probability, beside the CRF's
FACT_POLARITY = 0.25  # a sentence is the likelier a plain fact, the further below this it is
OFF_TOPIC_POWER = 6


@dataclass(frozen=True)
class PassageAspects:
    mentions: np.ndarray  # for each passage and aspect: whether it is about that aspect
    main: np.ndarray  # for each passage: the aspect that it is most surely about, or NONE
    confidence: np.ndarray  # of the main aspect


@dataclass(frozen=True)
class Support:
    """How strongly each passage's own words speak for each aspect."""

    probabilities: np.ndarray  # 0 where a narrow aspect is barred
    keywords: np.ndarray
    offsets: np.ndarray  # of each sentence's passages

    @classmethod
    def of(
        cls, log_odds: np.ndarray, floors: np.ndarray, keywords: np.ndarray, offsets: np.ndarray
    ) -> "Support":
        found = sigmoid(log_odds) * (log_odds >= floors)
        named = KEYWORD_SUPPORT + (1 - KEYWORD_SUPPORT) * found
        return cls(np.where(keywords, named, found), keywords, offsets)

    def _of_sentences(self, values: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(values, self.offsets[:-1], axis=0)

    def corrected(
        self, marginals: np.ndarray, polarity: np.ndarray, is_overall: np.ndarray
    ) -> np.ndarray:
        """Weigh the CRF's marginals by the support, and find the sentences about no aspect."""
        support = self._of_sentences(self.probabilities)
        joint = (marginals[:, :NONE] + 1e-4) * support**DETECTOR_SAY
        best = joint.argmax(axis=1)
        joint /= joint.sum(axis=1, keepdims=True).clip(1e-30)
        doubt = 1 - support[np.arange(len(best)), best]
        is_fact = np.exp(-((polarity / FACT_POLARITY) ** 2))
        # `overall` takes any opinion, and no plain fact.
        none = np.where(
            is_overall[best], is_fact, np.maximum(is_fact * doubt, doubt**OFF_TOPIC_POWER)
        )
        none = np.maximum(marginals[:, NONE], none * ~self._of_sentences(self.keywords).any(axis=1))
        return np.column_stack([joint * (1 - none[:, None]), none])

    def assign(self, aspects: np.ndarray, confidence: np.ndarray) -> PassageAspects:
        """Find each passage's aspects, given its sentence's aspect and the confidence in that."""
        rows, sentence = np.arange(len(self.probabilities)), owners(self.offsets)
        inherited = aspects[sentence]
        bar = np.where(self.keywords.any(axis=1), SURE_BESIDE_KEYWORD, SURE)
        mentions = self.keywords | (
            (self.probabilities >= bar[:, None]) & (inherited != NONE)[:, None]
        )
        # The sentence's aspect belongs at least to the passage that supports it best.
        support = self.probabilities[rows, inherited]
        carries = (inherited != NONE) & (support == self._of_sentences(support)[sentence])
        mentions[rows[carries], inherited[carries]] = True
        strongest = (self.probabilities * mentions).argmax(axis=1)
        main = np.where(carries, inherited, np.where(mentions.any(axis=1), strongest, NONE))
        certainty = np.where(carries, confidence[sentence], self.probabilities[rows, main])
        # In "The room was large, but it was filthy", the second passage goes on from the first.
        source = np.maximum.accumulate(rows * ((main != NONE) | (positions(self.offsets) == 0)))
        return PassageAspects(mentions[source], main[source], certainty[source])


def settle_mixed(
    marginals: np.ndarray,
    aspects: np.ndarray,
    passages: PassageAspects,
    polarity: np.ndarray,
    offsets: np.ndarray,
) -> np.ndarray:
    """Give a sentence that praises one aspect and criticises another the one that prevails in it.

    Otherwise its row would pair one passage's aspect with the other's polarity. `polarity` is the
    passages', and the result is the marginals with those two aspects exchanged.
    """
    sentence, starts = owners(offsets), offsets[:-1]
    agreement = polarity * np.sign(np.add.reduceat(polarity, starts))[sentence]
    is_opposed = np.add.reduceat(agreement * (passages.main == aspects[sentence]), starts) < 0
    agreement = np.where(passages.main == NONE, 0, agreement)
    prevails = (agreement > 0) & (agreement == np.maximum.reduceat(agreement, starts)[sentence])
    chosen = np.flatnonzero(prevails & (is_opposed & (aspects != NONE))[sentence])
    rows, new, swapped = sentence[chosen], passages.main[chosen], marginals.copy()
    swapped[rows, aspects[rows]] = marginals[rows, new]
    swapped[rows, new] = marginals[rows, aspects[rows]]
    return swapped
