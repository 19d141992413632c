"""Merge the states that many tasks produce, without sending them all to the driver."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from pyspark.sql import SparkSession

from wmil.core.interfaces import State
from wmil_jobs.spark.runtime.tasks import run_tasks
from wmil_jobs.warehouse import exchange
from wmil_jobs.warehouse.storage import Location

MERGED_ON_DRIVER = 4  # for so few, a Spark job would take longer than the merge


@dataclass(frozen=True)
class StateFolder:
    """A file from each task, and their merge as one file per block of parameters."""

    folder: Location
    tasks: int

    @property
    def blocks(self) -> int:
        """So many that a merging task reads about as much as the driver may."""
        return -(-self.tasks // MERGED_ON_DRIVER)

    def _result(self, task: int) -> Location:
        return self.folder / f"results/{task:05d}.arrow"

    def _merged(self, block: int) -> Location:
        return self.folder / f"merged/{block:05d}.arrow"

    def submit(self, task: int, state: State) -> None:
        exchange.write_state(self._result(task), state, self.blocks)

    def merge(self, spark: SparkSession, combine: Callable[[int, Iterable[State]], State]) -> None:
        """`combine` gets a block's number and that block of each task's state, in task order."""

        def merge_block(block: int) -> None:
            results = (exchange.read_state(self._result(task), block) for task in range(self.tasks))
            exchange.write_state(self._merged(block), combine(block, results))

        if self.blocks == 1:
            merge_block(0)
        else:
            run_tasks(spark, self.blocks, merge_block)
        (self.folder / "results").delete()

    def write(self, state: State) -> None:
        """As if it had been merged."""
        for block, part in enumerate(exchange.split_state(state, self.blocks)):
            exchange.write_state(self._merged(block), part)

    def read_block(self, block: int) -> State:
        return exchange.read_state(self._merged(block))

    def read(self) -> State:
        blocks = [self.read_block(block) for block in range(self.blocks)]
        if len(blocks) == 1:
            return blocks[0]
        return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
