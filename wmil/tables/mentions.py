"""Lay a model's topics out as the tables `topics` and `mentions`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.tables import schemas
from wmil.tables.passage_rows import POLARITY_LABELS
from wmil.text.bags import TextBags
from wmil.topics.finder import TopicFinder
from wmil.topics.topic import COMPLAINT, JudgedPassages


def judged(passages: pa.Table, text: TextBags) -> JudgedPassages:
    """Read the rows of `passages_table`, whose text is also given as reviews."""
    sides = COMPLAINT + pc.index_in(passages["polarity_label"], POLARITY_LABELS).to_numpy()
    return JudgedPassages(text, passages["polarity"].to_numpy(), sides, passages["mood"].to_numpy())


def topics_table(finder: TopicFinder, model_id: str) -> pa.Table:
    rows = [vars(topic) | {"model_id": model_id} for topic in finder.topics]
    return pa.Table.from_pylist(rows, schemas.TOPICS)


def mentions_table(finder: TopicFinder, passages: pa.Table, text: TextBags) -> pa.Table:
    """List each passage once for every topic that it is about.

    `passages` has all the columns of `mentions` but `topic`, and `text` is theirs.
    """
    if not finder.topics:
        return schemas.MENTIONS.empty_table()
    found, sides = finder.find(judged(passages, text))
    passage, topic = np.divmod(np.flatnonzero(found), len(finder.topics))
    ids = pa.array([topic.topic for topic in finder.topics])
    own = {
        "topic": ids.take(topic),
        "polarity_label": POLARITY_LABELS.take(sides[passage] - COMPLAINT),
    }
    copied = passages.select([n for n in schemas.MENTIONS.names if n not in own]).take(passage)
    columns = dict(zip(copied.column_names, copied.columns, strict=True))
    return pa.table(own | columns, schema=schemas.MENTIONS)


def complaints_without_topic(passages: pa.Table, mentions: pa.Table) -> tuple[int, int]:
    """Count the passages that complain and are about no topic, and all that complain."""
    place, is_negative = ["review_id", "start_char"], pc.field("polarity_label") == "negative"
    complaints = passages.select([*place, "polarity_label"]).filter(is_negative)
    return len(
        complaints.join(mentions.select(place), place, join_type="left anti", use_threads=False)
    ), len(complaints)
