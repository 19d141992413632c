"""What parameter averaging costs: beer's test error after training on more and more partitions."""

import sys
import tempfile

import wmil
from benchmarks import corpora, timing


def traffic(training, partitions):
    """The bytes of state that a round reads and writes, from the size of the model.

    A result is weights and Adagrad's sums, and a merged state has the momentum too. Each partition
    reads the state to train and to validate, and writes a result that the merge reads.
    """
    vector = training["features"] * 2 * len(training["errors"]) * 4
    result, state = 2 * vector, (2 + (partitions > 1)) * vector
    return partitions * (2 * state + 2 * result) + 2 * state


def main(counts):
    test, errors = corpora.read("beer/test"), []
    observed = corpora.ratings_in(test, corpora.ASPECTS["beer"])
    print("| Partitions | Error | Against the first | Rounds | Traffic a round |")
    with tempfile.TemporaryDirectory() as folder:
        for count in counts:
            settings = corpora.settings_for("beer") | {"train": {"partitions": count}}
            timing.run_wmil("train", settings, folder)
            model = f"{folder}/warehouse/model"
            predicted = corpora.predictions(wmil.load(model), test["text"].to_pylist())
            errors.append(corpora.rating_error("beer", predicted, observed))
            training = corpora.training_of(folder)
            print(
                f"| {count} | {errors[-1]:.3f} | {errors[-1] / errors[0] - 1:+.1%} "
                f"| {len(training['curve'])} | {traffic(training, count) / 1e6:,.0f} MB |",
                flush=True,
            )


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [1, 8, 32, 128])
