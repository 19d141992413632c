"""Ragged arrays: group i of a flat array is `flat[offsets[i]:offsets[i + 1]]`."""

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike


def offsets_of(sizes: ArrayLike) -> np.ndarray:
    offsets = np.zeros(np.size(sizes) + 1, np.int64)
    np.add.accumulate(sizes, out=offsets[1:], dtype=np.int64)
    return offsets


def owners(offsets: np.ndarray) -> np.ndarray:
    """Return the number of the group that each element is in."""
    return np.arange(len(offsets) - 1).repeat(offsets[1:] - offsets[:-1])


def positions(offsets: np.ndarray) -> np.ndarray:
    """Return each element's position in its group."""
    return np.arange(offsets[-1]) - offsets[:-1].repeat(offsets[1:] - offsets[:-1])


def members(offsets: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the elements of the chosen groups, and the offsets of that selection."""
    sizes = offsets[groups + 1] - offsets[groups]
    chosen = offsets_of(sizes)
    return np.repeat(offsets[groups], sizes) + positions(chosen), chosen


def group_sums(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Sum each group along the first axis, in double precision. An empty group gives 0."""
    sums = np.zeros((len(offsets) - 1, *values.shape[1:]))
    filled = np.diff(offsets) > 0
    sums[filled] = np.add.reduceat(values, offsets[:-1][filled], axis=0, dtype=np.float64)
    return sums


def contiguous(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(column, pa.ChunkedArray):
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column


def unnest(lists: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """Return the flat values and the offsets of an Arrow list column. A null list is empty."""
    lists = contiguous(lists)
    sizes = lists.value_lengths()
    sizes = sizes.fill_null(0) if sizes.null_count else sizes
    return lists.flatten(), offsets_of(sizes.to_numpy())


def nest(values: pa.Array | np.ndarray, offsets: np.ndarray) -> pa.ListArray:
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), values)


def as_lists(matrix: np.ndarray) -> pa.ListArray:
    """Make an Arrow list of each row of a matrix."""
    return nest(matrix.ravel(), np.arange(len(matrix) + 1) * matrix.shape[1])


def as_matrix(lists: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Undo `as_lists`."""
    return unnest(lists)[0].to_numpy().reshape(len(lists), -1)


def utf8_bytes(strings: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """Return a string column's bytes, and each string's offsets into them. A null is empty."""
    strings = contiguous(strings).cast(pa.large_string())
    if strings.null_count:
        strings = strings.fill_null("")
    _, offsets, data = strings.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(strings) + 1, strings.offset * 8)
    data = np.frombuffer(data or b"", np.uint8)
    # One array type, so that compiled functions need one signature.
    data.flags.writeable = bounds.flags.writeable = False
    return data, bounds


def substrings(data: np.ndarray, edges: np.ndarray) -> pa.Array:
    """Cut out the strings between the ascending byte positions start, end, start, end, ..."""
    buffers = [None, pa.py_buffer(np.append(0, edges)), pa.py_buffer(data)]
    gaps_and_strings = pa.Array.from_buffers(pa.large_string(), len(edges), buffers)
    return gaps_and_strings[1::2].cast(pa.string())
