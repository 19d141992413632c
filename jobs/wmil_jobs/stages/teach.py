"""The stages that `model.teacher` adds: a transformer is trained, and then teaches a student."""

from dataclasses import dataclass
from functools import cached_property

from wmil_jobs.stages.base import Result, Stage
from wmil_jobs.stages.features import Featurise
from wmil_jobs.stages.keys import digest
from wmil_jobs.stages.train import RatingError, Train
from wmil_jobs.stages.training import TrainingStage
from wmil_jobs.store.storage import Location


@dataclass(frozen=True)
class FeaturiseForTeacher(Featurise):
    """The stage `features`, under the teacher's settings."""

    name = "teacher-features"
    same_job_as = Featurise.name

    def __post_init__(self) -> None:
        object.__setattr__(self, "config", self.config.for_teacher())


@dataclass(frozen=True)
class TrainTeacher(Train):
    """The stage `train`, under the teacher's settings."""

    name = "teacher"
    same_job_as = Train.name

    def __post_init__(self) -> None:
        object.__setattr__(self, "config", self.config.for_teacher())

    @cached_property
    def features(self) -> Featurise:
        return self.earlier(FeaturiseForTeacher)


class TeachResult(Result):
    passages: int  # that the teacher has read for the student
    errors: dict[str, RatingError]  # of the student and the linear model together, by aspect


class Teach(TrainingStage[TeachResult]):
    """Has the teacher read a sample, and trains the student on that. A stopped run resumes."""

    name = "teach"
    result_type = TeachResult
    can_resume = True

    @cached_property
    def teacher(self) -> TrainTeacher:
        return self.earlier(TrainTeacher)

    @cached_property
    def training(self) -> Train:
        return self.earlier(Train)

    @property
    def uses(self) -> tuple[Stage, ...]:
        linear = self.training.features
        return self.training, linear, linear.vocabulary, self.teacher, self.teacher.features

    @cached_property
    def key(self) -> str:
        return digest(self.training.key, self.teacher.key)

    @property
    def student_file(self) -> Location:
        return self.folder / "student.npz"
