"""Whole processes on the same corpus: `wmil run` with default settings, against its rivals.

python -m benchmarks.ratings compare CORPUS [RIVAL ...]   times, and errors on `test`
python -m benchmarks.ratings tune CORPUS [RIVAL ...]      rivals' errors on a tenth of `train`

A rival is `mllib`, `mllib-pairs` or `ridge`. With none named, `compare` runs all that have been
tuned on the corpus. `encoder` adds wmil with its sentence encoder.
"""

import sys
import tempfile
from functools import partial
from itertools import product

import duckdb
import numpy as np
import pyarrow.parquet as pq

import wmil
from benchmarks import corpora, timing
from benchmarks.invariants import violations

COMMANDS = {
    "mllib": ["benchmarks.rivals.mllib", "--bits=16"],
    "mllib-pairs": ["benchmarks.rivals.mllib", "--bits=20", "--pairs"],
    "ridge": ["benchmarks.rivals.ridge"],
}
TRIED = {
    "mllib": {"penalty": [1, 4, 16], "iterations": [3, 5, 10, 20]},
    "mllib-pairs": {"penalty": [0.5, 2, 8], "iterations": [10, 20]},
    "ridge": {"penalty": [0.5, 1, 2, 4]},
}
# From `tune`. Plain `mllib` stands for speed: it has the fewest iterations that come within 1% of
# its lowest error. The others have their lowest error.
CHOSEN = {
    ("hotels", "mllib"): {"penalty": 1, "iterations": 5},
    ("hotels", "mllib-pairs"): {"penalty": 2, "iterations": 20},
    ("hotels", "ridge"): {"penalty": 2},
    ("beer", "mllib"): {"penalty": 1, "iterations": 10},
    ("beer", "mllib-pairs"): {"penalty": 0.5, "iterations": 10},
    ("beer", "ridge"): {"penalty": 1},
    ("restaurants", "ridge"): {"penalty": 2},
    ("movies", "ridge"): {"penalty": 1},
}


def run_rival(name, corpus, files, aspects, settings):
    """Return the cost, and the error on the second file for each combination of the settings."""
    options = [word for key, values in settings.items() for word in (f"--{key}", *map(str, values))]
    module, *fixed = COMMANDS[name]
    with tempfile.TemporaryDirectory() as folder:
        arguments = [*files, folder, *fixed, *options, "--aspects", *aspects]
        cost = timing.measure([sys.executable, "-m", module, *arguments])
        table = pq.read_table(f"{folder}/test")
    errors, observed = {}, corpora.ratings_in(table, aspects)
    for number, values in enumerate(product(*settings.values())):
        predicted = corpora.ratings_in(table, [f"{aspect}_{number}" for aspect in aspects])
        clipped = predicted.clip(1, corpora.top_of_scale(corpus))
        errors[values] = corpora.rating_error(corpus, clipped, observed)
    return cost, errors


def tune(corpus, *rivals):
    """Only `overall` is fitted, since the aspects of a corpus are much alike."""
    reviews = corpora.read(f"{corpus}/train")
    is_held_out = np.random.default_rng(0).random(len(reviews)) < 0.1
    with tempfile.TemporaryDirectory() as folder:
        files = [f"{folder}/train.parquet", f"{folder}/validation.parquet"]
        for file, chosen in zip(files, (~is_held_out, is_held_out), strict=True):
            pq.write_table(reviews.filter(chosen), file, row_group_size=10_000)
        for name in rivals or TRIED:
            print(f"| Corpus | Rival | {', '.join(TRIED[name])} | Validation error |")
            _, errors = run_rival(name, corpus, files, ["overall"], TRIED[name])
            for values, error in errors.items():
                print(f"| {corpus} | {name} | {values} | {error:.3f} |", flush=True)


def compare(corpus, *rivals):
    rivals = rivals or [name for tuned_on, name in CHOSEN if tuned_on == corpus]
    aspects, test = corpora.ASPECTS[corpus], corpora.read(f"{corpus}/test")
    files = [f"{corpora.DATA}/{corpus}/{split}.parquet" for split in ("train", "test")]
    errors = {}

    def own(name, **model):
        with tempfile.TemporaryDirectory() as folder:
            cost = timing.run_wmil("run", corpora.settings_for(corpus) | {"model": model}, folder)
            if name in errors:
                return cost
            reviews = pq.read_metadata(files[0]).num_rows
            if broken := violations(duckdb.connect(), f"{folder}/warehouse", reviews):
                sys.exit(f"The tables of {corpus} break these rules: {broken}")
            predicted = corpora.predictions(wmil.load(f"{folder}/warehouse/model"), test["text"])
        errors[name] = corpora.rating_error(corpus, predicted, corpora.ratings_in(test, aspects))
        return cost

    def rival(name):
        settings = {key: [value] for key, value in CHOSEN[corpus, name].items()}
        cost, found = run_rival(name, corpus, files, aspects, settings)
        (errors[name],) = found.values()
        return cost

    cases = {name: partial(rival, name) for name in rivals} | {"wmil": partial(own, "wmil")}
    if "encoder" in rivals:
        cases["encoder"] = partial(own, "encoder", encoder=True)
    timing.side_by_side(cases)
    print("Errors:", ", ".join(f"{name} {error:.3f}" for name, error in errors.items()))


if __name__ == "__main__":
    {"compare": compare, "tune": tune}[sys.argv[1]](*sys.argv[2:])
