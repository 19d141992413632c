"""Arrow files that each hold one table: training blocks, model states and the like."""

from dataclasses import dataclass

import pyarrow as pa

from wmil.core.ragged import contiguous
from wmil_jobs.store.attempts import Attempt, expect_rows, must_exist
from wmil_jobs.store.storage import Location


def write_table(file: Location, table: pa.Table) -> None:
    with file.create() as stream, pa.ipc.new_file(stream, table.schema) as writer:
        writer.write_batch(pa.record_batch(list(map(contiguous, table.columns)), table.schema))


def read_table(file: Location) -> pa.Table:
    with must_exist(file):
        return pa.table(pa.ipc.open_file(file.map()).get_batch(0))


@dataclass(frozen=True)
class TaskFile:
    """A file that a task has written, and the number of its rows."""

    file: Location
    rows: int

    @classmethod
    def write(cls, file: Location, table: pa.Table) -> "TaskFile":
        """Write a table, under a form of the name that belongs to this attempt alone."""
        own = Attempt().own(file)
        write_table(own, table)
        return cls(own, len(table))

    def read(self) -> pa.Table:
        table = read_table(self.file)
        expect_rows(f"rows in {self.file}", len(table), self.rows)
        return table
