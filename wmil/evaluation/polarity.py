"""How right the polarity labels are, on sentences that the tone model did not learn from."""

from dataclasses import replace

import numpy as np

from wmil.core.ragged import owners
from wmil.models.rating import Rater
from wmil.polarity.learning import Polarities, learn_tone
from wmil.text.bags import TextBags

FOLDS = 4


def _macro_f1(polarity: np.ndarray, neutral: tuple[float, float], classes: np.ndarray) -> float:
    found, truth = np.searchsorted(neutral, polarity, "right")[classes >= 0], classes[classes >= 0]
    hits, found_counts, counts = (
        np.bincount(v, minlength=3) for v in (truth[found == truth], found, truth)
    )
    return float(np.mean((2 * hits / (found_counts + counts).clip(1))[counts > 0]))


def cross_validated_f1(
    rater: Rater, sample: TextBags, targets: np.ndarray, share: float, labelled: Polarities
) -> tuple[float, float]:
    """Return the macro-F1 with no labels, and with those of the other folds' reviews.

    Parameters
    ----------
    sample, targets, share
        As `Rater.suited_to` was given them.
    """
    rule, fold = rater.rule, owners(labelled.text.offsets) % FOLDS

    def polarity(is_known: np.ndarray) -> np.ndarray:
        if not (rule and rule.tone):
            return rater.rate(labelled.text).polarity
        known = replace(labelled, classes=np.where(is_known, labelled.classes, -1))
        tone = learn_tone(
            sample.by_passage,
            targets[:, rater.primary_column],
            share,
            rule.tone.words.lexicon,
            rule.tone.encoder,
            known,
        )
        return replace(rater, rule=rule.with_tone(tone)).rate(labelled.text).polarity

    held_out = np.choose(fold, [polarity(fold != number) for number in range(FOLDS)])
    before, after = (
        _macro_f1(found, rater.neutral_polarity, labelled.classes)
        for found in (polarity(fold < 0), held_out)
    )
    return before, after
