"""Have a language model tidy the found topics, and propose those that are missing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from wmil.topics.names import is_same_name, new_id
from wmil.topics.topic import COMPLAINT
from wmil_pipeline.assistant.client import Client, Question
from wmil_pipeline.coding.sample import CodedSample
from wmil_pipeline.terminal.printing import printable

Blocks = dict[str, dict[str, Any]]  # settings of topics, by id

PASSAGES_PER_TOPIC, PASSAGES_PER_GAP, GAPS, LONGEST = 10, 15, 12, 200

_SPECIFIC = (
    "A topic is one specific matter that a business could act on. A general verdict, a consequence "
    "such as returning the product, narrative, or a person is no topic."
)
_ENTRY = (
    "Write a `name` of two to five words and a `description` of one sentence, in the language of "
    "the passages. `kind` is `request` if they ask for something new, and else `complaint`."
)


class Entry(BaseModel):
    name: Annotated[str, Field(min_length=2, max_length=60)]
    description: Annotated[str, Field(min_length=2, max_length=240)]
    kind: Literal["complaint", "request"]

    @property
    def settings(self) -> dict[str, str] | None:
        texts = {"name": printable(self.name), "description": printable(self.description, None)}
        has_words = all(any(map(str.isalpha, text)) for text in texts.values())
        return texts | {"kind": self.kind} if has_words else None


class Review(Entry):
    is_topic: bool
    same_as: str


class Proposal(Entry):
    is_topic: bool


@dataclass(frozen=True)
class Drafting:
    """The questions: one on each found topic, by id, and some on complaints that have no topic."""

    reviews: dict[str, Question]
    gaps: list[Question]
    names: dict[str, str]  # of all the topics, by id

    @classmethod
    def plan(cls, sample: CodedSample, mask: Callable[[str], str]) -> "Drafting":
        """Ask only about topics that the settings do not name, so that a second run resumes."""
        settings, texts = sample.config.topics, sample.passages.text.sentences
        names = {topic.topic: topic.name for topic in sample.topics if topic.kind != "praise"}

        def quoted(rows: np.ndarray) -> list[str]:
            return [printable(mask(text), LONGEST) for text in texts.take(rows).to_pylist()]

        reviews, order = (
            dict[str, Question](),
            np.argsort(-sample.mentions.sum(axis=0), kind="stable"),
        )
        for at, topic in ((at, sample.topics[at]) for at in order):
            rows = np.flatnonzero(sample.mentions[:, at])[:PASSAGES_PER_TOPIC]
            if topic.topic in names and topic.topic not in settings and len(rows):
                reviews[topic.topic] = Question(
                    f"You tidy a codebook for customer reviews. {_SPECIFIC} Say in `is_topic` "
                    f"whether most of the `passages` share a topic. {_ENTRY} If one of the "
                    '`other_topics` is the same matter, give its id in `same_as`, and else "".',
                    {
                        "passages": quoted(rows),
                        "other_topics": {key: names[key] for key in reviews},
                    },
                )
        is_left = (sample.passages.sides == COMPLAINT) & ~sample.mentions.any(axis=1)
        gaps = [
            Question(
                f"You extend a codebook for customer reviews. {_SPECIFIC} Say in `is_topic` "
                "whether several of the `passages` share a topic that is not among the `topics`. "
                f"{_ENTRY}",
                {"passages": quoted(rows), "topics": list(names.values())},
            )
            for rows in sample.gaps(np.flatnonzero(is_left), GAPS, PASSAGES_PER_GAP)
        ]
        return cls(reviews, gaps, names)

    @property
    def questions(self) -> list[Question]:
        return [*self.reviews.values(), *self.gaps]

    def carry_out(self, client: Client, blocks: Blocks, taken: set[str]) -> None:
        """Add to `blocks` as the answers come, so that an interruption loses none."""
        for key, question in self.reviews.items():
            if not ((answer := client.ask(question, Review)) and answer.settings):
                continue
            if not answer.is_topic:
                blocks[key] = {"hide": True}
            elif "name" in blocks.get(answer.same_as, {}):
                blocks[answer.same_as].setdefault("merge", []).append(key)
            else:
                blocks[key] = answer.settings
        for question in self.gaps:
            proposal = client.ask(question, Proposal)
            if proposal and proposal.is_topic and (settings := proposal.settings):
                known = [*self.names.values(), *(own.get("name", "") for own in blocks.values())]
                if not any(is_same_name(settings["name"], name) for name in filter(None, known)):
                    blocks[new_id(settings["name"], taken | blocks.keys())] = settings
