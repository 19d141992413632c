"""What parameter averaging costs: beer's test error after training on more and more partitions."""

import json
import sys
import tempfile
from pathlib import Path

import wmil
from benchmarks import corpora


def main(counts):
    test, errors = corpora.read("beer/test"), []
    observed = corpora.ratings_in(test, corpora.ASPECTS["beer"])
    print("| Partitions | Error | Against the first | Rounds |")
    with tempfile.TemporaryDirectory() as folder:
        for count in counts:
            settings = corpora.settings_for("beer") | {"train": {"partitions": count}}
            corpora.run_wmil("train", settings, folder)
            model = Path(folder, "warehouse/model")
            predicted = corpora.predictions(wmil.load(model), test["text"].to_pylist())
            errors.append(corpora.rating_error("beer", predicted, observed))
            rounds = len(json.loads((model / "model.json").read_text())["training"]["curve"])
            print(
                f"| {count} | {errors[-1]:.3f} | {errors[-1] / errors[0] - 1:+.1%} | {rounds} |",
                flush=True,
            )


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [1, 8, 32])
