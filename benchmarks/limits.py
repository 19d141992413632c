"""Time and memory that ingestion spends on files beyond its limits, without Spark.

python -m benchmarks.limits [NAME ...]
"""

import gzip
import io
import json
import multiprocessing
import resource
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from wmil.errors import DataError
from wmil_jobs.config import parse_config
from wmil_jobs.sources import source_of
from wmil_jobs.sources.records.acceptance import accept
from wmil_jobs.sources.records.cleaning import Cleaner
from wmil_jobs.sources.records.columns import Columns

TEN_MB = b"x" * 10_000_000


def endless_line(file: Path) -> None:
    file.write_bytes(gzip.compress(b"stars,text\n5,") + gzip.compress(TEN_MB) * 300)


def huge_csv_cell(file: Path) -> None:
    file.write_bytes(b'stars,text\n5,"' + (b"x" * 99 + b"\n") * 3_000_000 + b'"\n')


def huge_parquet_cell(file: Path) -> None:
    texts = ["Fine."] * 5000 + ["x" * 300_000_000]
    pq.write_table(pa.table({"stars": [5] * len(texts), "text": texts}), file)


def repeated_parquet_cell(file: Path) -> None:
    texts = pa.DictionaryArray.from_arrays([0] * 2000, ["x" * 600_000])
    pq.write_table(pa.table({"stars": [5] * len(texts), "text": texts}), file, store_schema=False)


def huge_workbook_cell(file: Path) -> None:
    book, small = openpyxl.Workbook(), io.BytesIO()
    for row in (["stars", "text"], [5, "HUGE"]):
        book.worksheets[0].append(row)
    book.save(small)
    with (
        zipfile.ZipFile(small) as old,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new,
    ):
        for name in old.namelist():
            before, found, after = old.read(name).partition(b"HUGE")
            with new.open(name, "w", force_zip64=True) as part:
                part.writelines([before, *[TEN_MB] * (250 if found else 0), after])


def deep_record(file: Path) -> None:
    file.write_text('{"stars": 5, "text": "Fine."}\n{"text": ' + "[" * 5000 + "]" * 5000 + "}")


def _review(text: object) -> Callable[[Path], object]:
    return lambda file: file.write_text(json.dumps({"stars": 5, "text": text}))


CASES: dict[str, Callable[[Path], object]] = {
    "line_3GB.csv.gz": endless_line,
    "cell_300MB.csv": huge_csv_cell,
    "cell_300MB.parquet": huge_parquet_cell,
    "repeated_1GB.parquet": repeated_parquet_cell,
    "cell_2500MB.xlsx": huge_workbook_cell,
    "nested_5000.jsonl": deep_record,
    "punctuation.jsonl": _review("‹!--" * 124_000),
    "open_tags.jsonl": _review("<a b=c " * 70_000),
    "many_sentences.jsonl": _review(["<b>a"] * 900_000),
}


def _write(file: Path) -> None:
    CASES[file.name](file)


def _outcome(file: Path) -> str:
    given = {"path": str(file), "text": "text"}
    config = parse_config({"input": given, "aspects": {"a": {"rating": "stars"}}}, "/", "")
    (part,) = source_of(config).parts()
    cleaner = Cleaner(config, Columns.of(config, needs_ratings=True), part)
    reviews, reasons = 0, set()
    try:
        for bags, rejects in accept(config, cleaner.candidates()):
            reviews += len(bags)
            reasons.update(rejects["reason"].to_pylist())
    except DataError:
        return "refused"
    return ", ".join([f"{reviews} read", *sorted(reasons)])


def _measure(file: Path) -> str:
    start = time.process_time()
    outcome = _outcome(file)
    seconds = time.process_time() - start
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000
    return f"| {file.name} | {outcome} | {seconds:.1f} | {megabytes} |"


def main() -> None:
    print("| File | Outcome | CPU seconds | Peak MB |\n|---|---|---|---|")
    # Each step has a process of its own, so that the peak is that of reading one file.
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        for name in sys.argv[1:] or CASES:
            with tempfile.TemporaryDirectory() as folder:
                pool.submit(_write, Path(folder, name)).result()
                print(pool.submit(_measure, Path(folder, name)).result(), flush=True)


if __name__ == "__main__":
    main()
