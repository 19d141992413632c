"""Reduce groups of a matrix's rows, in single precision. No group may be empty.

Group i has the rows `offsets[i]:offsets[i + 1]`. NumPy's `reduceat` is several times slower on
matrices as narrow as those here, which have a column per aspect.
"""

import numpy as np

from wmil.core.jit import compiled


@compiled
def _reduce(matrix: np.ndarray, offsets: np.ndarray, is_maximum: bool, reduced: np.ndarray) -> None:
    for group in range(len(reduced)):
        for column in range(matrix.shape[1]):
            value = np.float64(matrix[offsets[group], column])
            for row in range(offsets[group] + 1, offsets[group + 1]):
                cell = matrix[row, column]
                value = max(value, cell) if is_maximum else value + cell
            reduced[group, column] = value


def _reduced(matrix: np.ndarray, offsets: np.ndarray, is_maximum: bool) -> np.ndarray:
    reduced = np.empty((len(offsets) - 1, matrix.shape[1]), np.float32)
    # One type of array for each, so that the loop is compiled once.
    given = np.require(matrix, np.float32, ["C", "W"]), np.require(offsets, np.int64, ["C", "W"])
    _reduce(*given, is_maximum, reduced)
    return reduced


def sum_rows(matrix: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return _reduced(matrix, offsets, is_maximum=False)


def max_rows(matrix: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return _reduced(matrix, offsets, is_maximum=True)


def repeat_rows(per_group: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Give each row of a group the group's own row."""
    return per_group.repeat(offsets[1:] - offsets[:-1], axis=0)
