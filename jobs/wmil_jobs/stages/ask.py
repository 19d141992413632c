"""The stage `ask`: a language model's answers on a sample of passages."""

from functools import cached_property

from wmil_jobs.stages.base import Result, Stage
from wmil_jobs.stages.keys import digest, model_files, rating_scales
from wmil_jobs.stages.training import TrainingStage
from wmil_jobs.stages.vocabulary import CountTerms
from wmil_jobs.store.storage import Location


class AskResult(Result):
    passages: int  # 0 if the default labeller does not suit the language after all


class Ask(TrainingStage[AskResult]):
    """Asks the labeller whether passages praise or complain. A stopped run resumes."""

    name = "ask"
    result_type = AskResult
    can_resume = True

    @property
    def uses(self) -> tuple[Stage, ...]:
        return (self.earlier(CountTerms),)

    @cached_property
    def key(self) -> str:
        config, labeller = self.config, self.config.labeller
        sample = config.model.labelled_passages, config.train.seed, config.train.validation_share
        reviews = self.earlier(CountTerms).key, rating_scales(config)
        return digest(reviews, sample, labeller, model_files(labeller))

    @property
    def answers_file(self) -> Location:
        return self.folder / "answers.arrow"
