"""64-bit hashes of text, and a compiled index over them.

Saved models and derived review ids hold these hashes, so the functions must never change.
"""

import numpy as np
import pyarrow as pa

from wmil.core.jit import compiled
from wmil.core.ragged import utf8_bytes
from wmil.core.simd import ROWS_AHEAD, prefetch

FNV_START = np.uint64(0xCBF29CE484222325)
FNV_PRIME = np.uint64(0x100000001B3)
_CACHED_ROWS = 30_000  # an index for so many hashes still fits a core's cache


@compiled(inline="always")
def scramble(value: np.uint64) -> np.uint64:
    """Mix a hash's bits as SplitMix64 does, since FNV leaves similar strings close together."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@compiled(inline="always")
def pair_hash(first: np.uint64, second: np.uint64) -> np.uint64:
    return scramble(first * FNV_PRIME + second)


@compiled
def _absorb(hashes: np.ndarray, data: np.ndarray, offsets: np.ndarray) -> None:
    for row in range(len(hashes)):
        value = FNV_START
        for byte in data[offsets[row] : offsets[row + 1]]:
            value = (value ^ np.uint64(byte)) * FNV_PRIME
        hashes[row] = pair_hash(hashes[row], value)


def hash_rows(*columns: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Return one hash for each row, made from the columns' values as text."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        _absorb(hashes, *utf8_bytes(column))
    return hashes


def empty_index(capacity: int) -> np.ndarray:
    """Make an open-addressing table of (hash, number + 1) rows that stays at most half full."""
    return np.zeros((1 << (2 * capacity).bit_length(), 2), np.uint64)


@compiled(inline="always")
def find_slot(index: np.ndarray, value: np.uint64) -> np.uint64:
    """Return the row of `index` that holds `value`, or the empty row where it belongs."""
    mask = np.uint64(len(index) - 1)
    slot = value & mask
    while index[slot, 1] != 0 and index[slot, 0] != value:
        slot = (slot + np.uint64(1)) & mask
    return slot


@compiled(inline="always")
def look_ahead(index: np.ndarray, hashes: np.ndarray, at: int) -> None:
    """Start loading the row that a later hash will need."""
    prefetch(index, hashes[min(at + ROWS_AHEAD, len(hashes) - 1)] & np.uint64(len(index) - 1))


@compiled
def _fill(index: np.ndarray, hashes: np.ndarray) -> None:
    for number in range(len(hashes)):
        slot = find_slot(index, hashes[number])
        index[slot, 0] = hashes[number]
        index[slot, 1] = number + 1


@compiled
def _look_up(index: np.ndarray, hashes: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    for at in range(len(hashes)):
        look_ahead(index, hashes, at)
        numbers[at] = np.int64(index[find_slot(index, hashes[at]), 1]) - 1
    return numbers


class HashIndex:
    """Finds the position of a hash in a fixed list."""

    def __init__(self, hashes: np.ndarray) -> None:
        # In an emptier table the first slot nearly always answers, which the processor can predict.
        self._index = empty_index(max(len(hashes), min(8 * len(hashes), _CACHED_ROWS)))
        _fill(self._index, np.array(hashes, np.uint64))

    def find(self, hashes: np.ndarray) -> np.ndarray:
        """Return each hash's position in the list, or -1 if it is not there."""
        return _look_up(self._index, hashes, np.empty(len(hashes), np.int32))
