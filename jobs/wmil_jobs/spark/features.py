"""Turn each slice of bags into two blocks of features and targets: training and validation."""

from dataclasses import dataclass

import numpy as np
from pyspark.sql import SparkSession

from wmil.core.arrays import pack
from wmil.core.bags import Block
from wmil.errors import DataError
from wmil.settings import ModelSpec, rated, which_are_labels
from wmil.text.bags import TextBags
from wmil.training.sampling import KeyedSample
from wmil_jobs.progress import Progress
from wmil_jobs.sources.pretrained import fetch_for_featuriser
from wmil_jobs.spark.runtime.tasks import run_tasks
from wmil_jobs.stages.base import Output
from wmil_jobs.stages.features import FeaturesResult, Featurise, Use
from wmil_jobs.stages.outputs import read_featuriser, read_vocabulary
from wmil_jobs.stages.training_set import MODEL_INPUT, TrainingSet, targets_of, without_copies
from wmil_jobs.store.arrow_files import TaskFile
from wmil_jobs.store.bags import KeyRange

SLOW_VALIDATION_REVIEWS = 500


@dataclass(frozen=True)
class _Slice:
    """What the task for one slice reports."""

    rows_read: int
    blocks: dict[Use, TaskFile]
    moments: np.ndarray  # per rated aspect, the training targets' count, sum and sum of squares

    def size(self, use: Use) -> int:
        return self.blocks[use].rows if use in self.blocks else 0


def _moments(targets: np.ndarray) -> np.ndarray:
    values = targets.astype(np.float64)
    return np.array([np.sum(~np.isnan(values), 0), np.nansum(values, 0), np.nansum(values**2, 0)])


def _samples(corpus: TrainingSet, spec: ModelSpec, share: float) -> dict[Use, KeyedSample]:
    """Choose which of the reviews to use: all, unless the model is slow to train and to measure."""
    is_label = which_are_labels(spec.aspects)
    if not spec.model.traits.is_fine_tuned:
        return dict.fromkeys(("training", "validation"), KeyedSample.uniform(1, is_label))
    measured = KeyedSample.uniform(
        SLOW_VALIDATION_REVIEWS / (share * corpus.rated_reviews), is_label
    )
    return {"training": corpus.balanced_sample(), "validation": measured}


def run(spark: SparkSession, stage: Featurise, progress: Progress) -> Output[FeaturesResult]:
    corpus, spec, folder = TrainingSet.of(stage), stage.config.spec, stage.folder
    counted = stage.vocabulary
    vocabulary = read_vocabulary(counted)
    featuriser = spec.model.traits.load().new_featuriser(
        spec,
        vocabulary,
        counted.result.reviews,
        fetch_for_featuriser(spec, vocabulary),
        lambda: TextBags.from_reviews(corpus.sample(1000)),
    )
    featuriser_file = stage.featuriser_file
    featuriser_file.write_bytes(pack(featuriser.to_arrays()))
    shards = spec.train.partitions_for(corpus.rated_reviews)
    share = spec.train.validation_share_for(corpus.rated_reviews)
    slices, samples = corpus.slices(shards), _samples(corpus, spec, share)

    def featurise(index: int) -> _Slice:
        if not (read := corpus.read(KeyRange(index, slices), MODEL_INPUT)):
            return _Slice(0, {}, np.zeros((3, len(rated(spec.aspects)))))
        reviews = without_copies(read)
        targets, blocks = targets_of(reviews, spec.aspects), {}
        uses: dict[Use, np.ndarray] = {
            "validation": corpus.is_validated_on(reviews, share, samples["validation"]),
            "training": corpus.is_trained_on(reviews, share, samples["training"]),
        }
        for use, chosen in uses.items():
            if chosen.any():
                text = TextBags.from_reviews(reviews.filter(chosen))
                bags = read_featuriser(featuriser_file, spec).transform(text)
                table = Block(bags, targets[chosen]).to_arrow()
                blocks[use] = TaskFile.write(folder / f"{use}/{index:06d}.arrow", table)
        return _Slice(len(read), blocks, _moments(targets[corpus.is_trained_on(reviews, share)]))

    progress.step(f"{featuriser.width:,} features")
    done = run_tasks(spark, slices, featurise)
    corpus.expect_all_read(part.rows_read for part in done)
    count, total, squares = np.sum([part.moments for part in done], axis=0)
    if not (count.all() and any(part.size("validation") for part in done)):
        raise DataError(
            "Too few rated reviews to have some for both training and validation. Add reviews, "
            "or change `train.validation_share`."
        )
    means = total / count
    result = FeaturesResult(
        width=featuriser.width,
        shards=shards,
        validation_share=share,
        means=means.tolist(),
        variance=float(np.mean(squares / count - means**2)),
        training=[part.size("training") for part in done],
        validation=[part.size("validation") for part in done],
    )
    return Output(result, [block.file for part in done for block in part.blocks.values()])
