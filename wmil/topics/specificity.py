"""Tell the clusters that are specific matters from verdicts, consequences and narrative."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from wmil.topics.roles import Roles
from wmil.topics.sample import Sample
from wmil.topics.space import membership


class Signs(NamedTuple):
    """What is known of each cluster. The last three need no knowledge of the language."""

    verdict: np.ndarray  # the first three are the means of its passages' `Roles`
    fact: np.ndarray
    generality: np.ndarray
    tightness: np.ndarray  # its passages' mean similarity to its centre
    elaboration: np.ndarray  # how near to it the rest of its passages' reviews are
    closing: np.ndarray  # how much more often than by chance its passages end their review

    @property
    def specificity(self) -> np.ndarray:
        """The log-odds that each cluster is a specific matter, beside the others."""
        signs = np.array(self)
        return np.array(WEIGHTS) @ (signs - np.median(signs, axis=1, keepdims=True)) + USUAL_ODDS

    @property
    def is_specific(self) -> np.ndarray:
        """Where most clusters are verdicts, as in an app's praise, the best may still be one."""
        return (self.specificity > 0) & (self.verdict < 0.5)


# Rounded from a logistic regression on 480 model-labelled clusters of four fields.
WEIGHTS, USUAL_ODDS = (-9, -4.5, -14, 10, 12, -0.4), 1.4
COMMON_WORDS, LONG_PASSAGE, FAMILIAR = 50, 6, 0.55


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
    )


def is_foreign(sample: Sample, members: sparse.csr_array, rows: np.ndarray) -> np.ndarray:
    """Tell which clusters only gather the few reviews in another language.

    Their passages, which are the `rows` of the sample, lack the commonest words of the corpus.
    """
    lengths = np.diff(sample.passages.text.tokens.offsets)[rows]
    is_long = lengths >= LONG_PASSAGE  # a terse one lacks them in any language
    common, words = sample.held[rows, :COMMON_WORDS].sum(axis=1) * is_long, lengths * is_long
    usual = common.sum() / max(words.sum(), 1)
    is_odd = members @ common + 30 * usual < FAMILIAR * usual * (members @ words + 30)
    return is_odd & (is_odd.mean() < 0.2)
