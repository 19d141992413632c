"""The stage `train`: the scorer, which rates sentences."""

from functools import cached_property
from typing import Self

from wmil_jobs.stages.ask import Ask
from wmil_jobs.stages.base import Result, Stage
from wmil_jobs.stages.features import Featurise
from wmil_jobs.stages.keys import digest, hashed_settings, size_and_age
from wmil_jobs.stages.training import TrainingStage
from wmil_jobs.store.storage import Location


class RatingError(Result):
    """Root-mean-square errors in the user's scale: the model's, and that of the training mean."""

    reviews: int
    rmse: float
    baseline_rmse: float

    @classmethod
    def of_squares(cls, count: float, model: float, baseline: float, scale: float = 1) -> Self:
        """Compute the errors from sums of squares, which were measured in units of `scale`."""
        return cls(
            reviews=int(count),
            rmse=scale * (model / count) ** 0.5,
            baseline_rmse=scale * (baseline / count) ** 0.5,
        )


class TrainResult(Result):
    """How the ratings were learned. Where there are none, see `UNTRAINED`."""

    training_reviews: int
    validation_reviews: int
    validation_share: float
    features: int
    partitions: int
    learning_rate: float
    best_round: int
    mse: float  # of the best round, on a scale from 0 to 1
    curve: list[float]  # each round's root-mean-square error, averaged over the aspects
    errors: dict[str, RatingError]  # of the best round, by aspect


UNTRAINED = TrainResult(
    training_reviews=0,
    validation_reviews=0,
    validation_share=0,
    features=0,
    partitions=0,
    learning_rate=0,
    best_round=0,
    mse=0,
    curve=[],
    errors={},
)


class Train(TrainingStage[TrainResult]):
    """Trains the scorer round by round. A stopped run resumes after its last whole round."""

    name = "train"
    result_type = TrainResult
    can_resume = True

    @cached_property
    def features(self) -> Featurise:
        return self.earlier(Featurise)

    @cached_property
    def asking(self) -> Ask | None:
        is_asked = self.config.model.traits.is_fine_tuned and self.config.labeller
        return self.earlier(Ask) if is_asked else None

    @property
    def answers_file(self) -> Location | None:
        return self.asking.answers_file if self.asking and self.asking.result.passages else None

    @property
    def uses(self) -> tuple[Stage, ...]:
        return self.features, self.features.vocabulary, *filter(None, [self.asking])

    @cached_property
    def key(self) -> str:
        model, file = self.config.model, self.config.model.embeddings_file
        embeddings = file and size_and_age(Location(file), "model.embeddings")
        own = hashed_settings(
            model, without={"encoder", "teacher", "labeller", "labelled_passages"}
        )
        answers = [self.asking.key] if self.asking else []
        return digest(self.features.key, own, embeddings, self.config.train, *answers)
