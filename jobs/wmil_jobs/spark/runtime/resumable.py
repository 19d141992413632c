"""Run a slow function over a table on the executors, and keep what is done if the run is killed."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
from pydantic import TypeAdapter
from pyspark.sql import SparkSession

from wmil.core.ragged import contiguous
from wmil.errors import FormatError
from wmil_jobs.progress import Countdown, Progress
from wmil_jobs.spark.runtime.tasks import run_tasks
from wmil_jobs.store.arrow_files import TaskFile, read_table, write_table
from wmil_jobs.store.attempts import expect_rows
from wmil_jobs.store.storage import Location

MOST_CHUNKS, LEAST_ROWS = 24, 200
CHUNKS_AT_ONCE = 6  # progress is saved after so many
_FILES = TypeAdapter(list[TaskFile])


def _finished(checkpoint: Location) -> list[TaskFile]:
    """List the chunks that an earlier run finished, or none if any of them is damaged."""
    try:
        files = _FILES.validate_json(checkpoint.read_bytes())
        for file in files:
            file.read()
    except (OSError, ValueError, FormatError):
        return []
    return files


def map_resumably(
    spark: SparkSession,
    work: Callable[[pa.Array], pa.Table],
    texts: pa.Array,
    folder: Location,
    progress: Progress,
    what: str,
) -> pa.Table:
    """Return the row that `work` makes of each text, in order. `what` names them in the plural."""
    size = len(texts)
    count = int(np.clip(size // LEAST_ROWS, 1, MOST_CHUNKS))
    # Every chunk gets short texts and long ones, so that all take about as long.
    chunks = [np.arange(first, len(texts), count) for first in range(count)]
    given, checkpoint = folder / "texts.arrow", folder / "checkpoint.json"
    write_table(given, pa.table({"text": texts}))
    done = _finished(checkpoint)
    if done:
        progress.say(f"resuming after {sum(file.rows for file in done):,} {what}")
    countdown = Countdown(count, len(done))

    def run_chunk(first: int, task: int) -> TaskFile:
        chunk = first + task
        found = work(contiguous(read_table(given)["text"].take(np.arange(chunk, size, count))))
        return TaskFile.write(folder / f"{chunk:03d}.arrow", found)

    progress.step(f"{len(texts):,} {what}")
    while (first := len(done)) < count:
        done += run_tasks(spark, min(CHUNKS_AT_ONCE, count - first), partial(run_chunk, first))
        checkpoint.write_bytes(_FILES.dump_json(done))
        rows = sum(file.rows for file in done)
        progress.say(f"{rows:,} of {len(texts):,} {what}{countdown.left_after(len(done))}")
    results = pa.concat_tables(file.read() for file in done)
    expect_rows(what, len(results), len(texts))
    return results.take(np.argsort(np.concatenate(chunks)))
