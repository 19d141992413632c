"""The step `gather`: the reviews of several batches as one set, filed by key like a single batch.

A slice of the training reviews has rows in every batch. Without this step, each task of each
training job would open every day's file.
"""

from functools import cached_property

from wmil_jobs.stages.base import Result
from wmil_jobs.stages.keys import digest, pretrained_files, rating_scales
from wmil_jobs.stages.training import TrainingStage


class GatherResult(Result):
    parts: int  # the number of key ranges that the reviews are filed in
    reviews: int  # an edited review counts once


class Gather(TrainingStage[GatherResult]):
    """Keeps the latest version of each review. It is run by the first job that needs its output."""

    name = "gather"
    result_type = GatherResult

    @cached_property
    def key(self) -> str:
        contents = [batch.result.digest for batch in self.batches]
        vectors = self.config.features.vector_column, pretrained_files(self.config)
        return digest(contents, rating_scales(self.config), vectors)
