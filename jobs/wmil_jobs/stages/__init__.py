"""The stages of a run: what each depends on, where its output goes, and what it reports.

A stage is a module here, a job of the same name in `wmil_jobs.spark`, and an entry in `STAGES`.
The plan, `jobs/run.py`, the runners and the progress display all work from these classes.
This package imports neither Spark nor numba, except in `outputs`, so an idle run stays quick.
"""

from wmil_jobs.stages.ask import Ask
from wmil_jobs.stages.base import Stage
from wmil_jobs.stages.census import SummariseTable
from wmil_jobs.stages.deliver import Deliver
from wmil_jobs.stages.features import Featurise
from wmil_jobs.stages.ingest import Ingest
from wmil_jobs.stages.score import Score
from wmil_jobs.stages.segment import Segment
from wmil_jobs.stages.teach import FeaturiseForTeacher, Teach, TrainTeacher
from wmil_jobs.stages.train import Train
from wmil_jobs.stages.training import Gather, TrainingStage
from wmil_jobs.stages.vocabulary import CountTerms

__all__ = [
    "STAGES",
    "CountTerms",
    "Featurise",
    "Ingest",
    "Score",
    "Segment",
    "Stage",
    "Train",
    "TrainingStage",
]

_IN_ORDER: tuple[type[Stage], ...] = (
    SummariseTable,
    Ingest,
    Gather,
    CountTerms,
    Featurise,
    Ask,
    Train,
    FeaturiseForTeacher,
    TrainTeacher,
    Teach,
    Segment,
    Score,
    Deliver,
)

STAGES = {stage.name: stage for stage in _IN_ORDER}
