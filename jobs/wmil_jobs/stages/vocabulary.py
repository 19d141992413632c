"""The stage `vocabulary`: the commonest words and word pairs of the training reviews."""

from functools import cached_property

from wmil_jobs.stages.base import Result
from wmil_jobs.stages.keys import digest
from wmil_jobs.stages.training import TrainingStage
from wmil_jobs.store.storage import Location


class VocabularyResult(Result):
    reviews: int  # the number that terms were counted in: all, or a sample of a large corpus
    terms: int


class CountTerms(TrainingStage[VocabularyResult]):
    """Finds the copies among the reviews, and keeps the terms that most of the others use."""

    name = "vocabulary"
    result_type = VocabularyResult

    @cached_property
    def key(self) -> str:
        counting = self.config.features.model_dump(include={"ngrams", "min_reviews", "max_terms"})
        return digest([batch.result.training_digest for batch in self.batches], counting)

    @property
    def terms_file(self) -> Location:
        return self.folder / "terms.arrow"
