"""The source for files. Tasks open them directly, since Spark misreads many text formats."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, pairwise
from typing import TYPE_CHECKING
from zipfile import BadZipFile

import pyarrow as pa

from wmil.errors import DataError, InputMissingError
from wmil_jobs.sources.files import Listing, SourceFile, find_days, list_files
from wmil_jobs.sources.source import TASK_BYTES, Scan, grouped
from wmil_jobs.store.storage import in_parallel

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from wmil_jobs.sources.readers.batch import RawBatch, Request

_INFLATION = 4  # a guess at how much a compressed file grows
_OPENING_BYTES = 20_000  # opening a file takes about as long as reading this much
_MOST_NAMED = 10


@dataclass(frozen=True)
class FilePart:
    """A file, or a piece of one."""

    file: SourceFile
    piece: range | None = None  # row groups of Parquet, or bytes of JSON Lines

    @property
    def name(self) -> str:
        return self.file.location.uri

    @property
    def whole(self) -> FilePart:
        return FilePart(self.file)

    def read(self, request: Request) -> Iterator[RawBatch]:
        from wmil_jobs.sources import readers  # a run with nothing to do needs none

        return readers.read(self.file.location, request, self.piece)


def _row_groups(file: SourceFile) -> list[tuple[FilePart, int]]:
    import pyarrow.parquet as pq

    with file.location.open() as stream:
        footer = pq.read_metadata(stream)
    return [
        (FilePart(file, range(group, group + 1)), footer.row_group(group).total_byte_size)
        for group in range(footer.num_row_groups)
    ]


def _spans(file: SourceFile) -> list[tuple[FilePart, int]]:
    count = -(-file.size // TASK_BYTES)
    edges = [file.size * at // count for at in range(count + 1)]
    return [(FilePart(file, range(start, stop)), stop - start) for start, stop in pairwise(edges)]


def _guessed_bytes(file: SourceFile) -> int:
    is_text = file.location.name.lower().endswith((".csv", ".tsv", ".txt", ".json", ".jsonl"))
    return file.size * (1 if is_text else _INFLATION)


def _divide(file: SourceFile) -> list[tuple[FilePart, int]]:
    """Divide a file into parts, each with its estimated bytes of text.

    Only Parquet and uncompressed JSON Lines can be divided. In CSV, a line break may lie inside
    a record.
    """
    from wmil_jobs.sources.readers import has_spans
    from wmil_jobs.sources.readers.containers import container_of

    location, whole = file.location, FilePart(file)
    if file.size < TASK_BYTES / _INFLATION:
        return [(whole, _guessed_bytes(file))]
    container = "text"
    with suppress(ValueError, OSError, BadZipFile):  # it stays whole, and its reader will explain
        if (container := container_of(location)) == "parquet":
            return _row_groups(file)
        if has_spans(location):
            return _spans(file)
    return [(whole, file.size * (1 if container == "text" else _INFLATION))]


def _parts_in(
    tasks: list[list[FilePart]], batches: Iterator[pa.RecordBatch]
) -> Iterator[tuple[int, list[FilePart]]]:
    return ((number, tasks[number]) for batch in batches for number in batch["id"].to_pylist())


@dataclass(frozen=True)
class FileSource:
    """The files that a name, folder or glob stands for, as they were when first listed."""

    pattern: str
    output: str  # the warehouse, whose own files are never input

    @cached_property
    def _listing(self) -> Listing:
        return list_files(self.pattern, self.output)

    def exists(self) -> bool:
        return bool(self._listing.files)

    def days(self) -> list[dt.date]:
        return find_days(self.pattern, self._listing.files)

    def version(self) -> list[SourceFile]:
        return self._listing.files

    def warnings(self) -> list[str]:
        skipped = self._listing.skipped
        if not skipped:
            return []
        names = ", ".join(repr(file.uri) for file in skipped[:_MOST_NAMED])
        more = f" and {len(skipped) - _MOST_NAMED:,} more" if len(skipped) > _MOST_NAMED else ""
        return [
            f"Not read, because of the suffix or a leading _: {names}{more}. "
            "If reviews are in there, unpack, convert or rename the files; see docs/input.md."
        ]

    def check(self) -> None:
        if not self.exists():
            missing = f"There is no input at {self.pattern}. Check the path."
            raise InputMissingError(" ".join([missing, *self.warnings()]))
        for folder, kind in self._listing.managed_tables():
            raise DataError(
                f"{folder} holds a table in the {kind} format. Read as plain files, it would bring "
                "deleted and replaced reviews back. Give its name in Spark's catalog as "
                "`input.table`, or for Delta Lake its whole folder; see docs/spark-tables.md."
            )

    def parts(self) -> list[FilePart]:
        return [FilePart(file) for file in self._listing.files]

    def guessed_bytes(self) -> int:
        """Estimate how much there is to read from the files' names and sizes alone."""
        return sum(_guessed_bytes(file) + _OPENING_BYTES for file in self._listing.files)

    def pieces(self) -> list[tuple[FilePart, int]]:
        """Divide the files as far as they can be. Each part has its estimated bytes of text."""
        return list(chain.from_iterable(in_parallel(_divide, self._listing.files)))

    def scan(self, spark: SparkSession) -> Scan:
        files, parts = self._listing.files, self.pieces()
        groups = grouped([size + _OPENING_BYTES for _, size in parts], TASK_BYTES)
        tasks = [[parts[at][0] for at in group] for group in groups]
        return Scan(
            rows=spark.range(len(tasks), numPartitions=len(tasks)),
            parts_in=partial(_parts_in, tasks),
            partitions=len(tasks),
            text_bytes=sum(size for _, size in parts),
            title=f"{len(files):,} files" if len(files) > 1 else files[0].location.name,
        )
