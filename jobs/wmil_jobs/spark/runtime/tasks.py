"""Run Python functions on the executors, with DataFrame calls only, so Spark Connect works too.

Tasks read and write their Arrow data themselves. Passing it through the JVM would turn every
batch into rows and back, which costs more than most of the work done on it.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from wmil.errors import StorageError, WmilError
from wmil_jobs import progress
from wmil_jobs.warehouse.attempts import expect_rows
from wmil_jobs.warehouse.storage import export_access, import_access

Batches = Iterator[pa.RecordBatch]
RESULT = "task long, result binary"
T = TypeVar("T")


@contextmanager
def _errors_as_events() -> Iterator[None]:
    """Put an error into the task's stack trace in a form from which the driver can rebuild it."""
    try:
        try:
            yield
        except OSError as error:
            raise StorageError.of(error) from error
    except WmilError as error:
        raise RuntimeError(progress.encode(type(error).__name__, str(error))) from error


def on_executors(
    function: Callable[[Batches], Iterable[pa.RecordBatch]],
) -> Callable[[Batches], Batches]:
    """Wrap a function for `mapInArrow`, so that `gather` can raise its errors on the driver."""
    access = export_access()

    def wrapped(batches: Batches) -> Batches:
        import_access(access)
        with _errors_as_events():
            yield from function(batches)

    return wrapped


def result_row(task: int, result: object) -> pa.RecordBatch:
    """Pack a task's result as a row of `RESULT`."""
    return pa.record_batch({"task": [task], "result": [pickle.dumps(result)]})


def gather(results: DataFrame) -> list[Any]:
    """Collect the results in task order. Spark delivers those of one attempt of each task."""
    try:
        rows = results.collect()
    except Exception as error:
        if event := progress.decode(str(error)):
            raise progress.as_error(*event) from error
        raise
    return [pickle.loads(row.result) for row in sorted(rows, key=lambda row: row.task)]


def numbered(spark: SparkSession, count: int) -> DataFrame:
    """Make a DataFrame with one partition for each number below `count`."""
    return spark.range(count, numPartitions=count)


def numbers_in(batches: Batches) -> Iterator[int]:
    """Read a task's numbers from its partition of `numbered`."""
    return (number for batch in batches for number in batch["id"].to_pylist())


def run_tasks(spark: SparkSession, count: int, task: Callable[[int], T]) -> list[T]:
    """Run `task(0)`, `task(1)`, ... in parallel, and return their results, which must be small.

    A task may run twice, so it writes files only through `Attempt.own` or `exchange.send`.
    """

    def run(batches: Batches) -> Batches:
        return (result_row(number, task(number)) for number in numbers_in(batches))

    results: list[T] = gather(numbered(spark, count).mapInArrow(on_executors(run), RESULT))
    expect_rows("results of tasks", len(results), count)
    return results
