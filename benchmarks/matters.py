"""Matters F1 of found, described and labelled topics, beside their rivals.

    python -m benchmarks.matters [FIELD ...] [--bertopic PYTHON]

Everything is learned in this process, by the functions that the jobs call. `PYTHON` is that of an
environment which has BERTopic.
"""

import argparse
import json
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.optimize import linear_sum_assignment
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks import corpora
from benchmarks.in_process import bags_of, mentioned_by_review, rating_model
from wmil.kinds import ENGLISH_ENCODER, MULTILINGUAL_ENCODER
from wmil.settings import TopicSettings
from wmil.text.bags import TextBags
from wmil.topic_learning import SAMPLE_BYTES, draft_topics, passages_of, with_topics, within
from wmil.topics.labelled import LabelledReviews
from wmil.topics.learning import Guidance
from wmil.topics.space import membership
from wmil.topics.topic import COMPLAINT
from wmil_jobs.sources.pretrained import fetch_encoder

CORPORA = {
    "hotels": "hotels/test",
    "threads": "threads/reviews",
    "dryers": "dryers/reviews",
    "polish": "polish/train",
}
MIN_REVIEWS, LARGEST, FEW_LABELS = 8, 60, 150


def f1_of_pairs(truth, found):
    """Give the F1 of every matter that has enough reviews with every topic."""
    truth, found = truth.astype(float), found.astype(float)
    scores = 2 * truth.T @ found / (truth.sum(axis=0)[:, None] + found.sum(axis=0)).clip(1)
    return scores, truth.sum(axis=0) >= MIN_REVIEWS


def matched_f1(truth, found):
    scores, is_counted = f1_of_pairs(truth, found)
    return scores[is_counted][linear_sum_assignment(-scores[is_counted])].sum() / is_counted.sum()


def own_f1(truth, found):
    scores, is_counted = f1_of_pairs(truth, found)
    return scores.diagonal()[is_counted].mean()


def logistic_regression(training, ticks, texts):
    """Character n-grams. The penalty and the threshold are the best on a third of the labels."""
    vectoriser = TfidfVectorizer(
        analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2
    )
    known, is_held_out = vectoriser.fit_transform(training), np.arange(len(ticks)) % 3 == 0

    def predict(rows, wanted, inverse_penalty):
        model = LogisticRegression(C=inverse_penalty, class_weight="balanced", solver="liblinear")
        return np.column_stack(
            [
                model.fit(known[rows], own[rows]).predict_proba(wanted)[:, 1]
                if own[rows].any()
                else np.zeros(wanted.shape[0])
                for own in ticks.T
            ]
        )

    tried = {c: predict(~is_held_out, known[is_held_out], c) for c in (1, 10)}
    best, threshold = max(
        ((c, t) for c in tried for t in np.arange(0.15, 0.65, 0.05)),
        key=lambda pair: own_f1(ticks[is_held_out], tried[pair[0]] > pair[1]),
    )
    return predict(slice(None), vectoriser.transform(texts), best) > threshold


def bertopic(python, sample, judged, encoder):
    """Cluster the same complaints with the judged reviews', and yield each setting's topics."""
    rows = sample.read[sample.passages.sides[sample.read] == COMPLAINT]
    own = np.flatnonzero(judged.sides == COMPLAINT)
    texts = pa.concat_arrays(
        [judged.text.sentences.take(own), sample.passages.text.sentences.take(rows)]
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "texts.json").write_text(json.dumps(texts.to_pylist()))
        np.save(Path(folder, "vectors.npy"), encoder.encode(texts))
        subprocess.run(
            [python, "-I", Path(__file__).parent / "rivals/bertopic_topics.py", folder], check=True
        )
        found = json.loads(Path(folder, "topics.json").read_text())
    by_review = membership(judged.review_of[own], len(judged.text))
    for topics in found.values():
        members = membership(np.array(topics), max(topics) + 1)
        largest = np.argsort(-members.sum(axis=1))[:LARGEST]
        yield (by_review @ members[largest][:, : len(own)].T).toarray() > 0


def measure(field, python):
    language, codebook = (
        "pl" if field == "polish" else "en",
        corpora.read(f"{field}/codebook").to_pylist(),
    )
    reviews = corpora.read(CORPORA[field])
    reviews = reviews.filter(
        pc.field("overall").is_valid()
        & (pc.utf8_length(pc.utf8_trim_whitespace(pc.field("text"))) > 0)
    )
    bags = bags_of(reviews.take(np.random.default_rng(0).permutation(len(reviews))), language)
    given = {
        row["matter"]: TopicSettings(name=row["name"], description=row["description"])
        for row in codebook
    }
    training, matters = (corpora.read(f"{field}/{name}") for name in ("training", "matters"))
    ticks, truth = (
        np.array([[key in own for key in given] for own in table["matters"].to_pylist()])
        for table in (training, matters)
    )
    judged, scores = bags_of(matters, language), {}
    for name in (None, MULTILINGUAL_ENCODER if field == "polish" else ENGLISH_ENCODER):
        encoder = name and fetch_encoder(name).remembering()
        model, drawn = rating_model(bags, language, encoder), within(bags, SAMPLE_BYTES)
        draft = draft_topics(
            model.rater, model.rater.quick.rate(TextBags.from_reviews(drawn)), encoder
        )
        labelled = LabelledReviews(
            passages_of(model, bags_of(training, language)), training["matters"].to_pylist()
        )
        ways = {"found": Guidance(), "described": Guidance(given)}
        ways["150 labels"] = Guidance(given, labelled.take(np.arange(FEW_LABELS)))
        ways["all labels"] = Guidance(given, labelled)
        for way, guidance in ways.items():
            learned = with_topics(model, draft, len(bags), guidance).topics
            forms = {f"{way}, encoder": replace(model, topics=learned)}
            forms[f"{way}, table alone"] = replace(
                model, rater=model.rater.quick, topics=replace(learned, doubt=0)
            )
            for label, own in (
                forms.items()
                if encoder
                else [(f"{way}, no download", replace(model, topics=learned))]
            ):
                found = mentioned_by_review(own, judged)
                scores[label] = (
                    own_f1(truth, found[list(given)].to_numpy())
                    if guidance.settings
                    else matched_f1(truth, found.to_numpy())
                )
    rival = logistic_regression(training["text"].to_pylist(), ticks, matters["text"].to_pylist())
    scores["all labels, logistic regression"] = own_f1(truth, rival)
    if python:  # its best setting on the very reviews that are reported, which favours it
        theirs = bertopic(python, draft.sample, passages_of(model, judged), encoder)
        scores["found, BERTopic"] = max(matched_f1(truth, found) for found in theirs)
    print(field, {name: round(float(score), 3) for name, score in scores.items()}, flush=True)
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("fields", nargs="*", default=list(CORPORA))
    parser.add_argument("--bertopic")
    given = parser.parse_args()
    table = pd.DataFrame({field: measure(field, given.bertopic) for field in given.fields})
    print(table.assign(mean=table.mean(axis=1)).sort_index().round(2).to_string())
