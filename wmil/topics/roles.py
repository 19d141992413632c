"""Tell requests and general remarks from specific ones, by the example of synthetic sentences.

With an encoder this works in every language that it knows. Without one it goes by the words of the
examples, which are English.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from wmil.core.softmax_regression import fit_softmax
from wmil.polarity.examples import examples
from wmil.text.languages import language_code
from wmil.text.tokens import tokenise
from wmil.topics.sample import Sample
from wmil.topics.space import membership
from wmil.topics.terms import Terms

REQUEST, VERDICT, FACT, OPINION = range(4)
_ROLE_OF_LIST = {"requests": REQUEST, "facts": FACT} | dict.fromkeys(
    ("bad_verdicts", "good_verdicts", "consequences", "better_rivals", "non_answers"), VERDICT
)
_VERDICT_WORDS = ("bad_verdicts", "good_verdicts", "consequences", "non_answers")
GENERAL_LISTS = 4
WORD_WEIGHT, PENALTY = 0.25, 0.1


class Roles(NamedTuple):
    """What kind of thing each passage says. Where nothing can tell, a field is 0."""

    request: np.ndarray  # the probabilities that it asks for something,
    verdict: np.ndarray  # that it judges the whole or tells of a consequence,
    fact: np.ndarray  # and that it only narrates
    generality: np.ndarray  # how much nearer it is to a general example than to a specific one


def roles_of(sample: Sample) -> Roles:
    """Judge the passages in `sample.read`."""
    sentences, lists = examples()
    roles = np.array([_ROLE_OF_LIST.get(name, OPINION) for name in lists])
    known, given = list[np.ndarray | sparse.csr_array](), list[np.ndarray | sparse.csr_array]()
    probabilities, generality = np.zeros((len(sample.read), OPINION)), np.zeros(len(sample.read))
    if sample.encoder and sample.encoded is not None:
        known.append(encoded := sample.encoder.encode(sentences))
        given.append(sample.encoded)
        similarity = sample.space.meaning_of(encoded) @ sample.space.meaning_of(sample.encoded).T
        is_general = np.isin(roles, [VERDICT, FACT])
        # General remarks are alike in every field, and specific ones only roughly.
        generality = similarity[is_general].max(axis=0) - similarity[~is_general].max(axis=0) / 2
    if language_code(sample.language) == "en":
        tokens = tokenise(sentences)
        hashes = np.unique(tokens.terms(2)[0])
        terms = Terms(hashes, np.arange(len(hashes)))
        known.append(WORD_WEIGHT * terms.read(tokens))
        given.append(WORD_WEIGHT * terms.read(sample.passages.text.tokens)[sample.read])
    if known:
        probabilities = fit_softmax(known, np.eye(OPINION + 1)[roles], PENALTY).probabilities(given)
    request, verdict, fact = probabilities.T[:OPINION]
    return Roles(request, verdict, fact, generality)


def general_terms(sample: Sample) -> np.ndarray | None:
    """Tell which terms the examples use in verdicts, or in sentences of most kinds.

    That stands in for the encoder in English. Otherwise the result is None.
    """
    if sample.encoder or language_code(sample.language) != "en":
        return None
    sentences, lists = examples()
    names, kind = np.unique(lists, return_inverse=True)
    is_used = (
        membership(kind, len(names)) @ sample.space.terms.read(tokenise(sentences))
    ).toarray() > 0
    is_verdict = [name in _VERDICT_WORDS for name in names]
    return is_used[is_verdict].any(axis=0) | (is_used.sum(axis=0) >= GENERAL_LISTS)
