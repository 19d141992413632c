"""Projects on disk, and their tables."""

import csv
import json
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from wmil.core.bags import Block
from wmil.core.extras import has_extra
from wmil.core.ragged import offsets_of
from wmil.evaluation.fitting import fit_featuriser, fit_rater
from wmil.settings import ModelSpec
from wmil.text.bags import TextBags
from wmil_pipeline.commands.demo.synthetic import synthetic_reviews
from wmil_pipeline.runners import environment

FIXTURE = Path(__file__).parent / "fixtures/format_1"
needs_torch = pytest.mark.skipif(not has_extra("neural"), reason="PyTorch is not installed")
FORMAT_2 = FIXTURE.with_name("format_2")
QUICK_START = f"{environment.QUICK_START} -XX:+UseSerialGC"  # for a cluster's JVMs too
KEYS = {
    "reviews": ["review_id"],
    "ratings": ["review_id", "aspect"],
    "sentences": ["review_id", "position"],
    "summaries": ["review_id", "aspect"],
    "mentions": ["review_id", "start_char", "topic"],
    "topics": ["topic"],
    "items": ["item_id", "aspect"],
    "rejects": ["record"],
}
SETTINGS = {
    "input": {
        "path": "reviews.csv",
        "text": "text",
        "id": "review_id",
        "item": "hotel",
        "date": "posted",
    },
    "aspects.overall": {"rating": "stars"},
    "aspects.service": {"rating": "service", "keywords": ["staff", "receptionist"]},
    "aspects.breakfast": {"keywords": ["coffee", "eggs"]},
    "train": {"max_rounds": 3},
}


def reviews(count, seed=0):
    return list(synthetic_reviews(count, seed))


def as_text(split_reviews):
    sentences = pa.array([sentence for review in split_reviews for sentence in review])
    return TextBags(sentences, offsets_of([len(review) for review in split_reviews]))


def fitted_rater(split_reviews, stars, **settings):
    """Train on one rating from 1 to 5, in this process."""
    spec = ModelSpec(aspects={"overall": {"rating": "stars"}}, **settings)
    text, targets = as_text(split_reviews), (np.float32(stars)[:, None] - 1) / 4
    featuriser = fit_featuriser(spec, text)
    return fit_rater(spec, featuriser, Block(featuriser.transform(text), targets))


def documented(page, language):
    """The code blocks of a page of the manual."""
    text = (Path(__file__).parents[1] / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def write_csv(file, rows, **dialect):
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return file


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}" = {_toml(item)}' for key, item in value.items()) + "}"
    return json.dumps(value)


@dataclass
class Project:
    folder: Path

    @property
    def config(self):
        return str(self.folder / "wmil.toml")

    @property
    def warehouse(self):
        return self.folder / "warehouse"

    def configure(self, **changes):
        """`SETTINGS`, with these sections' keys changed; None removes a key or a section."""
        lines = []
        for name in SETTINGS | changes:
            if changes.get(name, {}) is None:
                continue
            section = SETTINGS.get(name, {}) | changes.get(name, {})
            lines += [
                f"[{name}]",
                *(f"{k} = {_toml(v)}" for k, v in section.items() if v is not None),
            ]
        self.folder.mkdir(parents=True, exist_ok=True)
        Path(self.config).write_text("\n".join(lines))
        return self

    def write(self, name, rows):
        return write_csv(self.folder / name, rows)

    def table(self, name, batch="all"):
        files = sorted((self.warehouse / name / f"batch={batch}").glob("*.parquet"))
        return pa.concat_tables(pq.ParquetFile(file).read() for file in files)

    def files(self, batch="*"):
        """Their names change whenever a batch is published."""
        return sorted(self.warehouse.glob(f"[!m]*/batch={batch}/*"))

    def model_of(self, batch="all"):
        (model_id,) = self.table("ratings", batch)["model_id"].unique().to_pylist()
        return model_id

    def last_run(self):
        return json.loads(max((self.warehouse / "_meta/runs").iterdir()).read_text())

    def stages_run(self):
        """Those that need Spark."""
        stages = (s for s in self.last_run()["stages"] if s["stage"] != "report")
        return [" ".join(filter(None, [s["stage"], s["batch"]])) for s in stages]

    def log(self, pid="*"):
        return "".join(f.read_text() for f in self.warehouse.glob(f"_meta/logs/*-{pid}.log"))

    def wait_for_log(self, run, text):
        while text not in self.log(run.pid):
            assert run.poll() is None, run.stdout.read()
            time.sleep(0.005)

    def start(self, *arguments, **options):
        """`wmil run`, as a process of its own."""
        command = [sys.executable, "-m", "wmil_pipeline", "run", self.config, *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, **pipes, **options)


def assert_same_rows(one, other, keys):
    frames = (t.to_pandas().sort_values(keys).reset_index(drop=True) for t in (one, other))
    pd.testing.assert_frame_equal(*frames, rtol=1e-4, atol=1e-5)


def assert_same_tables(one, other, batch="all"):
    for name, keys in KEYS.items():
        tables = [project.table(name, batch) for project in (one, other)]
        if name == "rejects":  # the source's path differs between projects
            tables = [table.drop_columns("source") for table in tables]
        assert_same_rows(*tables, keys)


def contents(folder):
    """Every file below a folder, with its bytes."""
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def files_holding(folder, marker):
    """The files in which the marker can be read, also inside Parquet."""

    def text_of(file):
        if (data := file.read_bytes()).endswith(b"PAR1"):
            return str(pq.ParquetFile(file).read().to_pylist()).encode()
        return data

    return [file for file in contents(folder) if marker.encode() in text_of(file)]


def zero(file, keep_time=False):
    """Damage a file without changing its size."""
    times = file.stat()
    file.write_bytes(bytes(times.st_size))
    if keep_time:
        os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
