"""The model that the settings describe, for commands that study it without promoting it."""

from dataclasses import dataclass
from functools import cached_property

from wmil.model import Model
from wmil.segment.learning import CRF_SENTENCES, crf_examples
from wmil.segment.segmenters import CrfSegmenter
from wmil.segment.selection import LabelTrial
from wmil.text.bags import TextBags
from wmil_jobs.observe import Goal
from wmil_jobs.registry.stored_model import load_model
from wmil_jobs.sources.labels import read_labels
from wmil_jobs.stages import Segment
from wmil_jobs.stages.training_set import TrainingSet
from wmil_pipeline.runners.invocation import Run
from wmil_pipeline.tasks import latest_training


@dataclass(frozen=True)
class Trained:
    """A finished training: its model, and the reviews that it learned from."""

    stage: Segment

    @classmethod
    def build(cls, run: Run) -> "Trained":
        """Run whatever stages the model of the run's settings still needs."""
        run.reach(Goal(run.config, stage=(stage := latest_training(run.config))))
        return cls(stage)

    @cached_property
    def model(self) -> Model:
        return load_model(self.stage.folder)

    @cached_property
    def corpus(self) -> TrainingSet:
        return TrainingSet.of(self.stage)

    def label_trial(self) -> LabelTrial | None:
        """Prepare to cross-validate the segmenter on the sentence labels, if there are any."""
        files, method = self.stage.label_files, self.stage.config.segment.method
        rater, segmenter = self.model.rater, self.model.segmenter
        labelled = read_labels(files, self.model.aspects)
        if not labelled or method == "saliency" or not isinstance(segmenter, CrfSegmenter):
            return None
        sample = TextBags.from_reviews(self.corpus.sample(CRF_SENTENCES // 5))
        return LabelTrial(
            segmenter.observer,
            method,
            rater.rate(crf_examples(sample)),
            rater.rate(labelled.text),
            labelled.allowed,
        )
