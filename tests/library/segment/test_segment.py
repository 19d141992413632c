from itertools import pairwise, permutations, product

import numpy as np
import pyarrow as pa
import pycrfsuite
import pytest
from scipy import sparse
from scipy.special import logsumexp

from wmil.segment.assignment import NONE, best_of_own, diversify, one_for_every_aspect
from wmil.segment.chain import Chain, posterior
from wmil.segment.crf import Crf, Observations, fit_crf
from wmil.segment.keywords import Keywords
from wmil.text.tokens import tokenise

STATES = 3


def test_forward_backward_matches_enumeration():
    rng, offsets = np.random.default_rng(0), np.array([0, 1, 3, 8])
    scores = 3 * rng.normal(size=(8, STATES))
    scores[4, 1] = -np.inf
    chain = Chain(rng.normal(size=(STATES, STATES)), *rng.normal(size=(2, STATES)))
    marginals, pairs, total = np.zeros_like(scores), np.zeros((STATES, STATES)), 0
    for start, end in pairwise(offsets):
        paths, rows = (
            np.array(list(product(range(STATES), repeat=end - start))),
            np.arange(start, end),
        )
        logs = scores[rows, paths].sum(axis=1) + chain.first[paths[:, 0]] + chain.last[paths[:, -1]]
        logs += chain.transitions[paths[:, :-1], paths[:, 1:]].sum(axis=1)
        total += logsumexp(logs)
        for path, probability in zip(paths, np.exp(logs - logsumexp(logs)), strict=True):
            marginals[rows, path] += probability
            np.add.at(pairs, (path[:-1], path[1:]), probability)
    found = posterior(scores, offsets, chain)
    assert found.marginals == pytest.approx(marginals)
    assert found.counts.transitions == pytest.approx(pairs)
    assert found.log_partition == pytest.approx(total)


def cyclic_chains(count=60, length=5):
    """States mostly go 0, 1, 2, 0, and a word hints at each."""
    rng = np.random.default_rng(0)
    states = (np.cumsum(rng.random((count, length)) < 0.8, axis=1) % STATES).ravel()
    words = np.where(rng.random(len(states)) < 0.5, states, rng.integers(6, size=len(states)))
    offsets = np.arange(0, len(states) + 1, length)
    return (
        Observations(sparse.csr_array(np.eye(6)[words]), np.ones((len(states), 1)), offsets),
        states,
        words,
    )


def test_the_gradient_with_partial_labels_matches_finite_differences():
    seen, states, _ = cyclic_chains(4)
    rng = np.random.default_rng(1)
    allowed = np.eye(STATES, dtype=bool)[states] | (rng.random((len(states), STATES)) < 0.4)
    weights = rng.normal(size=(6 + 1 + STATES + 2, STATES))

    def loss(matrix):
        return Crf.from_matrix(matrix, 1).loss(seen, allowed)

    nudges = 1e-6 * np.eye(weights.size).reshape(-1, *weights.shape)
    slopes = [(loss(weights + nudge)[0] - loss(weights - nudge)[0]) / 2e-6 for nudge in nudges]
    assert loss(weights)[1].to_matrix().ravel() == pytest.approx(slopes, abs=1e-5)


def test_training_agrees_with_crfsuite(tmp_path):
    seen, states, words = cyclic_chains()
    sequences = [
        [
            [f"w{words[at]}", "bias", *["first"] * (at == start), *["last"] * (at == end - 1)]
            for at in range(start, end)
        ]
        for start, end in pairwise(seen.offsets.tolist())
    ]
    everything = {"feature.possible_states": True, "feature.possible_transitions": True}
    trainer = pycrfsuite.Trainer(params={"c2": 0.5, **everything}, verbose=False)
    for sequence, labels in zip(sequences, states.reshape(len(sequences), -1), strict=True):
        trainer.append(sequence, list(map(str, labels)))
    trainer.train(str(tmp_path / "crf"))
    tagger, expected = pycrfsuite.Tagger(), []
    tagger.open(str(tmp_path / "crf"))
    for sequence in sequences:
        tagger.set(sequence)
        expected += [[tagger.marginal(str(s), at) for s in range(STATES)] for at in range(5)]
    crf = fit_crf(seen, np.eye(STATES, dtype=bool)[states], "crf-d", l2=1.0)
    assert crf.marginals(seen) == pytest.approx(np.array(expected), abs=0.01)


def test_each_structure_keeps_to_its_transitions():
    seen, states, _ = cyclic_chains()
    allowed = np.eye(STATES, dtype=bool)[states]
    none, symmetric, directed = (
        fit_crf(seen, allowed, s, 1.0).chain.transitions for s in ("logreg", "crf-u", "crf-d")
    )
    assert not none.any()
    assert symmetric.any()
    assert symmetric == pytest.approx(symmetric.T)
    assert directed[0, 1] > directed[1, 0] + 1


def test_diversify_solves_equation_12():
    fit = np.random.default_rng(0).random((5, STATES)) * [3, 1, 1]
    covering = (path for path in product(range(STATES), repeat=5) if len(set(path)) == STATES)
    assert tuple(diversify(fit, np.array([0, 5]))) == max(
        covering, key=lambda p: fit[range(5), p].sum()
    )


def test_forced_summaries_are_the_best_distinct_sentences_even_in_a_short_review():
    fit = np.random.default_rng(0).random((5, STATES))
    long, short = one_for_every_aspect(fit, np.array([0, 4, 5]))
    assert tuple(long) == max(
        permutations(range(4), STATES), key=lambda p: fit[p, range(STATES)].sum()
    )
    assert short.tolist() == [4, 4, 4]


def test_default_summaries_cover_only_what_is_discussed():
    fit = np.array([[0.6, 0.4], [0.9, 0.1], [0.3, 0.3], [0.2, 0.8]])
    chosen = best_of_own(fit, np.array([0, 0, NONE, 1]), np.array([0, 3, 4]))
    assert chosen.tolist() == [[1, NONE], [NONE, 3]]


def test_keywords_may_be_phrases_but_do_not_span_sentences():
    tokens = tokenise(pa.array(["The Front Desk.", "in front", "desk lamp", "服务很好"]))
    hits = Keywords([["front desk"], ["服务", "..."]]).hits(tokens)
    assert hits.tolist() == [[True, False], [False, False], [False, False], [False, True]]
