"""The public corpora, and running wmil on them as a user would."""

import json
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import pyarrow.parquet as pq

from benchmarks.places import ASPECTS, DATA
from wmil.core.bags import TextBags
from wmil.text.markup import clean_text
from wmil.text.sentences import sentence_texts, split_sentences


def read(name):
    return pq.read_table(DATA / f"{name}.parquet")


def split(texts):
    texts = clean_text(texts.combine_chunks())
    return TextBags(*sentence_texts(texts, split_sentences(texts, ["en"] * len(texts), False)))


def top_of_scale(corpus):
    return 10 if corpus == "movies" else 5


def ratings_in(table, aspects):
    return np.column_stack([table[name].to_numpy().astype(float) for name in aspects])


def rating_error(corpus, predicted, observed):
    """MSE × 100 on ratings divided by the top of the scale, averaged over the aspects."""
    return 100 * np.nanmean(((predicted - observed) / top_of_scale(corpus)) ** 2, axis=0).mean()


def predictions(model, texts):
    predicted = model.analyze(texts).ratings["predicted"].to_numpy()
    return predicted.reshape(len(texts), -1)


def settings_for(corpus):
    source = DATA / f"{corpus}/train.parquet"
    given = {"path": str(source), "text": "text", "id": "review_id"}
    if "item_id" in pq.read_schema(source).names:
        given |= {"item": "item_id", "date": "date"}
    aspects = {a: {"rating": a, "scale": [1, top_of_scale(corpus)]} for a in ASPECTS[corpus]}
    return {"input": given, "aspects": aspects}


@dataclass
class Cost:
    seconds: float
    gigabytes: float  # the peak of the resident memory of the process and all below it


def measure(command):
    started, peak = time.monotonic(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        root = psutil.Process(process.pid)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [root, *root.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.2)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed")
    return Cost(time.monotonic() - started, peak / 1e9)


def run_wmil(command, settings, folder):
    """The warehouse is `folder/warehouse`."""
    config = Path(folder) / "wmil.json"
    config.write_text(json.dumps(settings))
    return measure([sys.executable, "-m", "wmil_pipeline", command, str(config)])


def stage_seconds(folder):
    record = json.loads(max(Path(folder, "warehouse/_meta/runs").iterdir()).read_text())
    seconds = Counter()
    for stage in record["stages"]:
        seconds[stage["stage"]] += stage["seconds"]
    return dict(seconds)


def training_of(folder):
    return json.loads(Path(folder, "warehouse/model/model.json").read_text())["training"]
