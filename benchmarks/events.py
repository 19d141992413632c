"""Yes/no aspects: reports of illness, and the topics of complaints, against Rev-LR."""

import sys
import tempfile

import numpy as np
import pyarrow.parquet as pq

import wmil
from benchmarks import corpora, timing
from wmil.evaluation.events import event_figures
from wmil.evaluation.review_level import RevLr
from wmil.settings import ModelSpec

COMPLAINTS = ["filthy", "bad_food", "rude", "slow", "cost"]
WANTED_RECALL = 0.9


def report(corpus, model, truth, predicted):
    """The mean over the aspects."""
    figures = [
        event_figures(t, p, WANTED_RECALL) for t, p in zip(truth.T, predicted.T, strict=True)
    ]
    cells = (f"{np.mean([of_aspect[name] for of_aspect in figures]):.3f}" for name in figures[0])
    print(f"| {corpus} | {model} | {' | '.join(cells)} |", flush=True)


def compare(corpus, train, test, labels, kinds):
    aspects = {name: {"label": name} for name in labels}
    truth = corpora.ratings_in(test, labels) == 1
    known = corpora.split(train["text"]), corpora.ratings_in(train, labels)
    rival = RevLr(ModelSpec(aspects=aspects), *known).predict(corpora.split(test["text"]))
    report(corpus, "Rev-LR", truth, rival)
    with tempfile.TemporaryDirectory() as folder:
        pq.write_table(train, f"{folder}/train.parquet")
        given = {"path": "train.parquet", "text": "text", "id": "review_id"}
        for kind in kinds:
            settings = {"input": given, "aspects": aspects, "model": {"kind": kind}}
            timing.run_wmil("train", settings, folder)
            model = wmil.load(f"{folder}/warehouse/model")
            report(corpus, kind, truth, corpora.predictions(model, test["text"].to_pylist()))


def main(kinds):
    print(
        "| Corpus | Model | Average precision | Precision | Recall | F1 | Calibration error "
        f"| Threshold for recall {WANTED_RECALL} | Precision there |"
    )
    compare("illness", corpora.read("illness/train"), corpora.read("illness/test"), ["sick"], kinds)
    complaints = corpora.read("complaints/reviews")
    is_test = np.arange(len(complaints)) % 4 == 0
    compare(
        "complaints", complaints.filter(~is_test), complaints.filter(is_test), COMPLAINTS, kinds
    )


if __name__ == "__main__":
    main(sys.argv[1:] or ["mir", "hsan"])
