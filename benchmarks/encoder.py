"""Where a pretrained sentence encoder pays: test error after few training reviews."""

import sys
import time
from dataclasses import replace

import numpy as np

from benchmarks import corpora
from wmil.core.bags import Block
from wmil.evaluation.fitting import fit_featuriser, fit_rater
from wmil.settings import ModelSpec
from wmil_jobs.sources.pretrained import fetch_encoder

ENCODER = "Xenova/all-MiniLM-L6-v2"
SIZES, TEST_REVIEWS = (1000, 5000), 2000


def predict(spec, train, targets, test, encoder):
    known = train.take(np.arange(len(targets)))
    featuriser = fit_featuriser(spec, known, encoder)
    rater = fit_rater(spec, featuriser, Block(featuriser.transform(known), targets))
    return rater.rate(test).pooled.predicted


def main(names):
    encoder = fetch_encoder(ENCODER)
    print("| Corpus | Training reviews | Words | Encoder | Encoder / words |")
    for corpus in names:
        aspects = corpora.settings_for(corpus)["aspects"]
        words = ModelSpec(aspects=aspects)
        encoded = ModelSpec(aspects=aspects, features={"space": "encoder", "source": ENCODER})
        tables = (
            corpora.read(f"{corpus}/train")[: max(SIZES)],
            corpora.read(f"{corpus}/test")[:TEST_REVIEWS],
        )
        ratings, observed = (corpora.ratings_in(table, aspects) for table in tables)
        started = time.perf_counter()
        train, test = (
            replace(text, vectors={encoded.features.vector_column: encoder.embed(text)})
            for text in (corpora.split(table["text"]) for table in tables)
        )
        speed = (len(train.sentences) + len(test.sentences)) / (time.perf_counter() - started)
        span = corpora.top_of_scale(corpus) - 1
        for size in SIZES:
            targets = ((ratings[:size] - 1) / span).astype(np.float32)
            plain, rich = (
                corpora.rating_error(
                    corpus, 1 + span * predict(spec, train, targets, test, encoder), observed
                )
                for spec in (words, encoded)
            )
            print(f"| {corpus} | {size:,} | {plain:.3f} | {rich:.3f} | {rich / plain:.2f} |")
        print(f"The encoder took {speed:.0f} sentences a second on one core.", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["restaurants", "beer"])
