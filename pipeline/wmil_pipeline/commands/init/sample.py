"""Read a sample of records from all over the input."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.errors import DataError
from wmil_jobs.sources.readers.batch import RawBatch, Request, fold, strings_and_lists
from wmil_jobs.sources.source import Part
from wmil_pipeline.commands.init.column import Column

SAMPLE_RECORDS = 20_000
SAMPLE_BYTES = 30_000_000
MOST_PARTS = 100
_FEW_TEXTS = 20  # as where answers are chosen from a list


@dataclass(frozen=True, eq=False)
class Sample:
    """Some records with all their columns. It can stand in for a part of the source."""

    name: str
    columns: list[Column]
    names_by_part: dict[str, set[str]]  # the folded column names of each file that was looked into
    taken_from: "Sample | None" = None

    def __len__(self) -> int:
        return len(self.columns[0].cells)

    @property
    def whole(self) -> "Sample":
        return self.taken_from or self

    def read(self, request: Request) -> Iterator[RawBatch]:
        cells = {column.name: column.cells for column in self.columns}
        yield RawBatch(cells, len(self), [], list(cells), has_header=True)

    def rows(self, chosen: np.ndarray) -> "Sample":
        columns = [Column(column.name, column.cells.take(chosen)) for column in self.columns]
        return replace(self, columns=columns, taken_from=self.whole)

    def without_repeats(self, text: Column) -> "Sample":
        """Keep each text once, since a shop may show one review under every size and colour."""
        is_kept = (text.codes < 0) | (len(text.distinct) < _FEW_TEXTS)
        is_kept[np.unique(text.codes, return_index=True)[1]] = True
        return self if is_kept.all() else self.rows(np.flatnonzero(is_kept))


def _as_table(batch: RawBatch) -> pa.Table:
    """Put a batch into plain strings. A list of sentences becomes one text."""
    forms = {name.strip(): strings_and_lists(column) for name, column in batch.columns.items()}
    return pa.table(
        {
            name: pc.coalesce(text, pc.binary_join(lists, " "))
            for name, (text, lists) in forms.items()
            if name
        }
    )


def read_sample(parts: Sequence[Part], encoding: str) -> Sample:
    """Read the start of parts that are drawn at random, since a file may be sorted by anything."""
    drawn = random.Random(0).sample(range(len(parts)), min(len(parts), MOST_PARTS))
    tables: list[tuple[int, pa.Table]] = []
    names: dict[str, set[str]] = {}
    records = size = 0
    for done, at in enumerate(drawn, 1):
        for batch in parts[at].read(Request(None, encoding)):
            if batch.size:
                tables.append((at, _as_table(batch)))
                names.setdefault(parts[at].name, set()).update(map(fold, batch.names))
                records, size = records + batch.size, size + tables[-1][1].nbytes
            used = max(records / SAMPLE_RECORDS, size / SAMPLE_BYTES)
            if batch.size and used >= done / len(drawn):
                break
        if records >= SAMPLE_RECORDS or size >= SAMPLE_BYTES:
            break
    if not size:
        raise DataError(f"Found no records in {parts[0].name}. docs/input.md lists the formats.")
    in_order = [table for _, table in sorted(tables, key=lambda pair: pair[0])]
    table = pa.concat_tables(in_order, promote_options="default")
    columns = [Column(name, table[name].combine_chunks()) for name in table.column_names]
    return Sample(parts[0].name, columns, names)
