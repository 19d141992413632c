"""Lay passages out as a table, from which quotes and mentions are taken. It is not stored."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.core.ragged import owners
from wmil.models.rating import Rated, Rater
from wmil.segment.assignment import NONE
from wmil.segment.segmenters import Segmentation
from wmil.settings import has_ratings, primary
from wmil.text.passages import without_connectives

POLARITY_LABELS = pa.array(["negative", "neutral", "positive"])
_OF_SENTENCE = ["review_id", "item_id", "date", "position", "aspect", "confidence", "model_id"]


def labels_of(polarity: np.ndarray, neutral: tuple[float, float]) -> pa.Array:
    low, high = np.array(neutral)
    return POLARITY_LABELS.take(np.add(polarity >= low, polarity >= high, dtype=np.int8))


def passages_table(
    rater: Rater,
    rated: Rated,
    segmentation: Segmentation,
    sentences: pa.Table,
    polarity: np.ndarray,
) -> pa.Table:
    """Give each passage a row like a sentence's, with its contribution to the primary aspect.

    For a rater without a rule for polarity, each sentence is one passage.
    """
    aspects, passages, assigned = rater.spec.aspects, rated.passages, segmentation.passages
    if passages:
        sentence, text = owners(passages.offsets), passages.text.sentences
        start = sentences["start_char"].to_numpy()[sentence] + rated.text.passages.starts
    else:
        sentence, text = np.arange(len(sentences)), rated.text.sentences
        start = sentences["start_char"].to_numpy()
    contribution = (passages or rated.pooled).contribution[:, rater.primary_column]
    low, high = aspects[primary(aspects)].bounds
    own = sentences.select(_OF_SENTENCE).take(sentence)
    columns = dict(zip(own.column_names, own.columns, strict=True)) | {
        "sentence": sentence,  # its row in `sentences`
        "start_char": start.astype(np.int32),
        "end_char": (start + pc.utf8_length(text).to_numpy()).astype(np.int32),
        "text": text,
        "polarity": polarity.astype(np.float32),
        "polarity_label": labels_of(polarity, rater.neutral_polarity),
        "mood": rated.pooled.predicted[owners(rated.text.offsets)[sentence], rater.primary_column],
        "contribution": pa.array(
            ((high - low) * contribution).astype(np.float32),
            mask=np.full(len(sentence), not has_ratings(aspects)),
        ),
    }
    if assigned:
        main = pa.array(assigned.main, mask=assigned.main == NONE)
        columns["aspect"] = pa.array(list(aspects)).take(main)
        columns["confidence"] = assigned.confidence.astype(np.float32)
    return pa.table(columns)


def quotable(sentences: pa.Table, passages: pa.Table | None, columns: list[str]) -> pa.Table:
    """List whole sentences, but the passages of those that mix aspects or praise and complaint."""
    if passages is None:
        return sentences.select(columns)
    sentence = passages["sentence"].to_numpy()
    aspect, label = (sentences[name].take(sentence) for name in ("aspect", "polarity_label"))
    differs = pc.and_(
        pc.not_equal(passages["polarity_label"], "neutral"),
        pc.or_(
            pc.not_equal(passages["polarity_label"], label),
            pc.not_equal(passages["aspect"], aspect).fill_null(False),
        ),
    )
    is_mixed = np.bincount(sentence, differs.to_numpy(), len(sentences)) > 0
    parts = passages.select(columns).filter(is_mixed[sentence])
    parts = parts.set_column(columns.index("text"), "text", without_connectives(parts["text"]))
    return pa.concat_tables([sentences.select(columns).filter(~is_mixed), parts])
