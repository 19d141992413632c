"""Apply the user's `[topics.*]` settings to the topics that a model has found."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wmil.segment.keywords import Keywords
from wmil.settings import TopicSettings, suggestion
from wmil.text.tokens import Tokens
from wmil.topics.topic import JudgedPassages, Matches, Topic, TopicSet

_AS_FOUND = TopicSettings.model_construct()


def _with_plurals(phrases: tuple[str, ...]) -> list[str]:
    return [phrase + ending for phrase in phrases for ending in ("", "s", "es")]


@dataclass(frozen=True)
class TopicFinder:
    """The topics as the user sees them: the model's, as edited, and the user's own."""

    found: TopicSet
    settings: dict[str, TopicSettings]

    @cached_property
    def _found_ids(self) -> list[str]:
        return [topic.topic for topic in self.found.topics]

    @cached_property
    def _twins(self) -> dict[str, np.ndarray]:
        """For each topic that has phrases, the numbers of the found topics that these belong to."""
        twins = {}
        for topic_id, given in self.settings.items():
            if given.phrases:
                is_about = self.found.find(JudgedPassages.of_complaints(given.phrases)).is_about
                is_found = [not topic.definition for topic in self.found.topics]
                twins[topic_id] = (is_about & np.array(is_found, bool)).nonzero()[1]
        return twins

    def _is_described(self, topic_id: str) -> bool:
        """Tell whether the settings describe a topic, and the model finds it by meaning."""
        return bool(self.settings[topic_id].definition) and topic_id in self._found_ids

    @cached_property
    def _parts(self) -> dict[str, Topic]:
        """The topics before merging and hiding. Phrases replace a found topic of the same id."""
        parts = {topic.topic: topic for topic in self.found.topics}
        for topic_id, twins in self._twins.items():
            if self._is_described(topic_id):
                phrases = [*self.settings[topic_id].phrases, *parts[topic_id].phrases]
                parts[topic_id] = replace(parts[topic_id], phrases=phrases)
                continue
            aspect = self.found.topics[twins[0]].aspect if len(twins) else None
            phrases = list(self.settings[topic_id].phrases)
            parts[topic_id] = Topic(topic_id, topic_id.replace("_", " "), "own", aspect, phrases)
        return parts

    @cached_property
    def _members(self) -> dict[str, list[str]]:
        """The ids of the parts of each topic that is shown."""
        merged = {part for given in self.settings.values() for part in given.merge}
        members = {}
        for topic_id in [*self._parts, *self.settings]:
            given = self.settings.get(topic_id, _AS_FOUND)
            parts = [part for part in (topic_id, *given.merge) if part in self._parts]
            if parts and not given.hide and topic_id not in merged:
                members[topic_id] = parts
        return members

    @cached_property
    def topics(self) -> list[Topic]:
        topics = []
        for topic_id, parts in self._members.items():
            given, first = self.settings.get(topic_id, _AS_FOUND), self._parts[parts[0]]
            name = first.name if topic_id in self._parts else topic_id.replace("_", " ")
            phrases = dict.fromkeys(p for part in parts for p in self._parts[part].phrases)
            topics.append(
                replace(
                    first,
                    topic=topic_id,
                    name=given.name or name,
                    kind=given.kind or first.kind,
                    aspect=given.aspect or first.aspect,
                    description=given.description or first.description,
                    phrases=list(phrases),
                )
            )
        return topics

    @property
    def warnings(self) -> tuple[str, ...]:
        """Name the ids in the settings that are no topic's, and unlearned descriptions."""
        learned = {topic.topic: topic.definition for topic in self.found.topics}
        edited = [
            key for key, given in self.settings.items() if not (given.merge or given.definition)
        ]
        merged = [part for given in self.settings.values() for part in given.merge]
        known = list(self._parts)
        unknown = [
            f"The settings name a topic '{name}' that the model has not found. Give it a "
            "`description` or `phrases`, "
            + (f"or {suggestion(name, known)}" if known else "or remove it.")
            for name in [*edited, *merged]
            if name not in known
        ]
        unlearned = [
            f"The model has not learned the topic '{key}' as it is now described. Run `wmil "
            "train`, and `wmil run --rescore` for earlier days. It takes a rating, and not a "
            "yes/no label."
            for key, given in self.settings.items()
            if given.definition and given.definition != learned.get(key)
        ]
        return *unknown, *unlearned

    def _hits(self, tokens: Tokens, setting: str) -> dict[str, np.ndarray]:
        """Tell, for each topic that has `phrases` or `exclude`, which passages hold one."""
        lists = {name: getattr(given, setting) for name, given in self.settings.items()}
        groups = {name: _with_plurals(phrases) for name, phrases in lists.items() if phrases}
        hits = Keywords(list(groups.values())).hits(tokens).T if groups else ()
        return dict(zip(groups, hits, strict=True))

    def find(self, passages: JudgedPassages) -> Matches:
        """Tell, for each passage and each of `topics`, whether the passage is about the topic."""
        return self.edit(self.found.find(passages), passages)

    def edit(self, matches: Matches, passages: JudgedPassages) -> Matches:
        """Turn the matches of the model's topics into those of `topics`."""
        (found, sides), tokens = matches, passages.text.tokens
        if not self.settings:
            return matches
        own, excluded = self._hits(tokens, "phrases"), self._hits(tokens, "exclude")
        for topic_id, hits in own.items():
            # A twin would count the same complaint again, and take half of its cost.
            found[np.ix_(hits, self._twins[topic_id])] = False
        parts = dict(zip(self._found_ids, found.T, strict=True))
        for topic_id, hits in own.items():
            parts[topic_id] = hits | parts[topic_id] if self._is_described(topic_id) else hits
        shown = np.zeros((len(sides), len(self._members)), bool)
        for column, (topic_id, members) in enumerate(self._members.items()):
            for part in members:
                shown[:, column] |= parts[part] & ~excluded.get(part, np.False_)
            shown[:, column] &= ~excluded.get(topic_id, np.False_)
        return Matches(shown, sides)
