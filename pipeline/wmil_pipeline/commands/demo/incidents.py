"""Specific complaints for the synthetic reviews, so that the demo has topics and a change."""

import datetime as dt
import random
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple


class _Incident(NamedTuple):
    share: float  # of all stays; some hotels have several times as many as others
    stars: float  # that it costs
    wordings: list[str]


_INCIDENTS = [
    _Incident(
        0.14,
        1.0,
        [
            "The noise was unbearable",
            "The noise from the corridor was unbearable",
            "There was horrible noise until dawn",
            "Loud noise ruined our night",
            "Unbearable loud noise until dawn",
        ],
    ),
    _Incident(
        0.09,
        1.2,
        [
            "There was an awful smell",
            "There was an awful smell of drains",
            "A musty smell of smoke",
            "The musty smell of drains was terrible",
        ],
    ),
    _Incident(
        0.1,
        0.6,
        [
            "Parking was badly overpriced",
            "The parking fee is a rip off",
            "The parking fee was overpriced",
        ],
    ),
    _Incident(
        0.04,
        1.8,
        [
            "We were bitten by bed bugs",
            "We found disgusting bugs",
            "Bitten all over by disgusting bugs",
        ],
    ),
]
# This one is rare, until works begin at one hotel.
_WORKS = _Incident(
    0.01,
    1.0,
    [
        "The construction work was dreadful",
        "The construction work next door was dreadful",
        "Dreadful drilling from the construction next door",
    ],
)
_WORKS_AT, _WORKS_FROM, _WORKS_SHARE = "Cobalt Inn", dt.date(2024, 9, 1), 0.5


def _share(incident: _Incident, review: dict[str, Any]) -> float:
    if incident is _WORKS and review["hotel"] == _WORKS_AT and review["posted"] >= _WORKS_FROM:
        return _WORKS_SHARE
    return incident.share * random.Random(review["hotel"] + incident.wordings[0]).uniform(0.3, 1.7)


def with_incidents(reviews: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Add complaints to some of the reviews, and take stars off for them."""
    rng = random.Random(1)
    for review in reviews:
        met = [each for each in (*_INCIDENTS, _WORKS) if rng.random() < _share(each, review)]
        text = " ".join([review["text"], *(f"{rng.choice(each.wordings)}." for each in met)])
        # Rounded at random, so that the mean loss is the incidents' cost.
        lost = int(sum(each.stars for each in met) + rng.random())
        yield review | {"text": text, "stars": max(1, review["stars"] - lost)}
