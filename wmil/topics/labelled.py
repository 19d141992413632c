"""Teach a codebook from labels on whole reviews, by multiple-instance learning.

A review is about a topic if any of its passages is. With each passage's probability σ(z), that is
the noisy-or

    P(review) = 1 − exp(−Σ softplus(z)).

Its likelihood is maximised under a Gaussian prior around what the topic was without labels. So a
few labels move little but the threshold, and many teach the words.
"""

from collections.abc import Container
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from wmil.topics.codebook import CUES, Classifier, Codebook
from wmil.topics.space import membership, unit_rows
from wmil.topics.topic import NOT, UNREAD, JudgedPassages

# The prior's standard deviations: of the weights for the cues, for the vector, and of the scale.
CUE_SPREAD, VECTOR_SPREAD, SCALE_SPREAD = (0.4, 0.3, 1.0), 4.0, 0.3
DECISION = -1.1  # the log-odds from which a passage counts; F1 is best at about half its own value
DENIAL = 2.5  # the margin by which a review that was marked as wrong is to lose its topic
UNSEEN = 0.002  # the hazard of a label that no passage explains
ITERATIONS = 40


@dataclass(frozen=True)
class LabelledReviews:
    """Reviews that were read, and the ids of the topics that each was found to be about."""

    passages: JudgedPassages
    topics: list[list[str]]

    def ticks(self, ids: list[str]) -> np.ndarray:
        """Tell, for each review and each of these topics, whether it is labelled with it."""
        ticks = [[topic in own for topic in ids] for own in self.topics]
        return np.array(ticks, bool).reshape(len(self.topics), len(ids))

    def answers(self, ids: list[str]) -> np.ndarray:
        """Tell, for each review and each of these topics, whether its label says yes or no."""
        answers = [
            [UNREAD not in own or topic in own or NOT + topic in own for topic in ids]
            for own in self.topics
        ]
        return np.array(answers, bool).reshape(len(self.topics), len(ids))

    @property
    def named(self) -> set[str]:
        """The ids of the topics that any label speaks of."""
        return {key.removeprefix(NOT) for own in self.topics for key in own} - {UNREAD}

    def take(self, reviews: np.ndarray) -> "LabelledReviews":
        return LabelledReviews(self.passages.take(reviews), [self.topics[at] for at in reviews])


def _corrections(
    features: np.ndarray,
    prior: np.ndarray,
    margins: np.ndarray,
    labelled: LabelledReviews,
    ids: list[str],
    centres: np.ndarray,
) -> np.ndarray:
    """Fit a weight for each feature and topic, and in the last row one for each topic's margin.

    The features are scaled so that every weight has the prior N(0, 1).
    """
    from scipy.optimize import minimize  # slow to import, and scoring does without

    review_of, ticks, answers = (
        labelled.passages.review_of,
        labelled.ticks(ids),
        labelled.answers(ids),
    )
    by_review, shape = membership(review_of, len(ticks)), (features.shape[1] + 1, ticks.shape[1])
    has_yes = ticks.any(axis=0)
    prior = prior + np.float32(DENIAL) * labelled.ticks([NOT + key for key in ids])[review_of]

    def allowed(weights: np.ndarray) -> np.ndarray:
        """Noes alone would teach that nothing is about a topic, so they leave its centre be."""
        apart, own = np.zeros_like(weights), weights[CUES:-1]
        apart[CUES:-1] = own - centres.T * np.vecdot(centres, own.T)
        return np.where(has_yes, weights, apart)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = allowed(flat.astype(np.float32).reshape(shape))
        logits = prior + features @ weights[:-1] + margins * weights[-1]
        hazards = by_review @ np.logaddexp(0, logits) + UNSEEN
        value = np.where(ticks, -np.log(-np.expm1(-hazards)), hazards)[answers].sum(dtype=float)
        slopes = np.where(ticks, -1 / np.expm1(hazards.clip(0, 30)), 1) * answers
        errors = slopes[review_of] * special.expit(logits)
        gradient = np.vstack([features.T @ errors, np.sum(margins * errors, axis=0)])
        return value + flat @ flat / 2, allowed(gradient).ravel() + flat

    start, options = np.zeros(np.prod(shape)), {"maxiter": ITERATIONS}
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
    return allowed(found.x.reshape(shape))


def _taught(
    codebook: Codebook,
    classifier: Classifier,
    vectors: np.ndarray,
    labelled: LabelledReviews,
    columns: list[int],
) -> Classifier:
    cues = labelled.passages.cues
    scales, weights = classifier.scales.copy(), classifier.weights.copy()
    spreads = np.float32(np.r_[CUE_SPREAD, np.full(vectors.shape[1], VECTOR_SPREAD)])
    found = _corrections(
        np.hstack([cues, vectors]) * spreads,
        codebook.logits(classifier, vectors, cues)[:, columns] + np.float32(DECISION),
        SCALE_SPREAD * (scales * codebook.margins(vectors))[:, columns],
        labelled,
        [codebook.topics[at].topic for at in columns],
        unit_rows(membership(codebook.centres.owners, len(scales)) @ codebook.centres.vectors)[
            columns
        ],
    )
    scales[columns] *= 1 + SCALE_SPREAD * found[-1]
    weights[columns] += found[:-1].T * spreads
    return classifier._replace(scales=scales, weights=weights)


def teach(codebook: Codebook, labelled: LabelledReviews, ids: Container[str]) -> Codebook:
    """Teach the topics of these ids, in place of whatever labels have taught them before."""
    columns = [at for at, topic in enumerate(codebook.topics) if topic.topic in ids]
    quick, careful = codebook.quick.without_labels(), codebook.careful.without_labels()
    codebook = replace(codebook, quick=quick, careful=careful)
    if not (columns and labelled.topics):
        return codebook
    space, text = codebook.space, labelled.passages.text
    vectors = space.embed(space.terms.read(text.tokens))
    quick = careful = _taught(codebook, codebook.quick, vectors, labelled, columns)
    if codebook.encoder and codebook.doubt:
        refined = space.refined(vectors, codebook.encoder.encode(text.sentences))
        careful = _taught(codebook, codebook.careful, refined, labelled, columns)
    return replace(codebook, quick=quick, careful=careful)
