"""Rating error on each corpus's test split: `wmil run` with default settings, against ridge."""

import sys
import tempfile

import duckdb
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

import wmil
from benchmarks import corpora
from benchmarks.invariants import violations


def ridge(corpus, train, test):
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=5, sublinear_tf=True)
    seen, unseen = (
        words.fit_transform(train["text"].to_pylist()),
        words.transform(test["text"].to_pylist()),
    )
    columns = []
    for ratings in corpora.ratings_in(train, corpora.ASPECTS[corpus]).T:
        rated = ~np.isnan(ratings)
        columns.append(Ridge(alpha=2).fit(seen[rated], ratings[rated]).predict(unseen))
    return np.column_stack(columns).clip(1, corpora.top_of_scale(corpus))


def main(names):
    print("| Corpus | Always the mean | TF-IDF ridge | wmil | wmil / ridge | Run | Peak memory |")
    for corpus in names:
        train, test = corpora.read(f"{corpus}/train"), corpora.read(f"{corpus}/test")
        aspects = corpora.ASPECTS[corpus]
        with tempfile.TemporaryDirectory() as folder:
            cost = corpora.run_wmil("run", corpora.settings_for(corpus), folder)
            if broken := violations(duckdb.connect(), f"{folder}/warehouse", len(train)):
                sys.exit(f"The tables of {corpus} break these rules: {broken}")
            ours = corpora.predictions(
                wmil.load(f"{folder}/warehouse/model"), test["text"].to_pylist()
            )
        guesses = (
            np.nanmean(corpora.ratings_in(train, aspects), axis=0),
            ridge(corpus, train, test),
            ours,
        )
        mean, theirs, own = (
            corpora.rating_error(corpus, g, corpora.ratings_in(test, aspects)) for g in guesses
        )
        print(
            f"| {corpus} | {mean:.3f} | {theirs:.3f} | {own:.3f} | {own / theirs:.2f} "
            f"| {cost.seconds:.0f} s | {cost.gigabytes:.1f} GB |",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1:] or list(corpora.ASPECTS))
