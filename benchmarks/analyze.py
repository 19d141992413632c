"""`Model.analyze` against the earlier release. Each trains its own model on hotels."""

import json
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks import corpora, timing

# A program, since it must also run with the earlier release's code.
PROGRAM = """
import json, statistics, sys, time
import pyarrow as pa, pyarrow.parquet as pq, threadpoolctl, wmil

def seconds(reviews):
    started = time.perf_counter()
    model.analyze(reviews)
    return time.perf_counter() - started

folder, source = sys.argv[1:]
model, texts = wmil.load(folder + "/warehouse/model"), pq.read_table(source)["text"][:50_000]
texts = texts.to_pylist()
times = [statistics.median(seconds([text]) for text in texts[:300]), seconds(texts)]
pa.set_cpu_count(1)
threadpoolctl.threadpool_limits(1)
with open(folder + "/times.json", "w") as file:
    json.dump([*times, seconds(texts)], file)
"""


def times(folder, code):
    source = corpora.settings_for("hotels")["input"]["path"]
    timing.measure([sys.executable, "-c", PROGRAM, folder, source], code)
    return json.loads(Path(folder, "times.json").read_text())


def main():
    with (
        timing.released_code() as released,
        tempfile.TemporaryDirectory() as old,
        tempfile.TemporaryDirectory() as new,
    ):
        cases = {f"Release {timing.RELEASE}": (old, released), "wmil": (new, None)}
        for folder, code in cases.values():
            timing.run_wmil("train", corpora.settings_for("hotels"), folder, code=code)
        rounds = [[times(*case) for case in cases.values()] for _ in range(timing.REPEATS)]
    print("| Code | One review | 50,000 reviews | The same on one core |")
    for name, own in zip(cases, zip(*rounds, strict=True), strict=True):
        one, many, on_one_core = map(median, zip(*own, strict=True))
        print(f"| {name} | {1000 * one:.1f} ms | {many:.1f} s | {on_one_core:.1f} s |")


if __name__ == "__main__":
    main()
