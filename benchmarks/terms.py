"""What it costs in validation error to count terms on a sample of the reviews.

python -m benchmarks.terms hotels 20000 40000 80000 160000    the sizes of the sample
python -m benchmarks.terms 1600000 300000 1600000             on so many recombined reviews
"""

import json
import sys
import tempfile
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

from benchmarks import corpora, scale
from wmil_jobs.spark import vocabulary
from wmil_pipeline.commands.train import train


def main(corpus, *sizes):
    vocabulary.REVIEWS_PER_TERM = 0
    with tempfile.TemporaryDirectory() as place:
        is_made = corpus.isdigit()
        settings = scale.corpus(place, int(corpus)) if is_made else corpora.settings_for(corpus)
        print("| Counted reviews | Terms | Validation MSE × 100 |")
        for size in sizes:
            vocabulary.LEAST_REVIEWS = int(size)
            with tempfile.TemporaryDirectory() as folder, redirect_stdout(StringIO()):
                (config := Path(folder, "wmil.json")).write_text(json.dumps(settings))
                train(str(config))
                found = corpora.training_of(folder)
            print(f"| {size} | {found['features']} | {100 * found['mse']:.3f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
