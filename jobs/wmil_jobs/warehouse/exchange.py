"""Arrow files through which one set of tasks hands data to the next.

A file holds one record batch per bucket, so a reader fetches its own bucket and no more.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa

from wmil.core.interfaces import State
from wmil.core.ragged import contiguous, offsets_of
from wmil_jobs.warehouse.storage import Location


def write(file: Location, buckets: Iterable[pa.Table]) -> None:
    tables = list(buckets)
    with file.create() as stream, pa.ipc.new_file(stream, tables[0].schema) as writer:
        for table in tables:
            writer.write_batch(pa.record_batch(list(map(contiguous, table.columns)), table.schema))


def read(file: Location, bucket: int = 0) -> pa.Table:
    return pa.table(pa.ipc.open_file(file.map()).get_batch(bucket))


def by_hash(table: pa.Table, hashes: np.ndarray, count: int) -> Iterator[pa.Table]:
    if count == 1:
        return iter([table])
    bucket = (hashes % np.uint64(count)).astype(np.int32)
    ordered = table.take(np.argsort(bucket, kind="stable"))
    bounds = offsets_of(np.bincount(bucket, minlength=count))
    return (ordered.slice(start, end - start) for start, end in pairwise(bounds))


def split_state(state: State, count: int) -> list[State]:
    """Equal ranges of the parameters."""
    pieces = {name: np.array_split(values, count) for name, values in state.items()}
    return [{name: pieces[name][block] for name in state} for block in range(count)]


def write_state(file: Location, state: State, blocks: int = 1) -> None:
    write(file, map(pa.table, split_state(state, blocks)))


def read_state(file: Location, block: int = 0) -> State:
    table = read(file, block)
    return {name: contiguous(table[name]).to_numpy() for name in table.column_names}
