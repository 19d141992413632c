"""Send each row to the partition of one's choice.

`DataFrame.repartitionById` does this from Spark 4.1 on. Earlier versions only partition by a
column's hash, which would leave some partitions empty and give others several parts of the work.
So a row carries a route: a number whose hash leads to the wanted partition.
"""

from functools import lru_cache

import numpy as np
import pyarrow as pa

ROUTE = pa.field("route", pa.int32())
_SPARK_SEED = 42


def _spark_hash(numbers: np.ndarray) -> np.ndarray:
    """Compute Spark SQL's `hash` of 32-bit integers, which is MurmurHash3."""

    def rotated(values: np.ndarray, bits: int) -> np.ndarray:
        return (values << bits) | (values >> (32 - bits))

    block = rotated(numbers.astype(np.uint32) * 0xCC9E2D51, 15) * 0x1B873593
    state = (rotated(block ^ _SPARK_SEED, 13) * 5 + 0xE6546B64) ^ 4
    state = (state ^ (state >> 16)) * 0x85EBCA6B
    state = (state ^ (state >> 13)) * 0xC2B2AE35
    return (state ^ (state >> 16)).view(np.int32)


@lru_cache(maxsize=4)
def routes(partitions: int) -> np.ndarray:
    """Return for each partition a route that `repartition(partitions, "route")` sends there."""
    # Among so many tries, a given partition is missed with a probability of e^-40.
    tried = np.arange(40 * partitions)
    return np.unique(_spark_hash(tried) % partitions, return_index=True)[1].astype(np.int32)
