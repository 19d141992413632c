"""Tell the clusters that are specific matters from verdicts, consequences and narrative."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from wmil.topics.roles import Roles, general_terms
from wmil.topics.sample import Sample
from wmil.topics.space import membership, unit_rows
from wmil.topics.topic import PRAISE


class Signs(NamedTuple):
    """What is known of each cluster. Three of them need no knowledge of the language."""

    verdict: np.ndarray  # the first three are the means of its passages' `Roles`
    fact: np.ndarray
    generality: np.ndarray
    tightness: np.ndarray  # its passages' mean similarity to its centre
    elaboration: np.ndarray  # how near to it the rest of its passages' reviews are
    closing: np.ndarray  # how much more often than by chance its passages end their review
    substance: np.ndarray  # the share of them that hold its commonest word that is not general

    @property
    def specificity(self) -> np.ndarray:
        """The log-odds that each cluster is a specific matter, beside the others."""
        signs = np.array(self[:-1])
        relative = np.array(WEIGHTS) @ (signs - np.median(signs, axis=1, keepdims=True))
        return relative + USUAL_ODDS + SUBSTANCE * (self.substance - USUAL_SUBSTANCE)

    @property
    def is_specific(self) -> np.ndarray:
        """Where most clusters are verdicts, as in an app's praise, the best may still be one."""
        return (self.specificity > 0) & (self.verdict < np.maximum(self.substance - 0.1, 0.5))


# Rounded from a logistic regression on 480 model-labelled clusters of four fields.
WEIGHTS, USUAL_ODDS = (-9, -4.5, -14, 10, 12, -0.4), 1.4
PRAISE_FORMULA, REQUEST_FORMULA = 0.34, 0.6  # similarities to the mean of all, among many centres
SUBSTANCE, USUAL_SUBSTANCE = 4, 0.4
COMMON_WORDS, LONG_REVIEW, FAMILIAR = 50, 6, 0.55


def _substance(sample: Sample, cover: sparse.csr_array) -> np.ndarray:
    """`cover` has the share of each cluster's passages that hold each term."""
    if (is_general := general_terms(sample)) is None:
        return np.full(cover.shape[0], USUAL_SUBSTANCE)
    return cover.toarray()[:, np.flatnonzero(~is_general[: sample.stems])].max(axis=1, initial=0)


def signs_of(
    sample: Sample, roles: Roles, centres: np.ndarray, pool: np.ndarray, nearest: np.ndarray
) -> Signs:
    """Measure the clusters of one side.

    Parameters
    ----------
    pool
        The positions in `sample.read` of the passages that were clustered.
    nearest
        The centre of each of those passages, or −1.
    """
    passages, vectors, rows = sample.passages, sample.vectors, sample.read[pool]
    members = membership(nearest, len(centres))
    size = members.sum(axis=1).clip(1)
    review, offsets = passages.review_of[rows], passages.text.offsets
    others = np.diff(offsets)[review] - 1
    # For each cluster, the sum over its passages of the mean of their reviews' other passages.
    shares = members * ((others > 0) / others.clip(1)).astype(np.float32)
    by_review = membership(passages.review_of, len(offsets) - 1) @ vectors
    rest = shares @ (by_review[review] - vectors[rows])
    rest -= np.outer(members @ (others > 0), vectors.mean(axis=0))
    is_last = rows + 1 == offsets[review + 1]
    return Signs(
        verdict=members @ roles.verdict[pool] / size,
        fact=members @ roles.fact[pool] / size,
        generality=members @ roles.generality[pool] / size,
        tightness=np.vecdot(members @ sample.refined[pool], centres) / size,
        elaboration=np.vecdot(rest, centres) / (members @ (others > 0) + 5),
        closing=np.log((members @ is_last + 2) / (members @ (1 / (others + 1)) + 2)),
        substance=_substance(sample, members @ sample.held[rows] / size[:, None]),
    )


def is_foreign(sample: Sample, members: sparse.csr_array, rows: np.ndarray) -> np.ndarray:
    """Tell which clusters only gather the few reviews in another language.

    The reviews of their passages, which are the `rows` of the sample, lack its commonest words.
    """
    passages = sample.passages
    lengths, common = (
        np.bincount(passages.review_of, values)[passages.review_of[rows]]
        for values in (
            np.diff(passages.text.tokens.offsets),
            sample.held[:, :COMMON_WORDS].sum(axis=1),
        )
    )
    # A terse review tells nothing, and a long one no more than another.
    words = (lengths >= LONG_REVIEW) * lengths.clip(None, 2 * LONG_REVIEW)
    common = common / lengths.clip(1) * words
    usual = common.sum() / max(words.sum(), 1)
    is_odd = members @ common + 30 * usual < FAMILIAR * usual * (members @ words + 30)
    return is_odd & (is_odd.mean() < 0.2)


def is_formula(
    sample: Sample, roles: Roles, centres: np.ndarray, pool: np.ndarray, side: int
) -> np.ndarray:
    """Tell which centres hold only what all requests share ("please add this"), or all praise."""
    if not sample.encoder:  # shared words alone would also place the commonest request there
        return np.zeros(len(centres), bool)
    weights, least = (
        (roles.verdict, PRAISE_FORMULA) if side == PRAISE else (roles.request, REQUEST_FORMULA)
    )
    return centres @ unit_rows(weights[None, pool] @ sample.refined[pool])[0] >= least * (
        1 + 1 / np.sqrt(len(centres))
    )
