"""The stages of a run: what each depends on, where its output goes, and what it reports.

A stage is a class here and a job of the same name in `wmil_jobs.spark`. `STAGES` has them by name.
The plan, `jobs/run.py`, the runners and the progress display all work from these classes.
This package imports neither Spark nor numba, except in `outputs`, so an idle run stays quick.
"""

from wmil_jobs.stages.base import STAGES, Stage
from wmil_jobs.stages.census import SummariseTable
from wmil_jobs.stages.deliver import Deliver
from wmil_jobs.stages.features import Featurise
from wmil_jobs.stages.ingest import Ingest
from wmil_jobs.stages.score import Score
from wmil_jobs.stages.segment import Segment
from wmil_jobs.stages.train import Train
from wmil_jobs.stages.training import TrainingStage
from wmil_jobs.stages.vocabulary import CountTerms

__all__ = [
    "STAGES",
    "CountTerms",
    "Deliver",
    "Featurise",
    "Ingest",
    "Score",
    "Segment",
    "Stage",
    "SummariseTable",
    "Train",
    "TrainingStage",
]
