"""`wmil run` with default settings on recombined reviews.

python -m benchmarks.scale size         500,000 and 5 million reviews
python -m benchmarks.scale release      1.6 million reviews, against the earlier release
python -m benchmarks.scale skew         one huge item, one huge file, 10,000 tiny files
python -m benchmarks.scale executors    one against two, on a standalone cluster on this machine
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.csv as csv
import pyarrow.parquet as pq

from benchmarks import corpora, recombined, timing

SKEWED = 160_000
TINY_FILES = 10_000


def as_parquet(tables, folder):
    for number, table in enumerate(tables):
        pq.write_table(table, folder / f"{number:05d}.parquet")


def as_csv_files(count):
    def write(tables, folder):
        table = pa.concat_tables(tables)
        size = len(table) // count
        for number in range(count):
            csv.write_csv(table.slice(number * size, size), folder / f"{number:05d}.csv")

    return write


def corpus(place, count, write=as_parquet, items=recombined.ITEMS):
    """Write reviews into a new folder, and return the settings that read them."""
    folder = Path(tempfile.mkdtemp(dir=place))
    write(recombined.chunks(count, items), folder)
    return recombined.settings_for(folder)


def run_and_weigh(settings):
    """Run wmil, and also print its rounds and what it has stored."""
    with tempfile.TemporaryDirectory() as folder:
        cost = timing.run_wmil("run", settings, folder)
        for part, pattern in {"_work": "_work/**/*", "tables": "*/batch=*/*"}.items():
            files = filter(Path.is_file, Path(folder, "warehouse").glob(pattern))
            sizes = [file.stat().st_size for file in files]
            print(f"{part}: {sum(sizes) / 1e9:.2f} GB in {len(sizes):,} files", end=", ")
        rounds = len(corpora.training_of(folder)["curve"])
        print(f"{rounds} rounds, {cost.seconds:.0f} s", flush=True)
    return cost


def compare(cases, run=timing.run_afresh):
    timing.side_by_side({name: partial(run, settings) for name, settings in cases.items()})


def size(place):
    compare({f"{n:,} reviews": corpus(place, n) for n in (500_000, 5_000_000)}, run_and_weigh)


def release(place):
    settings = corpus(place, 1_600_000)
    with timing.released_code() as code:
        earlier = partial(timing.run_afresh, settings, code)
        cases = {f"Release {timing.RELEASE}": earlier, "wmil": partial(run_and_weigh, settings)}
        timing.side_by_side(cases)


def skew(place):
    compare(
        {
            "Eight files, 20,000 items": corpus(place, SKEWED),
            "One item": corpus(place, SKEWED, items=1),
            "One CSV file": corpus(place, SKEWED, as_csv_files(1)),
            f"{TINY_FILES:,} CSV files": corpus(place, SKEWED, as_csv_files(TINY_FILES)),
        }
    )


def executors(place):
    """On less data, the second JVM's start takes back all that it gains."""
    settings = corpus(place, 480_000)
    compare(
        {
            name: settings | {"spark": {"master": f"local-cluster[{count},1,1024]"}}
            for name, count in {"One executor": 1, "Two executors": 2}.items()
        }
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {part.__name__: part for part in (size, release, skew, executors)}[sys.argv[1]](scratch)
