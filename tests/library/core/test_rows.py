import numpy as np
import pytest

from wmil.core.ragged import offsets_of
from wmil.core.rows import max_rows, sum_rows


@pytest.mark.parametrize(("reduce", "ufunc"), [(sum_rows, np.add), (max_rows, np.maximum)])
def test_groups_of_rows_are_reduced_as_by_numpy(reduce, ufunc):
    offsets = offsets_of([1, 50_000, 2, 1])
    matrix = np.random.default_rng(0).normal(-5, 1, (offsets[-1], 6))[:, ::2]
    assert reduce(matrix, offsets) == pytest.approx(ufunc.reduceat(matrix, offsets[:-1]), rel=1e-6)
