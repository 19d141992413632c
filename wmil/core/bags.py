"""Reviews as bags of the rows of numbers that a model takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse

from wmil.core.ragged import contiguous, members, nest, offsets_of, unnest


@dataclass(frozen=True)
class Bags:
    """Reviews as one CSR matrix, of which review i has the rows `offsets[i]:offsets[i + 1]`."""

    offsets: np.ndarray  # int64
    indptr: np.ndarray  # int64
    indices: np.ndarray  # int32
    values: np.ndarray  # float32

    @classmethod
    def from_matrix(cls, rows: sparse.csr_array, offsets: np.ndarray) -> "Bags":
        return cls(
            np.asarray(offsets, np.int64),
            np.asarray(rows.indptr, np.int64),
            np.asarray(rows.indices, np.int32),
            np.asarray(rows.data, np.float32),
        )

    @classmethod
    def concatenate(cls, parts: Sequence["Bags"]) -> "Bags":
        return cls(
            offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
            offsets_of(np.concatenate([np.diff(part.indptr) for part in parts])),
            np.concatenate([part.indices for part in parts]),
            np.concatenate([part.values for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def matrix(self, width: int) -> sparse.csr_array:
        indptr = self.indptr.astype(np.int32 if len(self.indices) < 2**31 else np.int64)
        return sparse.csr_array((self.values, self.indices, indptr), (len(indptr) - 1, width))

    def joined(self) -> "Bags":
        """Make one row of each bag, by putting its sentences' cells end to end."""
        return Bags(np.arange(len(self) + 1), self.indptr[self.offsets], self.indices, self.values)

    def take(self, bags: np.ndarray) -> "Bags":
        rows, offsets = members(self.offsets, bags)
        cells, indptr = members(self.indptr, rows)
        return Bags(offsets, indptr, self.indices[cells], self.values[cells])


def is_rated(targets: np.ndarray) -> np.ndarray:
    """Tell, for each review, whether it has a rating for any aspect."""
    return ~np.isnan(targets).all(axis=1)


@dataclass(frozen=True)
class Block:
    """Bags with their targets: one column per aspect, from 0 to 1, NaN where not rated."""

    bags: Bags
    targets: np.ndarray  # float32

    @classmethod
    def concatenate(cls, parts: Sequence["Block"]) -> "Block":
        bags = Bags.concatenate([part.bags for part in parts])
        return cls(bags, np.concatenate([part.targets for part in parts]))

    def __len__(self) -> int:
        return len(self.bags)

    def take(self, bags: np.ndarray) -> "Block":
        return Block(self.bags.take(bags), self.targets[bags])

    def to_arrow(self) -> pa.Table:
        bags = self.bags
        return pa.table(
            {
                "indices": nest(nest(bags.indices, bags.indptr), bags.offsets),
                "values": nest(nest(bags.values, bags.indptr), bags.offsets),
                "targets": pa.FixedSizeListArray.from_arrays(
                    self.targets.ravel(), self.targets.shape[1]
                ),
            }
        )

    @classmethod
    def from_arrow(cls, table: pa.Table) -> "Block":
        """Read a block from a table, without copying its memory."""
        rows, offsets = unnest(table["indices"])
        indices, indptr = unnest(rows)
        values = contiguous(table["values"]).flatten().flatten()
        targets = contiguous(table["targets"])
        return cls(
            Bags(offsets, indptr, indices.to_numpy(), values.to_numpy()),
            targets.flatten().to_numpy().reshape(-1, targets.type.list_size),
        )
