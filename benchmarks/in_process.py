"""Learn a model of one rating in this process, with the functions that the jobs call."""

import numpy as np
import pandas as pd
import pyarrow as pa

from wmil.core.bags import Block
from wmil.evaluation.fitting import fit_featuriser, fit_rater
from wmil.model import Model
from wmil.segment.segmenters import SaliencySegmenter
from wmil.settings import ModelSpec
from wmil.tables.analysis import analyse_unrated
from wmil.text.bags import TextBags
from wmil.text.reviews import prepare_reviews

POLARITY_REVIEWS = 12_000


def bags_of(reviews, language="en"):
    split = prepare_reviews(reviews["text"], language, False)
    given = dict(zip(reviews.column_names, reviews.columns, strict=True))
    absent = {
        "item_id": pa.nulls(len(split), pa.string()),
        "date": pa.nulls(len(split), pa.date32()),
    }
    return pa.table(absent | given | {"text": split["text"], "spans": split["spans"]})


def stars_of(reviews):
    return reviews["overall"].to_numpy().astype(float)


def rating_model(bags, language="en", encoder=None, seed=0):
    """Learn all but the topics. The reviews must be in random order."""
    aspects = {"overall": {"rating": "overall"}}
    spec = ModelSpec(aspects=aspects, text={"language": language}, train={"seed": seed})
    text, targets = TextBags.from_reviews(bags), np.float32(stars_of(bags)[:, None] - 1) / 4
    featuriser = fit_featuriser(spec, text)
    rater = fit_rater(spec, featuriser, Block(featuriser.transform(text), targets))
    sample = TextBags.from_reviews(bags[:POLARITY_REVIEWS])
    rater = rater.suited_to(sample, targets[: len(sample)], len(sample) / len(bags), encoder)
    return Model("", rater, SaliencySegmenter())


def mentioned_by_review(model, bags):
    """Tell, with a column for each topic but those of praise, which reviews complain or ask."""
    finder = model.topic_finder
    mentions = analyse_unrated(model.rater, model.segmenter, "", bags, finder).mentions.to_pandas()
    kinds = {topic.topic: topic.kind for topic in finder.topics if topic.kind != "praise"}
    counted = mentions[
        (mentions.polarity_label == "negative") | (mentions.topic.map(kinds) == "request")
    ]
    counts = pd.crosstab(counted.review_id, counted.topic)
    return (
        counts.reindex(index=bags["review_id"].to_pylist(), columns=list(kinds), fill_value=0) > 0
    )
