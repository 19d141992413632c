"""Lay a model's topics out as the tables `topics` and `mentions`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.tables import schemas
from wmil.tables.passage_rows import POLARITY_LABELS
from wmil.text.tokens import Tokens
from wmil.topics.finder import TopicFinder
from wmil.topics.topic_set import COMPLAINT


def sides_of(passages: pa.Table) -> np.ndarray:
    """Turn the passages' polarity labels into `COMPLAINT`, `NEUTRAL` and `PRAISE`."""
    return COMPLAINT + pc.index_in(passages["polarity_label"], POLARITY_LABELS).to_numpy()


def topics_table(finder: TopicFinder, model_id: str) -> pa.Table:
    rows = [vars(topic) | {"model_id": model_id} for topic in finder.topics]
    return pa.Table.from_pylist(rows, schemas.TOPICS)


def mentions_table(finder: TopicFinder, passages: pa.Table, tokens: Tokens) -> pa.Table:
    """List each passage once for every topic that it is about.

    `passages` has all the columns of `mentions` but `topic`, and `tokens` are those of its text.
    """
    if not finder.topics:
        return schemas.MENTIONS.empty_table()
    found, sides = finder.find(tokens, sides_of(passages))
    passage, topic = np.divmod(np.flatnonzero(found), len(finder.topics))
    ids = pa.array([topic.topic for topic in finder.topics])
    own = {
        "topic": ids.take(topic),
        "polarity_label": POLARITY_LABELS.take(sides[passage] - COMPLAINT),
    }
    copied = passages.select([n for n in schemas.MENTIONS.names if n not in own]).take(passage)
    columns = dict(zip(copied.column_names, copied.columns, strict=True))
    return pa.table(own | columns, schema=schemas.MENTIONS)
