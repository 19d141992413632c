"""The public corpora, wmil's settings for them, and the error of predicted ratings."""

import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from benchmarks.places import ASPECTS, DATA
from wmil.text.bags import TextBags
from wmil.text.markup import clean_text
from wmil.text.sentences import sentence_texts, split_sentences

RESTAURANT_KEYWORDS = {
    "overall": ["overall", "recommend", "back", "place"],
    "food": ["food", "delicious", "dish", "menu"],
    "service": ["service", "waiter", "staff", "rude"],
    "ambience": ["ambience", "atmosphere", "decor", "music"],
    "noise": ["noise", "noisy", "loud", "quiet"],
    "price": ["price", "prices", "expensive", "cheap"],
}


def read(name):
    return pq.read_table(DATA / f"{name}.parquet")


def split(texts):
    texts = clean_text(texts.combine_chunks())
    return TextBags(*sentence_texts(texts, split_sentences(texts, ["en"] * len(texts), False)))


def top_of_scale(corpus):
    return 10 if corpus == "movies" else 5


def ratings_in(table, aspects):
    return np.column_stack([table[name].to_numpy().astype(float) for name in aspects])


def rating_error(corpus, predicted, observed):
    """MSE × 100 on ratings divided by the top of the scale, averaged over the aspects."""
    return 100 * np.nanmean(((predicted - observed) / top_of_scale(corpus)) ** 2, axis=0).mean()


def predictions(model, texts):
    predicted = model.analyze(texts).ratings["predicted"].to_numpy()
    return predicted.reshape(len(texts), -1)


def settings_for(corpus):
    source = DATA / f"{corpus}/train.parquet"
    given = {"path": str(source), "text": "text", "id": "review_id"}
    if "item_id" in pq.read_schema(source).names:
        given |= {"item": "item_id", "date": "date"}
    aspects = {a: {"rating": a, "scale": [1, top_of_scale(corpus)]} for a in ASPECTS[corpus]}
    return {"input": given, "aspects": aspects}


def training_of(folder):
    return json.loads(Path(folder, "warehouse/model/model.json").read_text())["training"]
