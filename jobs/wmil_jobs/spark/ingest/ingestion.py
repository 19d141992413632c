"""What the tasks do to ingest a batch: read and clean records, then settle ids, split and write."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby, starmap

import numpy as np
import pyarrow as pa

from wmil.core.arrays import unpack
from wmil.core.ragged import nest, unnest
from wmil.features.encoder import SentenceEncoder
from wmil_jobs.config import Config
from wmil_jobs.registry.forgotten import Withholding
from wmil_jobs.sources.records.acceptance import accept
from wmil_jobs.sources.records.cleaning import Cleaner, candidate_schema
from wmil_jobs.sources.records.columns import Columns
from wmil_jobs.sources.source import TASK_BYTES, Part, PartsIn
from wmil_jobs.spark.ingest.counts import count
from wmil_jobs.spark.runtime import tasks
from wmil_jobs.spark.runtime.routing import ROUTE, routes
from wmil_jobs.store.attempts import Attempt
from wmil_jobs.store.bags import REJECTS, ROW_GROUP, bag_schema, part_file, range_of
from wmil_jobs.store.parquet_files import parquet_file
from wmil_jobs.store.storage import Location

# Of the candidates that `accept` takes, with nulls last; then by place in the input.
ORDER = [("key", "ascending"), ("review_id", "ascending"), ("date", "descending")]


@dataclass(frozen=True)
class Written:
    """What the task that wrote one range of keys reports."""

    files: list[Location]
    counts: Counter[str]
    receipts: list[int] = field(default_factory=list)  # the records that reading tasks have found


@lru_cache(maxsize=1)
def _read_encoder(file: Location) -> SentenceEncoder:
    return SentenceEncoder.from_arrays(unpack(file.read_bytes()))


def _with_lists(table: pa.Table, change: Callable[[pa.ChunkedArray], pa.Array]) -> pa.Table:
    columns = [change(cells) if pa.types.is_list(cells.type) else cells for cells in table.columns]
    return pa.table(columns, schema=table.schema)


def _null_as_empty(lists: pa.ChunkedArray) -> pa.Array:
    """Spark 4 hands a run of null lists to Python in quadratic time, so they travel as empty."""
    values, offsets = unnest(lists)
    return nest(values, offsets).cast(lists.type)


def _empty_as_null(lists: pa.ChunkedArray) -> pa.Array:
    values, offsets = unnest(lists)
    is_empty = pa.array(np.diff(offsets) == 0)
    return pa.ListArray.from_arrays(offsets.astype(np.int32), values, lists.type, mask=is_empty)


def _candidates_in(batches: tasks.Batches, receipts: list[int]) -> Iterator[pa.Table]:
    """Yield the candidates, and set aside the receipts that are among them."""
    for table in map(pa.table, batches):
        if found := table["records"].drop_null().to_pylist():
            receipts += found
            table = table.filter(table["records"].is_null())
        if len(table):
            yield _with_lists(table, _empty_as_null)


@dataclass(frozen=True)
class Ingestion:
    """What the executors need to know to ingest one batch."""

    config: Config
    columns: Columns
    folder: Location
    id_prefix: str
    encoder_file: Location | None
    withholding: Withholding

    @property
    def shuffled_schema(self) -> pa.Schema:
        """A candidate, with its range of keys, its place in the input, and a receipt's count."""
        routing = [ROUTE, ("part", pa.int32()), ("place", pa.int64()), ("records", pa.int64())]
        return pa.schema([*candidate_schema(self.config), *routing])

    def _candidates(self, source_parts: Iterable[Part]) -> Iterator[pa.Table]:
        for source_part in source_parts:
            yield from Cleaner(self.config, self.columns, source_part, self.id_prefix).candidates()

    def _write(self, part: int, candidates: Iterable[pa.Table], receipts: list[int]) -> Written:
        encoder = _read_encoder(self.encoder_file) if self.encoder_file else None
        attempt, counts = Attempt(), Counter[str]()
        bag_path, reject_path = (
            attempt.own(part_file(self.folder / name, part)) for name in ("bags", "rejects")
        )
        with (
            parquet_file(bag_path, bag_schema(self.config)) as bag_file,
            parquet_file(reject_path, REJECTS) as reject_file,
        ):
            accepted = accept(self.config, candidates, self.id_prefix, encoder)
            for bags, rejects in starmap(self.withholding.apply, accepted):
                for writer, table in ((bag_file, bags), (reject_file, rejects)):
                    if len(table):
                        writer.write_table(table)
                counts += count(self.config, bags, rejects)
        return Written(attempt.files, counts, receipts)

    def before_shuffle(
        self, parts_in: PartsIn, parts: int, batches: tasks.Batches
    ) -> tasks.Batches:
        """Yield each task's candidates, and then a receipt: a row that holds only their number.

        The receipts travel through the shuffle to the driver, which checks them against the rows
        that were written.
        """
        schema, route = self.shuffled_schema, routes(parts)
        for task, source_parts in parts_in(batches):
            records = 0
            for table in self._candidates(source_parts):
                part = range_of(table["key"].to_numpy(), parts).astype(np.int32)
                place = (task << 40) + records + np.arange(len(table))
                added = [route[part], part, place, pa.nulls(len(table), pa.int64())]
                columns = _with_lists(table, _null_as_empty).columns
                yield from pa.table([*columns, *added], schema=schema).to_batches()
                records += len(table)
            receipt = {ROUTE.name: route[task % parts], "part": task % parts, "records": records}
            yield pa.RecordBatch.from_pylist([receipt], schema)

    def after_shuffle(self, batches: tasks.Batches) -> tasks.Batches:
        """Write a range of keys, whose candidates Spark has sorted."""
        for part, group in groupby(filter(len, batches), lambda batch: batch["part"][0].as_py()):
            receipts: list[int] = []
            yield tasks.result_row(
                part, self._write(part, _candidates_in(group, receipts), receipts)
            )

    def without_shuffle(self, source_parts: Iterable[Part]) -> Written | None:
        """Ingest a small batch in memory, or return None if it turns out too large for that."""
        tables, size = [candidate_schema(self.config).empty_table()], 0
        for table in self._candidates(source_parts):
            if (size := size + table.nbytes) > 2 * TASK_BYTES:
                return None
            tables.append(table)
        # The sort is stable, so it keeps the order of the input among equal ids.
        ordered = pa.concat_tables(tables).sort_by(ORDER)
        pieces = (ordered.slice(start, ROW_GROUP) for start in range(0, len(ordered), ROW_GROUP))
        return self._write(0, pieces, [len(ordered)])
