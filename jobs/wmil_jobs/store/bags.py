"""Ingested reviews on storage.

A review's key is a 63-bit hash of its id. A batch's files each hold one equal range of keys, in
order. So any range of keys is a random sample that is cheap to read, and a training shard is
such a range, however the batch happens to be split into files.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wmil.settings import VECTORS, rated
from wmil.tables import schemas
from wmil.text.hashing import hash_rows
from wmil.text.sentences import SPAN
from wmil_jobs.config import Config
from wmil_jobs.store.attempts import must_exist
from wmil_jobs.store.storage import Location

KEYS = 2**63
REJECTS = schemas.REJECTS
ROW_GROUP = 4096  # reviews, which a task analyses at once


def key_of(*columns: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Hash each row to a key."""
    return pa.array((hash_rows(*columns) >> np.uint64(1)).astype(np.int64))


def rating_column(aspect: str) -> str:
    return f"rating_{aspect}"


def review_fields(config: Config) -> list[pa.Field]:
    """List the columns of a cleaned and split review, under these settings."""
    return [
        pa.field("key", pa.int64()),
        *schemas.REVIEWS,
        pa.field("spans", pa.list_(SPAN)),
        pa.field("language", pa.string()),
        *(pa.field(rating_column(name), pa.float64()) for name in rated(config.aspects)),
        *(pa.field(f"keep_{at}", pa.string()) for at in range(len(config.input.kept))),
    ]


def bag_schema(config: Config) -> pa.Schema:
    """List the columns of a stored bag.

    Its fingerprint, a hash of id and text, shows whether a model has trained on it.
    """
    name = config.features.vector_column
    vectors = [(name, pa.list_(pa.float32()))] if name else []
    return pa.schema([*review_fields(config), ("fingerprint", pa.int64()), *vectors])


def ratings_of(reviews: pa.Table, aspects: list[str]) -> np.ndarray:
    """Gather the ratings in a matrix with a column per aspect, and NaN where there is none."""
    unrated = np.full(len(reviews), np.nan)
    names = map(rating_column, aspects)
    return np.column_stack(
        [reviews[name].to_numpy() if name in reviews.column_names else unrated for name in names]
    )


@dataclass(frozen=True)
class KeyRange:
    """One of the `count` equal ranges into which all possible keys are divided."""

    index: int
    count: int

    @property
    def bounds(self) -> tuple[int, int]:
        """The first and the last key of this range."""
        width = -(-KEYS // self.count)
        return self.index * width, min((self.index + 1) * width, KEYS) - 1


def range_of(keys: np.ndarray, count: int) -> np.ndarray:
    """Find the index of each key's range, among `count` ranges."""
    return keys.astype(np.uint64) // np.uint64(-(-KEYS // count))


def part_file(folder: Location, index: int) -> Location:
    return folder / f"part-{index:05d}.parquet"


def _wanted(parquet: pq.ParquetFile, columns: list[str] | None) -> list[str] | None:
    """Name the file's key and those of `columns` that it has. `VECTORS` stands for any vectors."""
    return columns and [
        name
        for name in parquet.schema_arrow.names
        if name in {"key", *columns} or (VECTORS in columns and name.startswith(VECTORS))
    ]


@dataclass(frozen=True)
class KeyedFiles:
    """Parquet files in order of `key`, one for each of `count` ranges that is not empty."""

    files: Mapping[int, Location]  # by the index of the range
    count: int
    rows: int  # in all the files

    def _read(
        self, index: int, columns: list[str] | None, low: int = 0, high: int = KEYS - 1
    ) -> Iterator[pa.Table]:
        """Yield those row groups of one range's file that may hold keys from `low` to `high`."""
        if not (file := self.files.get(index)):
            return
        with must_exist(file), file.open() as stream:
            parquet = pq.ParquetFile(stream, page_checksum_verification=True)
            for group in range(parquet.num_row_groups):
                held = parquet.metadata.row_group(group).column(0).statistics
                if (low, high) == (0, KEYS - 1) or (held.min <= high and held.max >= low):
                    yield parquet.read_row_group(group, _wanted(parquet, columns))

    def read_all(self, index: int, columns: list[str] | None = None) -> Iterator[pa.Table]:
        """Read one range's file, a row group at a time."""
        return self._read(index, columns)

    def read(self, keys: KeyRange, columns: list[str] | None = None) -> Iterator[pa.Table]:
        """Read any range of keys."""
        low, high = keys.bounds
        first, last = range_of(np.array([low, high]), self.count).tolist()
        for index in range(first, last + 1):
            for table in self._read(index, columns, low, high):
                key = table["key"].to_numpy()
                start = np.searchsorted(key, low)
                yield table.slice(start, np.searchsorted(key, high, side="right") - start)
