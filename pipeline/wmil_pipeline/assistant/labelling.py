"""Have a language model fill in the rows of a labels file that nobody has read."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import BaseModel, create_model

from wmil.topics.topic import Topic
from wmil_pipeline.assistant.client import Client, Question
from wmil_pipeline.coding.sheet import Row
from wmil_pipeline.terminal.printing import printable

# With sixty topics, a question then fits the 4,096 tokens that Ollama reads by default.
LONGEST_REVIEW, LONGEST_DESCRIPTION = 4000, 110
SAVED_EVERY = 10


def question_on(row: Row, topics: list[Topic], mask: Callable[[str], str]) -> Question:
    return Question(
        "You code customer reviews. List in `topics` the ids of all those topics of the `codebook` "
        "that the `review` itself complains of or asks for, or, if marked as praise, praises. "
        "The list is often empty.",
        {
            "codebook": {
                t.topic: "(praise) " * (t.kind == "praise")
                + printable(t.description or t.name, LONGEST_DESCRIPTION)
                for t in topics
            },
            "review": printable(mask(row["text"]), LONGEST_REVIEW),
        },
    )


def _reply_type(topics: list[Topic]) -> type[BaseModel]:
    ids: Any = Literal[tuple(topic.topic for topic in topics)]
    return create_model("Labels", topics=(list[ids], ...))


def label_rows(
    client: Client,
    rows: list[Row],
    topics: list[Topic],
    mask: Callable[[str], str],
    save: Callable[[], None],
) -> None:
    """Label the rows in place. One that gets no valid answer stays unread."""
    reply = _reply_type(topics)
    try:
        for number, row in enumerate(rows, 1):
            if answer := client.ask(question_on(row, topics, mask), reply):
                row["topics"] = " ".join(dict.fromkeys(answer.model_dump()["topics"]))
                row["labelled_by"] = f"model-labelled: {client.model}"
            if number % SAVED_EVERY == 0:
                save()
    finally:
        save()
