"""Whole processes on the same corpus: `wmil run` with default settings, against its rivals.

python -m benchmarks.ratings [CORPUS ...]
"""

import sys
import tempfile
import time

import duckdb
import numpy as np
import pyarrow.parquet as pq

import wmil
from benchmarks import corpora, timing
from benchmarks.invariants import violations

RIVALS = {"mllib": "Spark MLlib", "ridge": "scikit-learn ridge"}
TIMED = ("beer", "hotels")  # the other corpora are run against ridge alone


def run_rival(name, corpus, folder):
    return timing.measure([sys.executable, "-m", f"benchmarks.rivals.{name}", corpus, folder])


def rival(name, corpus):
    with tempfile.TemporaryDirectory() as folder:
        cost, table = run_rival(name, corpus, folder), pq.read_table(f"{folder}/test")
    aspects = corpora.ASPECTS[corpus]
    predicted = corpora.ratings_in(table, [f"predicted_{aspect}" for aspect in aspects])
    clipped = predicted.clip(1, corpora.top_of_scale(corpus))
    return corpora.rating_error(corpus, clipped, corpora.ratings_in(table, aspects)), cost


def compare(corpus, folder):
    train, test = corpora.read(f"{corpus}/train"), corpora.read(f"{corpus}/test")
    known, observed = (corpora.ratings_in(t, corpora.ASPECTS[corpus]) for t in (train, test))
    own = timing.run_wmil("run", corpora.settings_for(corpus), folder)
    if broken := violations(duckdb.connect(), f"{folder}/warehouse", len(train)):
        sys.exit(f"The tables of {corpus} break these rules: {broken}")
    model, texts = wmil.load(f"{folder}/warehouse/model"), test["text"].to_pylist()
    model.analyze(texts[:10])  # loads the kernels
    started = time.monotonic()
    predicted = corpora.predictions(model, texts)
    throughput = len(texts) / (time.monotonic() - started)

    def show(name, error, cost):
        spent = f"{cost.seconds:.0f} s | {own.seconds / cost.seconds:.2f} | {cost.gigabytes:.1f} GB"
        print(f"| {corpus} | {name} | {f'{error:.3f}' if error else ''} | {spent} |", flush=True)

    show("wmil", corpora.rating_error(corpus, predicted, observed), own)
    for name in RIVALS if corpus in TIMED else ["ridge"]:
        show(RIVALS[name], *rival(name, corpus))
    if corpus in TIMED:
        show("The floor", None, run_rival("floor", corpus, folder))
    mean = corpora.rating_error(corpus, np.nanmean(known, axis=0), observed)
    stages = own.stages
    stages["other"] = own.seconds - sum(stages.values())
    shares = ", ".join(f"{name} {seconds / own.seconds:.0%}" for name, seconds in stages.items())
    print(f"Always the mean {mean:.3f}; analyze {throughput:,.0f} reviews a second; {shares}")


if __name__ == "__main__":
    print("| Corpus | Program | Error | Time | wmil's time / this | Peak memory |")
    for name in sys.argv[1:] or corpora.ASPECTS:
        with tempfile.TemporaryDirectory() as place:
            compare(name, place)
