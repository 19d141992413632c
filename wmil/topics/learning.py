"""Finish a codebook: add the described topics to the found ones, and teach both from labels."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.settings import TopicSettings
from wmil.topics.codebook import Codebook
from wmil.topics.described import with_described
from wmil.topics.found import MIN_PASSAGES
from wmil.topics.labelled import LabelledReviews, teach
from wmil.topics.lineage import with_ids, with_reach
from wmil.topics.names import wordings
from wmil.topics.sample import Sample
from wmil.topics.topic import COMPLAINT, PRAISE, Topic, TopicSet

# The text that the encoder may read when the whole corpus is scored: half a minute of one core.
# If that is less than this share of the corpus, it is not worth loading.
SCORING_BYTES, LEAST_SHARE = 700_000, 0.02
MIN_ASPECT_SHARE = 0.4
MIN_LEFT = 0.4  # a found topic goes if the described ones leave it a smaller share of its passages


@dataclass(frozen=True)
class Guidance:
    """What the user and the previous model have to say about the topics.

    Parameters
    ----------
    check_labels
        Is given the ids that a label may name, and raises if one names another.
    """

    settings: dict[str, TopicSettings] = field(default_factory=dict)
    labelled: LabelledReviews | None = None
    earlier: TopicSet | None = None
    check_labels: Callable[[Collection[str]], None] = lambda ids: None

    @property
    def described(self) -> dict[str, TopicSettings]:
        return {key: given for key, given in self.settings.items() if given.definition}

    @property
    def named(self) -> set[str]:
        """The ids that the settings mention."""
        return {*self.settings, *(part for given in self.settings.values() for part in given.merge)}

    @property
    def taught(self) -> set[str]:
        """The ids that labels teach. A topic that no label names may not have been looked for."""
        ticked = self.labelled.named if self.labelled else set()
        return ticked - {key for key, given in self.settings.items() if given.merge}


def _quick_logits(codebook: Codebook, sample: Sample) -> np.ndarray:
    return codebook.logits(codebook.quick, sample.vectors, sample.passages.cues)


def _mentions(codebook: Codebook, sample: Sample) -> np.ndarray:
    """Tell which of the sample's passages count for each topic."""
    passages = sample.passages
    matches = codebook.decide(_quick_logits(codebook, sample), passages.sides, passages.mood)
    return matches.counted(codebook.topics)


def _earlier_mentions(earlier: TopicSet | None, sample: Sample) -> tuple[list[Topic], np.ndarray]:
    """Return the previous model's topics that may pass on their ids, and their mentions."""
    earlier = replace(earlier, doubt=0) if isinstance(earlier, Codebook) else earlier
    earlier = earlier or Codebook.empty()
    mentions = earlier.find(sample.passages).counted(earlier.topics)
    # One may have been named after a person, before there were enough reviews to tell.
    kept = [
        at
        for at, topic in enumerate(earlier.topics)
        if topic.definition or sample.names.isdisjoint(topic.name.lower().replace(",", "").split())
    ]
    return [earlier.topics[at] for at in kept], mentions[:, kept]


def _labelled_but_lost(guidance: Guidance, found: list[Topic]) -> dict[str, TopicSettings]:
    """Describe the previous model's topics that have labels, and that were not found again."""
    lost = guidance.taught - {topic.topic for topic in found} - guidance.described.keys()
    return {
        topic.topic: TopicSettings(
            name=topic.name, examples=(topic.name, *topic.phrases), kind=topic.kind
        )
        for topic in (guidance.earlier.topics if guidance.earlier else ())
        if topic.topic in lost
    }


def _completed(codebook: Codebook, sample: Sample, aspects: pa.Array, kept: set[str]) -> Codebook:
    """Give topics their aspects and phrases, and drop the found ones that have too few passages."""
    mentions, drafted = _mentions(codebook, sample), (_quick_logits(codebook, sample) > 0)
    is_taken = drafted[:, [bool(topic.definition) for topic in codebook.topics]].any(axis=1)
    left = drafted[~is_taken].sum(axis=0) / drafted.sum(axis=0).clip(1)
    groups = [np.flatnonzero(column) for column in mentions.T]
    described = [at for at, topic in enumerate(codebook.topics) if topic.definition]
    sides = [PRAISE if codebook.topics[at].kind == "praise" else COMPLAINT for at in described]
    worded = dict(
        zip(described, wordings(sample, [groups[at] for at in described], sides), strict=True)
    )
    topics = {}
    for at, (topic, rows) in enumerate(zip(codebook.topics, groups, strict=True)):
        if (
            topic.definition
            or topic.topic in kept
            or (len(rows) >= MIN_PASSAGES and left[at] >= MIN_LEFT)
        ):
            [(aspect, count)] = Counter(aspects.take(rows).to_pylist()).most_common(1) or [
                (None, 0)
            ]
            topics[at] = replace(
                topic,
                aspect=aspect if count >= MIN_ASPECT_SHARE * len(rows) else None,
                phrases=list(worded[at].phrases) if at in worded else topic.phrases,
            )
    return codebook.regrouped(list(topics.values()), list(topics))


def _affordable_doubt(codebook: Codebook, sample: Sample, sampled_share: float) -> float:
    """Choose how doubtful a passage must be for the encoder to read it."""
    sizes = pc.binary_length(sample.passages.text.sentences).to_numpy() / sampled_share
    if not codebook.encoder or LEAST_SHARE * sizes.sum() > SCORING_BYTES:
        return 0.0
    doubts = codebook.doubts(_quick_logits(codebook, sample), sample.passages.sides)
    order = np.argsort(doubts)
    too_dear = np.searchsorted(np.cumsum(sizes[order]), SCORING_BYTES)
    return float(np.append(doubts[order], np.inf)[too_dear])


def learn_codebook(
    codebook: Codebook, sample: Sample, aspects: pa.Array, sampled_share: float, guidance: Guidance
) -> Codebook:
    """Finish the codebook that `draft_codebook` has made of a sample.

    Parameters
    ----------
    aspects
        For each passage of the sample, the name of its aspect, or null.
    sampled_share
        The share of the corpus that the sample is.
    """
    earlier, before = _earlier_mentions(guidance.earlier, sample)
    free = [at for at, topic in enumerate(earlier) if topic.topic not in guidance.described]
    reserved = {*guidance.described, *(topic.topic for topic in earlier)}
    found = with_ids(
        codebook.topics,
        _mentions(codebook, sample),
        [earlier[at] for at in free],
        before[:, free],
        reserved,
    )
    described = guidance.described | _labelled_but_lost(guidance, found)
    guidance.check_labels({*guidance.settings, *described, *(topic.topic for topic in found)})
    codebook = with_described(
        replace(codebook, topics=found), described, sample.vectors, sample.sides
    )
    if guidance.labelled:
        codebook = replace(codebook, doubt=_affordable_doubt(codebook, sample, sampled_share))
        codebook = teach(codebook, guidance.labelled, guidance.taught)
    codebook = _completed(codebook, sample, aspects, guidance.taught | guidance.named)
    topics = with_reach(codebook.topics, _mentions(codebook, sample), earlier, before)
    return replace(
        codebook, topics=topics, doubt=_affordable_doubt(codebook, sample, sampled_share)
    )
