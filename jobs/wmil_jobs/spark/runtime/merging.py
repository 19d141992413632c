"""Merge the states that many tasks produce, without sending them all to the driver.

A state is divided into blocks: equal ranges of its parameters, each merged by a task of its own,
to which Spark's shuffle brings that block of every state.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pyarrow as pa
from pyspark.sql import SparkSession

from wmil.core.ragged import contiguous
from wmil.interfaces import State
from wmil_jobs.spark.runtime.shuffling import regroup
from wmil_jobs.spark.runtime.tasks import run_tasks
from wmil_jobs.store.arrow_files import TaskFile
from wmil_jobs.store.attempts import discard
from wmil_jobs.store.storage import Location

MERGED_ON_DRIVER = 16  # for up to this many states, a shuffle would take longer than the merge
STATES_PER_TASK = 4  # the size of what a merging task holds; the driver reads one state at a time
T = TypeVar("T")


def _as_state(table: pa.Table) -> State:
    return {name: contiguous(table[name]).to_numpy() for name in table.column_names}


@dataclass(frozen=True)
class StoredState:
    """A state on storage, as one file per block."""

    blocks: tuple[TaskFile, ...]

    def read_block(self, block: int) -> State:
        return _as_state(self.blocks[block].read())

    def read(self) -> State:
        return _as_state(pa.concat_tables(block.read() for block in self.blocks))


@dataclass(frozen=True)
class StateFolder:
    """The folder of a state that is merged from those of `tasks` tasks."""

    folder: Location
    tasks: int

    @property
    def blocks(self) -> int:
        return 1 if self.tasks <= MERGED_ON_DRIVER else -(-self.tasks // STATES_PER_TASK)

    def _split(self, state: State) -> list[pa.Table]:
        pieces = {name: np.array_split(values, self.blocks) for name, values in state.items()}
        return [pa.table({name: pieces[name][at] for name in state}) for at in range(self.blocks)]

    def _write_block(self, block: int, table: pa.Table) -> TaskFile:
        return TaskFile.write(self.folder / f"merged/{block:05d}.arrow", table)

    def store(self, state: State) -> StoredState:
        """Store a state that needs no merging, in the same blocks as a merged one."""
        return StoredState(tuple(map(self._write_block, range(self.blocks), self._split(state))))

    def merge(
        self,
        spark: SparkSession,
        task: Callable[[int], tuple[T, State]],
        combine: Callable[[int, Iterable[State]], State],
    ) -> tuple[list[T], StoredState]:
        """Run the tasks, and return their results and the merge of their states.

        `combine` gets a block's number, and that block of every state.
        """

        def merge_block(block: int, tables: Iterable[pa.Table]) -> TaskFile:
            return self._write_block(block, pa.table(combine(block, map(_as_state, tables))))

        def send(number: int) -> tuple[T, list[pa.Table]]:
            result, state = task(number)
            return result, self._split(state)

        def write(number: int) -> tuple[T, TaskFile]:
            result, (table,) = send(number)
            return result, TaskFile.write(self.folder / f"results/{number:05d}.arrow", table)

        if self.blocks > 1:
            results, blocks = regroup(spark, self.tasks, send, self.blocks, merge_block)
            return results, StoredState(tuple(blocks))
        written = run_tasks(spark, self.tasks, write)
        merged = merge_block(0, (file.read() for _, file in written))
        discard(self.folder / "results")
        return [result for result, _ in written], StoredState((merged,))
