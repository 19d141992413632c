"""The neural kinds, trained by `wmil train` on Spark: ratings, and sentence polarity on SPOT.

python -m benchmarks.neural ratings [CORPUS:KIND ...]    default settings, to convergence
python -m benchmarks.neural table2                       MIR against plain pooling, on beer
python -m benchmarks.neural hsan                         HSAN's published comparison, on less data

Polarity here is the network's own, as in the papers, without the lexicon and the context.
"""

import sys
import tempfile
import time
from dataclasses import replace

import numpy as np

import wmil
from benchmarks import corpora, timing
from wmil.core.bags import Block
from wmil.evaluation.fitting import fit_featuriser, fit_rater
from wmil.evaluation.review_level import RevCnn, RevLr, each_sentence
from wmil.evaluation.sentences import spot_score
from wmil.settings import ModelSpec
from wmil.text.bags import TextBags
from wmil.text.reviews import clean_reviews
from wmil_jobs.sources.labels import POLARITIES

SPOT = {"restaurants": "spot/yelp13", "movies": "spot/imdb"}
SHORT_REVIEWS, SHORT_ROUNDS = 10_000, 4


def polarity_scores(corpus, polarity_of):
    """Macro-F1 on SPOT's sentences and clauses."""
    scores = []
    for unit in ("sent", "edus") if corpus in SPOT else ():
        table = corpora.read(f"{SPOT[corpus]}-{unit}")
        classes = [POLARITIES.index(name) for row in table["polarity"].to_pylist() for name in row]
        texts, spans = clean_reviews(table["sentences"].combine_chunks())
        polarity = polarity_of(TextBags(*corpora.sentence_texts(texts, spans)))
        scores.append(f"{100 * spot_score(polarity, np.array(classes)).value:.1f}")
    return " / ".join(scores)


def train_and_test(corpus, kind, folder):
    settings = corpora.settings_for(corpus) | {"model": {"kind": kind}}
    cost, test = timing.run_wmil("train", settings, folder), corpora.read(f"{corpus}/test")
    model = wmil.load(f"{folder}/warehouse/model")
    predicted = corpora.predictions(model, test["text"].to_pylist())
    error = corpora.rating_error(corpus, predicted, corpora.ratings_in(test, model.aspects))
    curve = corpora.training_of(folder)["curve"]
    spot = polarity_scores(corpus, lambda text: replace(model.rater, rule=None).rate(text).polarity)
    print(
        f"| {corpus} | {kind} | {error:.3f} | {spot} | {len(curve)} "
        f"| {cost.seconds / 60:.1f} min | {cost.gigabytes:.1f} GB |",
        flush=True,
    )


def ratings(*cases):
    print("| Corpus | Kind | Error | SPOT | Rounds | Training | Peak memory |")
    for case in cases or ["beer:hsan", *(f"{c}:{kind}" for c in SPOT for kind in ("mir", "hsan"))]:
        with tempfile.TemporaryDirectory() as folder:
            train_and_test(*case.split(":"), folder)


class ShortTrial:
    """Models trained in this process, each on the same reviews for the same number of rounds."""

    def __init__(self, corpus):
        self.corpus, aspects = corpus, corpora.ASPECTS[corpus]
        train, test = (
            corpora.read(f"{corpus}/train")[:SHORT_REVIEWS],
            corpora.read(f"{corpus}/test"),
        )
        self.text, self.unseen = corpora.split(train["text"]), corpora.split(test["text"])
        self.targets = ((corpora.ratings_in(train, aspects) - 1) / 4).astype(np.float32)
        self.observed = corpora.ratings_in(test, aspects)

    def spec(self, **model):
        aspects = corpora.settings_for(self.corpus)["aspects"]
        return ModelSpec(aspects=aspects, model=model, train={"max_rounds": SHORT_ROUNDS})

    def _report(self, name, started, predict, polarity_of):
        seconds = time.monotonic() - started
        error = corpora.rating_error(self.corpus, 1 + 4 * predict(self.unseen), self.observed)
        spot = polarity_scores(self.corpus, polarity_of)
        print(f"| {name} | {error:.3f} | {spot} | {seconds:.0f} s |", flush=True)

    def of_kind(self, name, **model):
        started, spec = time.monotonic(), self.spec(**model)
        featuriser = fit_featuriser(spec, self.text)
        rater = fit_rater(spec, featuriser, Block(featuriser.transform(self.text), self.targets))
        rate = replace(rater, rule=None).rate
        self._report(name, started, lambda t: rate(t).pooled.predicted, lambda t: rate(t).polarity)

    def of_baseline(self, name, fit):
        started = time.monotonic()
        predict = fit(self.spec(), self.text, self.targets).predict
        self._report(name, started, predict, lambda text: predict(each_sentence(text))[:, 0])


def table2():
    trial = ShortTrial("beer")
    print("| Model | Error | | Training |")
    trial.of_kind("MIR")
    for name in ("Dense", "GRU"):
        trial.of_kind(name, kind=name.lower(), attention="mean")
        trial.of_kind(f"{name}+MIR", kind=name.lower())


def hsan():
    trial = ShortTrial("restaurants")
    print("| Model | Error | SPOT | Training |")
    trial.of_baseline("Rev-LR", RevLr)
    trial.of_baseline("Rev-CNN", RevCnn)
    for attention in ("mean", "softmax", "sigmoid"):
        trial.of_kind(f"MIL-{attention}", kind="hsan", attention=attention)


if __name__ == "__main__":
    {"ratings": ratings, "table2": table2, "hsan": hsan}[sys.argv[1]](*sys.argv[2:])
