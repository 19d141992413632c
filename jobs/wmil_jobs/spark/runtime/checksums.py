"""Compute the checksums of a stage's files: on the executors, unless they are few."""

from functools import partial

from pyspark.sql import SparkSession

from wmil_jobs.spark.runtime.tasks import map_in_groups
from wmil_jobs.store.integrity import checksum
from wmil_jobs.store.storage import Location, in_parallel

TASK_BYTES = 500_000_000  # the driver reads less than this sooner than it starts a job


def checksums(spark: SparkSession, sizes: dict[Location, int]) -> list[int]:
    if sum(sizes.values()) < TASK_BYTES:
        return in_parallel(checksum, sizes)
    work = [partial(checksum, file) for file in sizes]
    return map_in_groups(spark, work, list(sizes.values()), TASK_BYTES)
