"""A whole `wmil run` with the encoder, against BERTopic with that encoder on the same reviews.

python -m benchmarks.bertopic_time PYTHON REVIEWS

`PYTHON` is that of an environment which has BERTopic. It reads the first so many hotel reviews,
each as one document, which is quicker than as sentences.
"""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks import corpora, timing
from wmil.kinds import ENGLISH_ENCODER
from wmil_jobs.sources.hub import local_folder

PROGRAM = """
import json, sys
from bertopic import BERTopic

with open(sys.argv[1]) as file:
    BERTopic(embedding_model=sys.argv[2]).fit_transform(json.load(file))
"""


def main(python, count):
    reviews, settings = corpora.read("hotels/train")[: int(count)], corpora.settings_for("hotels")
    with tempfile.TemporaryDirectory() as folder:
        (texts := Path(folder, "texts.json")).write_text(json.dumps(reviews["text"].to_pylist()))
        settings["input"]["path"] = f"{folder}/reviews.parquet"
        pq.write_table(reviews, settings["input"]["path"])
        command = [python, "-I", "-c", PROGRAM, str(texts), str(local_folder(ENGLISH_ENCODER))]
        own = partial(timing.run_afresh, settings | {"model": {"encoder": True}})
        timing.side_by_side({"BERTopic": partial(timing.measure, command), "wmil": own})


if __name__ == "__main__":
    main(*sys.argv[1:])
