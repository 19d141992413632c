"""Keep a topic's id from one model to the next, so that its history stays comparable."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy import sparse

from wmil.topics.names import new_id
from wmil.topics.topic import Topic

MIN_OVERLAP = 0.25  # of two topics' mentions, as Jaccard's index, for them to be the same topic


def _overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    new, old = (sparse.csr_array(found, dtype=np.float32) for found in (first, second))
    shared = (new.T @ old).toarray()
    return shared / (new.sum(axis=0)[:, None] + old.sum(axis=0) - shared + 1e-9)


def with_ids(
    topics: list[Topic],
    mentions: np.ndarray,
    earlier: list[Topic],
    earlier_mentions: np.ndarray,
    reserved: Collection[str],
) -> list[Topic]:
    """Give each topic the id and name of the earlier one that finds the same passages, or a new id.

    Parameters
    ----------
    mentions, earlier_mentions
        For the same passages, which of their topics each passage is about.
    reserved
        Ids that no new topic may get.
    """
    overlap = _overlap(mentions, earlier_mentions)
    # Two topics of one name that have any part in common are the same too.
    names, earlier_names = ([topic.name.lower() for topic in own] for own in (topics, earlier))
    overlap += (MIN_OVERLAP - 0.05) * np.equal.outer(
        np.array(names, str), np.array(earlier_names, str)
    )
    is_praise = ([topic.kind == "praise" for topic in own] for own in (topics, earlier))
    overlap *= np.equal.outer(*is_praise)
    ancestors: dict[int, Topic] = {}
    while overlap.max(initial=0) >= MIN_OVERLAP:
        heir, ancestor = divmod(int(overlap.argmax()), len(earlier))
        ancestors[heir] = earlier[ancestor]
        overlap[heir, :] = overlap[:, ancestor] = 0

    taken, named = {*reserved, *(topic.topic for topic in earlier)}, []
    for number, topic in enumerate(topics):
        if before := ancestors.get(number):
            # Only a name that has a description was learned as this one is. Others were word lists.
            name = before.name if before.description else topic.name
            named.append(replace(topic, topic=before.topic, name=name))
        else:
            named.append(replace(topic, topic=new_id(topic.name, taken)))
            taken.add(named[-1].topic)
    return named


def with_reach(
    topics: list[Topic], mentions: np.ndarray, earlier: list[Topic], earlier_mentions: np.ndarray
) -> list[Topic]:
    """Note how many more passages each topic finds than the first one of its id did."""
    counts = earlier_mentions.sum(axis=0) + 1
    first = {topic.topic: count / topic.reach for topic, count in zip(earlier, counts, strict=True)}
    return [
        replace(topic, reach=float(count / first.get(topic.topic, count)))
        for topic, count in zip(topics, mentions.sum(axis=0) + 1, strict=True)
    ]
