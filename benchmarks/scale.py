"""`wmil run` with default settings on recombined reviews.

python -m benchmarks.scale size         160,000 and 1.6 million reviews
python -m benchmarks.scale skew         one huge item, one huge file, 10,000 tiny files
python -m benchmarks.scale executors    one against two, on a standalone cluster on this machine
"""

import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.csv as csv
import pyarrow.parquet as pq

from benchmarks import corpora, recombined

LARGE, SMALL = 1_600_000, 160_000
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


def run(name, count, write=as_parquet, items=recombined.ITEMS, first=None, **more):
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "reviews")
        source.mkdir()
        write(recombined.chunks(count, items), source)
        cost = corpora.run_wmil("run", recombined.settings_for(source) | more, folder)
        stages = ", ".join(f"{n} {s:.0f}" for n, s in corpora.stage_seconds(folder).items())
        sizes = {
            part: sum(file.stat().st_size for file in Path(folder).glob(files) if file.is_file())
            for part, files in [
                ("input", "reviews/*"),
                ("work", "warehouse/_work/**/*"),
                ("tables", "warehouse/*/batch=*/*"),
            ]
        }
        training = corpora.training_of(folder)
    disk = ", ".join(f"{part} {size / 1e9:.2f}" for part, size in sizes.items())
    print(
        f"| {name} | {cost.seconds:.0f} s | {cost.seconds / (first or cost).seconds:.2f} "
        f"| {cost.gigabytes:.1f} GB | {len(training['curve'])} | {stages} | {disk} |",
        flush=True,
    )
    return cost


def size():
    run(f"{LARGE:,} reviews", LARGE, first=run(f"{SMALL:,} reviews", SMALL))


def skew():
    even = run("Eight files, 20,000 items", SMALL)
    run("One item", SMALL, items=1, first=even)
    run("One CSV file", SMALL, as_csv_files(1), first=even)
    run(f"{TINY_FILES:,} CSV files", SMALL, as_csv_files(TINY_FILES), first=even)


def executors():
    """On less data, the second JVM's start takes back all that it gains."""
    one = run("One executor", 3 * SMALL, spark={"master": "local-cluster[1,1,1024]"})
    run("Two executors", 3 * SMALL, first=one, spark={"master": "local-cluster[2,1,1024]"})


if __name__ == "__main__":
    print(
        "| Case | Time | Against the first | Peak memory | Rounds | Seconds by stage | GB on disk |"
    )
    {"size": size, "skew": skew, "executors": executors}[sys.argv[1]]()
