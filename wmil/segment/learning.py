"""Learn a CRF segmenter: from the corpus alone, and then from sentence labels if there are any."""

from collections.abc import Container
from dataclasses import dataclass, replace

import numpy as np

from wmil.core.ragged import group_sums
from wmil.models.rating import Rated
from wmil.segment.assignment import NONE
from wmil.segment.crf import Crf, Observations, Structure, fit_crf
from wmil.segment.detector import Detector
from wmil.segment.hmm import FREE_TOPICS, Hmm, maximise, measure_claims, seed_counts
from wmil.segment.observations import Observer, relative_saliency
from wmil.segment.segmenters import CrfSegmenter
from wmil.segment.words import WordReader
from wmil.settings import ModelSpec, rated
from wmil.text.bags import TextBags

STANDS_OUT = 1.0  # in standard deviations of relative saliency
EM_PASSES, CLAIMED_PASSES = 9, 3
CRF_SENTENCES = 30_000  # that the label-free CRF trains on
CONFIDENT = 0.95
# The HMM's output is noisy, and a CRF that fits it loosely does better than the HMM itself.
IMITATION_L2, IMITATION_STEPS = 10.0, 14
PRIOR_SHARE = 0.5  # how much of the label-free CRF a CRF with labels starts from
L2_CHOICES = (0.3, 1.0, 3.0, 10.0)
FOLDS = 4


@dataclass(frozen=True)
class Labelled:
    text: TextBags
    allowed: np.ndarray  # per sentence: the aspects, then no aspect. All true: not labelled yet


def _stands_out(sample: Rated, spec: ModelSpec) -> np.ndarray:
    """Mark the sentences that are salient for one aspect above all the others."""
    relative = relative_saliency(sample)
    marks = np.zeros((len(relative), len(spec.aspects)), bool)
    if relative.shape[1] > 1:
        relative /= relative.std(axis=0) + 1e-9
        columns = [list(spec.aspects).index(name) for name in rated(spec.aspects)]
        marks[:, columns] = (relative == relative.max(axis=1, keepdims=True)) & (
            relative > STANDS_OUT
        )
    return marks


def start_hmm(
    sample: Rated, reader: WordReader, spec: ModelSpec, is_narrow: np.ndarray
) -> tuple[Hmm, np.ndarray]:
    """Run EM on a sample. Return the HMM, and the seed counts that further M steps need.

    A narrow aspect starts from its keywords alone, and not from what its rating makes salient.
    """
    text = reader.read(sample.text)
    seeds = seed_counts(text, _stands_out(sample, spec) & ~is_narrow, spec.train.seed)
    hmm = maximise(seeds, seeds, np.zeros((len(spec.aspects), FREE_TOPICS), np.float32), reader)
    for done in range(EM_PASSES + CLAIMED_PASSES):
        if done == EM_PASSES:  # the topics have taken shape
            hmm = replace(hmm, claims=measure_claims(hmm, text, reader))
        hmm = maximise(hmm.expected_counts(text), seeds, hmm.claims, reader)
    return hmm, seeds


def crf_examples(sample: TextBags) -> TextBags:
    """Take the first reviews of a sample, as many as the label-free CRF trains on."""
    return sample.take(np.flatnonzero(sample.offsets[:-1] < CRF_SENTENCES))


def imitate(hmm: Hmm, observer: Observer, sample: Rated, structure: Structure) -> Crf:
    """Train a CRF on the HMM's output. Where that is unsure, any plausible state is allowed."""
    text = observer.reader.read(sample.text)
    marginals = hmm.marginals(text)
    allowed = marginals > (1 - CONFIDENT) / 4
    is_sure = marginals.max(axis=1) >= CONFIDENT
    allowed[is_sure] = marginals[is_sure] >= CONFIDENT
    allowed[~allowed.any(axis=1)] = True
    return fit_crf(observer.observe(sample), allowed, structure, IMITATION_L2, IMITATION_STEPS)


