"""The paper's Tables 3, 4 and 5, by 5-fold cross-validation on the authors' own bags."""

import time

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import KFold

import wmil
from benchmarks import corpora
from wmil import baselines

CORPORA = ["ratebeer_es", "ted_comments"]
# Each model, with the published MAE / MSE × 100 on each corpus.
MODELS = {
    "Average rating": (baselines.AverageRating(), "16.59 / 4.31", "-"),
    "Aggregated, Lasso": (baselines.Aggregated(regressor="lasso"), "15.94 / 4.02", "17.08 / 4.17"),
    "Aggregated, SVR": (baselines.Aggregated(), "14.47 / 3.41", "16.88 / 4.47"),
    "Instance, Lasso": (baselines.Instance(regressor="lasso"), "14.91 / 3.54", "17.69 / 4.37"),
    "Instance, SVR": (baselines.Instance(), "14.40 / 3.39", "16.93 / 4.24"),
    "Prime, Lasso": (baselines.Prime(regressor="lasso"), "15.78 / 3.97", "17.39 / 4.37"),
    "Prime, SVR": (baselines.Prime(), "15.05 / 3.68", "18.03 / 4.91"),
    "Clustering": (baselines.Clustering(), "15.06 / 3.64", "-"),
    "TF-IDF ridge": (baselines.TfidfRidge(), "-", "-"),
    "APWeights": (wmil.APWeights(), "14.18 / 3.28", "15.91 / 3.95"),
    "SGDWeights": (wmil.SGDWeights(), "-", "-"),
}
# Table 5: MSE × 100, iterations and seconds per aspect, on an even split.
PUBLISHED_COSTS = {
    ("ratebeer_es", "APWeights"): "3.40, 3, 3.5 s",
    ("ratebeer_es", "SGDWeights"): "3.40, 196, 49.0 s",
    ("ted_comments", "APWeights"): "4.13, 5, 4.2 s",
    ("ted_comments", "SGDWeights"): "4.05, 202, 38.4 s",
}


def load(corpus):
    rows = corpora.read(f"paper/{corpus}").to_pylist()

    def bag(row):
        indptr = np.cumsum([0, *map(len, row["indices"])])
        cells = np.concatenate(row["values"]), np.concatenate(row["indices"]).astype(int), indptr
        return sparse.csr_array(cells, shape=(len(row["indices"]), row["features"]))

    return list(map(bag, rows)), np.array([row["ratings"] for row in rows])


def cross_validate(model, bags, ratings, folds):
    """The errors, the fitted models, and the mean seconds for a fit."""
    errors, fitted, seconds = np.zeros_like(ratings), [], 0
    for train, test in KFold(folds, shuffle=True, random_state=0).split(ratings):
        started = time.perf_counter()
        fitted.append(clone(model).fit([bags[at] for at in train], ratings[train]))
        seconds += time.perf_counter() - started
        errors[test] = fitted[-1].predict([bags[at] for at in test]) - ratings[test]
    return errors, fitted, seconds / folds


def main():
    data = {corpus: load(corpus) for corpus in CORPORA}
    print("| MAE / MSE × 100 | RateBeer (ES) | published | TED comments | published |")
    for name, (model, *published) in MODELS.items():
        errors = (cross_validate(model, *data[corpus], folds=5)[0] for corpus in CORPORA)
        found = (f"{100 * np.abs(e).mean():.2f} / {100 * np.square(e).mean():.2f}" for e in errors)
        cells = (f"{own} | {theirs}" for own, theirs in zip(found, published, strict=True))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print("\n| MSE × 100, iterations, time per aspect | wmil | published |")
    for (corpus, name), published in PUBLISHED_COSTS.items():
        errors, fitted, seconds = cross_validate(MODELS[name][0], *data[corpus], folds=2)
        if name == "APWeights":
            iterations = np.mean(
                [aspect.iterations for model in fitted for aspect in model.models_]
            )
        else:
            iterations = np.mean([len(model.validation_curve_) for model in fitted])
        seconds /= errors.shape[1]
        own = f"{100 * np.square(errors).mean():.2f}, {iterations:.0f}, {seconds:.3f} s"
        print(f"| {corpus}, {name} | {own} | {published} |")


if __name__ == "__main__":
    main()
