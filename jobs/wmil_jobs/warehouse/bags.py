"""Ingested reviews on storage.

A review's key is a 63-bit hash of its id. A batch's files each hold one equal range of keys, in
order. So any range of keys is a random sample that is cheap to read, and a training shard is
such a range, however the batch happens to be split into files.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wmil.settings import VECTORS, rated
from wmil.tables import schemas
from wmil.text.hashing import hash_rows
from wmil.text.sentences import SPAN
from wmil_jobs.config import Config
from wmil_jobs.warehouse.storage import Location

KEYS = 2**63
REJECTS = schemas.REJECTS


def key_of(*columns: pa.Array | pa.ChunkedArray) -> pa.Array:
    return pa.array((hash_rows(*columns) >> np.uint64(1)).astype(np.int64))


def rating_column(aspect: str) -> str:
    return f"rating_{aspect}"


def review_fields(config: Config) -> list[pa.Field]:
    return [
        pa.field("key", pa.int64()),
        *schemas.REVIEWS,
        pa.field("spans", pa.list_(SPAN)),
        pa.field("language", pa.string()),
        *(pa.field(rating_column(name), pa.float64()) for name in rated(config.aspects)),
        *(pa.field(f"keep_{at}", pa.string()) for at in range(len(config.input.keep))),
    ]


def bag_schema(config: Config) -> pa.Schema:
    """The fingerprint, of id and text, tells later whether a model has trained on a review."""
    name = config.features.vector_column
    vectors = [(name, pa.list_(pa.float32()))] if name else []
    return pa.schema([*review_fields(config), ("fingerprint", pa.int64()), *vectors])


def ratings_of(reviews: pa.Table, aspects: list[str]) -> np.ndarray:
    """A column per aspect, NaN where not rated."""
    unrated = np.full(len(reviews), np.nan)
    names = map(rating_column, aspects)
    return np.column_stack(
        [reviews[name].to_numpy() if name in reviews.column_names else unrated for name in names]
    )


@dataclass(frozen=True)
class KeyRange:
    """Range `index` of `count` equal ones."""

    index: int
    count: int

    @property
    def bounds(self) -> tuple[int, int]:
        """The first and the last key."""
        width = -(-KEYS // self.count)
        return self.index * width, min((self.index + 1) * width, KEYS) - 1


def range_of(keys: np.ndarray, count: int) -> np.ndarray:
    return keys.astype(np.uint64) // np.uint64(-(-KEYS // count))


@dataclass(frozen=True)
class KeyedFiles:
    """Parquet files in order of `key`, one per range. An empty range may have no file."""

    folder: Location
    count: int

    def file(self, index: int) -> Location:
        return self.folder / f"part-{index:05d}.parquet"

    def read_all(self, index: int) -> Iterator[pa.Table]:
        if self.file(index).exists():
            with self.file(index).open() as stream:
                parquet = pq.ParquetFile(stream)
                yield from map(parquet.read_row_group, range(parquet.num_row_groups))

    def read(self, keys: KeyRange, columns: list[str] | None = None) -> Iterator[pa.Table]:
        """The column `VECTORS` stands for whatever sentence vectors there are."""
        low, high = keys.bounds
        first, last = range_of(np.array([low, high]), self.count).tolist()
        for file in filter(Location.exists, map(self.file, range(first, last + 1))):
            with file.open() as stream:
                parquet = pq.ParquetFile(stream)
                stored = parquet.schema_arrow.names
                wanted = columns and [
                    n
                    for n in stored
                    if n in {"key", *columns} or (VECTORS in columns and n.startswith(VECTORS))
                ]
                for group in range(parquet.num_row_groups):
                    held = parquet.metadata.row_group(group).column(0).statistics
                    if held.min <= high and held.max >= low:
                        table = parquet.read_row_group(group, wanted)
                        key = table["key"].to_numpy()
                        start = np.searchsorted(key, low)
                        yield table.slice(start, np.searchsorted(key, high, side="right") - start)