def cross_validate(
    seen: Observations, allowed: np.ndarray, structure: Structure, l2: float, prior: Crf | None
) -> np.ndarray:
    """Return each sentence's marginals from a CRF that did not train on its review."""
    reviews = np.arange(len(seen.offsets) - 1)
    marginals = np.zeros(allowed.shape)
    for fold in range(min(FOLDS, len(reviews))):
        train, train_sentences = seen.take(reviews[reviews % FOLDS != fold])
        test, test_sentences = seen.take(reviews[reviews % FOLDS == fold])
        crf = fit_crf(train, allowed[train_sentences], structure, l2, prior=prior)
        marginals[test_sentences] = crf.marginals(test)
    return marginals


@dataclass(frozen=True)
class LabelFit:
    crf: Crf
    l2: float
    accuracy: float | None  # cross-validated, over labelled sentences; None if `l2` was given


def as_prior(crf: Crf | None) -> Crf | None:
    return crf and Crf.from_matrix(PRIOR_SHARE * crf.to_matrix(), len(crf.dense_weights))


def learn_from_labels(
    seen: Observations,
    allowed: np.ndarray,
    structure: Structure,
    l2: float | None,
    unlabelled: Crf | None,
) -> LabelFit:
    """Fit a CRF to labels, drawn toward the label-free CRF so that a few labels are enough."""
    prior = as_prior(unlabelled)
    is_labelled = allowed.sum(axis=1) < allowed.shape[1]
    accuracy = None
    if l2 is None and np.count_nonzero(group_sums(is_labelled, seen.offsets)) < FOLDS:
        l2 = max(L2_CHOICES)
    if l2 is None:
        held_out = {c: cross_validate(seen, allowed, structure, c, prior) for c in L2_CHOICES}
        # By likelihood: it is steadier than accuracy, and keeps `confidence` honest.
        l2 = max(held_out, key=lambda c: np.log((held_out[c] * allowed).sum(axis=1) + 1e-9).sum())
        is_right = allowed[np.arange(len(allowed)), held_out[l2].argmax(axis=1)]
        accuracy = float(is_right[is_labelled].mean())
    return LabelFit(fit_crf(seen, allowed, structure, l2, prior=prior), l2, accuracy)


def with_detector(
    segmenter: CrfSegmenter,
    spec: ModelSpec,
    vectors: np.ndarray,
    examples: Rated,
    is_bounded: list[bool],
) -> CrfSegmenter:
    """Teach a detector what the CRF knows, so that the segmenter can read passages too.

    A bounded aspect may not swell far past its keywords.
    """
    aspects = segmenter.segment(examples).aspects
    detector = Detector.fit(vectors, segmenter.observer.reader, examples.text, aspects, is_bounded)
    is_overall = np.array([name == "overall" for name in spec.aspects]) if any(is_bounded) else None
    return replace(segmenter, detector=detector, is_overall=is_overall)


def telling_words(
    reader: WordReader,
    text: TextBags,
    aspects: np.ndarray,
    names: Container[str] = (),
    limit: int = 12,
) -> list[list[str]]:
    """List the words that are both frequent in each aspect's sentences and particular to them.

    Those in `names` are left out, unless they are keywords.
    """
    words = reader.read(text).words
    states = len(reader.keywords.groups) + 1
    counts = words.T @ np.eye(states, dtype=np.float32)[aspects]
    expected = counts.sum(axis=1, keepdims=True) * counts.sum(axis=0) / max(counts.sum(), 1)
    tellingness = (counts * np.log((counts + 1) / (expected + 1)).clip(0) ** 3)[:, :NONE]
    spelled = reader.vocabulary.words.to_pylist()
    tellingness[np.array([word in names for word in spelled]) & ~reader.is_keyword] = 0
    return [
        [spelled[word] for word in np.argsort(-column, kind="stable")[:limit] if column[word] > 0]
        for column in tellingness.T
    ]
