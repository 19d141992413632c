"""Merge the states that many tasks produce, without sending them all to the driver.

A state is divided into blocks: equal ranges of its parameters, each merged by a task of its own.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import SparkSession

from wmil.core.interfaces import State
from wmil.core.ragged import contiguous
from wmil_jobs.spark.runtime.tasks import run_tasks
from wmil_jobs.warehouse import exchange
from wmil_jobs.warehouse.attempts import discard
from wmil_jobs.warehouse.storage import Location

MERGED_ON_DRIVER = 4  # for up to this many states, a Spark job would take longer than the merge


def _as_state(table: pa.Table) -> State:
    return {name: contiguous(table[name]).to_numpy() for name in table.column_names}


@dataclass(frozen=True)
class StoredState:
    """A state on storage, as one file per block."""

    blocks: tuple[exchange.Sent, ...]

    def read_block(self, block: int) -> State:
        return _as_state(self.blocks[block].read())

    def read(self) -> State:
        return _as_state(pa.concat_tables(block.read() for block in self.blocks))


@dataclass(frozen=True)
class StateFolder:
    """The folder in which `tasks` tasks submit a state each, and in which these are merged."""

    folder: Location
    tasks: int

    @property
    def blocks(self) -> int:
        """The number of blocks: so many that merging one reads `MERGED_ON_DRIVER` states' worth."""
        return -(-self.tasks // MERGED_ON_DRIVER)

    def _split(self, state: State) -> list[pa.Table]:
        pieces = {name: np.array_split(values, self.blocks) for name, values in state.items()}
        return [pa.table({name: pieces[name][at] for name in state}) for at in range(self.blocks)]

    def _write_block(self, block: int, table: pa.Table) -> exchange.Sent:
        return exchange.send(self.folder / f"merged/{block:05d}.arrow", [table])

    def store(self, state: State) -> StoredState:
        """Store a state that needs no merging, in the same blocks as a merged one."""
        return StoredState(tuple(map(self._write_block, range(self.blocks), self._split(state))))

    def submit(self, task: int, state: State) -> exchange.Sent:
        """Write a task's state. The task returns the result to the driver, for `merge`."""
        return exchange.send(self.folder / f"results/{task:05d}.arrow", self._split(state))

    def merge(
        self,
        spark: SparkSession,
        submitted: Sequence[exchange.Sent],
        combine: Callable[[int, Iterable[State]], State],
    ) -> StoredState:
        """Merge block by block: `combine` gets a block's number and that block of every state."""

        def merge_block(block: int) -> tuple[exchange.Sent, int]:
            inbox = exchange.Inbox(submitted, block)
            merged = combine(block, map(_as_state, inbox))
            return self._write_block(block, pa.table(merged)), inbox.rows

        done = [merge_block(0)] if self.blocks == 1 else run_tasks(spark, self.blocks, merge_block)
        blocks, rows_read = zip(*done, strict=True)
        exchange.expect_delivered("parameters of the tasks' states", submitted, rows_read)
        discard(self.folder / "results")
        return StoredState(blocks)
