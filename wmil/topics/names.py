"""Name and describe topics in their reviewers' own words.

A good name is near the topic's centre, is common in it and rare elsewhere, takes the topic's side
wherever it is said ("too heavy", and not "weight"), and can stand alone.
"""

import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wmil.text.passages import without_connectives
from wmil.text.tokens import tokenise
from wmil.topics.phrases import MIN_REVIEWS, PhraseCounter, Phrases
from wmil.topics.sample import Sample
from wmil.topics.space import unit_rows
from wmil.topics.terms import STEM_LETTERS
from wmil.topics.topic import NO_TOPIC, PRAISE

CANDIDATES, QUOTED, MAX_PHRASES = 150, 3, 8
MIN_PRECISION = 0.4  # the share of a telling phrase's uses that are in its topic
# The weights of a name's merit, chosen by reading the names in four fields.
COVER, PRECISION, LEANING, NEARNESS = 0.15, 0.25, 0.3, 4.5
ALONE, SIDE, START, END, INCOMPLETENESS, LONG, SINGLE = 0.4, 1.0, 0.3, 0.6, 0.6, 0.25, 0.9
LONE_PRAISE = 2


class Wording(NamedTuple):
    """How a topic's reviews put it. One whose reviews share no words has no name."""

    name: str = ""
    sayings: tuple[str, ...] = ()  # the next best names that differ from it
    phrases: tuple[str, ...] = ()  # those that find the topic's passages and few others


@lru_cache(2 * CANDIDATES)
def _stems(text: str) -> frozenset[str]:
    return frozenset(word[:STEM_LETTERS] for word in re.sub("['’]", "", text.lower()).split())


def _extends(first: str, second: str) -> bool:
    """Tell whether one phrase has all the words of the other."""
    return _stems(first) <= _stems(second) or _stems(second) <= _stems(first)


def is_same_name(first: str, second: str) -> bool:
    """Tell whether two names say the same. A single word says less than a phrase that holds it."""
    shorter, longer = sorted(len(_stems(name)) for name in (first, second))
    return _extends(first, second) and (shorter > 2 or shorter == longer)


def _distinct(texts: Iterable[str], is_same: Callable[[str, str], bool]) -> tuple[str, ...]:
    kept = list[str]()
    for text in texts:
        if not any(is_same(text, earlier) for earlier in kept):
            kept.append(text)
    return tuple(kept)


def _wording(
    sample: Sample, counter: PhraseCounter, phrases: Phrases, rows: np.ndarray, side: int
) -> Wording:
    starts, lengths, cover, incompleteness, alone, uses = phrases
    if not len(starts):
        return Wording()
    own, (may_start, may_end) = uses[:, side + 1], counter.edge_fitness
    precision = (cover * len(rows) / (own + 3)).clip(0, 1)
    leaning = np.log((own + 2) / (uses.sum(axis=1) - own + 2)).clip(-2, 2)
    merit = COVER * np.log(cover) + PRECISION * np.log(precision) + LEANING * leaning
    merit += (
        ALONE * np.log(alone + 0.1)
        + START * may_start[starts]
        + END * may_end[starts + lengths - 1]
    )
    merit -= (
        INCOMPLETENESS * incompleteness + LONG * (lengths - 4).clip(0) + SINGLE * (lengths == 1)
    )

    # Praise is plentiful, and one review's words may be a misread complaint.
    merit -= LONE_PRAISE * (side == PRAISE) * (own < MIN_REVIEWS)

    best = np.argsort(-merit, kind="stable")[:CANDIDATES]
    texts = without_connectives(pa.array([counter.spell(starts[at], lengths[at]) for at in best]))
    held = sample.space.terms.read(tokenise(texts))
    vectors = sample.space.embed(held)
    merit[best] += SIDE * np.log(sample.side_model.probabilities([held])[:, side + 1] + 0.05)
    centre = unit_rows(sample.vectors[rows].mean(axis=0, keepdims=True))[0]
    ranked = texts.take(np.argsort(-merit[best] - NEARNESS * vectors @ centre)).to_pylist()

    telling = np.argsort(-cover * precision, kind="stable")[: 3 * MAX_PHRASES]
    telling = telling[precision[telling] >= MIN_PRECISION]
    spelled = [counter.spell(starts[at], lengths[at]) for at in telling] or ranked[:1]
    return Wording(
        ranked[0][0].upper() + ranked[0][1:],
        _distinct(ranked, _extends)[1 : QUOTED + 1],
        _distinct(spelled, operator.contains)[:MAX_PHRASES],
    )


def wordings(sample: Sample, groups: list[np.ndarray], sides: list[int]) -> list[Wording]:
    """Put into words each group of the sample's passages, which takes one of the `sides`."""
    counter = PhraseCounter(replace(sample.passages, sides=sample.sides), sample.names)
    counted = zip(counter.count(groups), groups, sides, strict=True)
    return [_wording(sample, counter, *each) for each in counted]


def new_id(name: str, taken: Iterable[str]) -> str:
    """Make an id of a name, with a number where that is taken."""
    plain = (
        "_".join(re.findall(r"[^\s!-/:-@\[-`{-~]+", re.sub("['’]", "", name.lower()))) or "topic"
    )
    taken = {*taken, *NO_TOPIC}
    options = (plain, *(f"{plain}_{number}" for number in range(2, 1000)))
    return next(option for option in options if option not in taken)
