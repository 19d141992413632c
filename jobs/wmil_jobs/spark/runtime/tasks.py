"""Run Python functions on the executors, with DataFrame calls only, so Spark Connect works too.

Tasks open the warehouse's files themselves. Passing those through the JVM would turn every batch
into rows and back, which costs more than most of the work done on it.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any, TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from wmil.errors import StorageError, WmilError
from wmil_jobs import progress
from wmil_jobs.sources.source import grouped
from wmil_jobs.store.attempts import expect_rows
from wmil_jobs.store.storage import export_access, import_access

Batches = Iterator[pa.RecordBatch]
RESULT = "task long, result binary"
PLANS_PER_JOB = 32  # Spark takes long to analyse a union of many more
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


def _collect(results: DataFrame) -> list[tuple[int, Any]]:
    try:
        rows = results.collect()
    except Exception as error:
        if event := progress.decode(str(error)):
            raise progress.as_error(*event) from error
        raise
    return [(row.task, pickle.loads(row.result)) for row in rows]


def gather(results: DataFrame) -> list[Any]:
    """Collect the results in task order. Spark delivers those of one attempt of each task."""
    return [result for _, result in sorted(_collect(results), key=lambda pair: pair[0])]


def gather_each(plans: Sequence[Callable[[], DataFrame]]) -> list[list[Any]]:
    """Gather the results of several plans, which Spark runs side by side."""
    results: list[list[Any]] = [[] for _ in plans]
    for first in range(0, len(plans), PLANS_PER_JOB):
        frames = (
            plan().selectExpr(f"{number}L as task", "result")
            for number, plan in enumerate(plans[first : first + PLANS_PER_JOB], first)
        )
        for number, result in _collect(reduce(lambda one, other: one.union(other), frames)):
            results[number].append(result)
    return results


def numbered(spark: SparkSession, count: int) -> DataFrame:
    """Make a DataFrame with one partition for each number below `count`."""
    return spark.range(count, numPartitions=count)


def numbers_in(batches: Batches) -> Iterator[int]:
    """Read a task's numbers from its partition of `numbered`."""
    return (number for batch in batches for number in batch["id"].to_pylist())


def run_tasks(spark: SparkSession, count: int, task: Callable[[int], T]) -> list[T]:
    """Run `task(0)`, `task(1)`, ... in parallel, and return their results, which must be small.

    A task may run twice, so it writes files only through `Attempt.own` or `TaskFile.write`.
    """

    def run(batches: Batches) -> Batches:
        return (result_row(number, task(number)) for number in numbers_in(batches))

    results: list[T] = gather(numbered(spark, count).mapInArrow(on_executors(run), RESULT))
    expect_rows("results of tasks", len(results), count)
    return results


def map_in_groups(
    spark: SparkSession, work: Sequence[Callable[[], T]], sizes: Sequence[int], limit: int
) -> list[T]:
    """Do many small pieces of work in a few tasks, and return their results in order."""
    if not work:
        return []
    groups = grouped(sizes, limit)
    done = run_tasks(spark, len(groups), lambda task: [work[at]() for at in groups[task]])
    return [result for results in done for result in results]
