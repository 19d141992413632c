"""Use several cores on work whose time goes to NumPy, Arrow and compiled loops."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa
from threadpoolctl import threadpool_limits

MOST_THREADS = 4  # more would mostly wait for Python's lock

Given = TypeVar("Given")
Result = TypeVar("Result")


def in_threads(work: Callable[[Given], Result], pieces: Sequence[Given]) -> list[Result]:
    """Do the work on each piece, with no more threads than Arrow has.

    Arrow heeds `OMP_NUM_THREADS`, which Spark sets to a task's cores, and `pyarrow.set_cpu_count`.
    """
    threads = min(len(pieces), pa.cpu_count(), MOST_THREADS)
    if threads < 2:
        return list(map(work, pieces))
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, pieces))
