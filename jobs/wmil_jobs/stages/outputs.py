"""Read the files that the training stages leave for later ones."""

from functools import lru_cache

import numpy as np

from wmil import model_folder
from wmil.core.arrays import unpack
from wmil.core.bags import Block
from wmil.interfaces import Featuriser
from wmil.models.rating import Rater
from wmil.settings import Aspect, ModelSpec
from wmil.text.vocabulary import Vocabulary
from wmil.training.validation import Errors
from wmil_jobs.stages.base import numbered_files
from wmil_jobs.stages.features import Featurise, Use
from wmil_jobs.stages.train import RatingError, Train
from wmil_jobs.stages.vocabulary import CountTerms
from wmil_jobs.store.arrow_files import TaskFile, read_table
from wmil_jobs.store.attempts import expect_rows
from wmil_jobs.store.storage import Location


def read_vocabulary(counted: CountTerms) -> Vocabulary:
    return Vocabulary(read_table(counted.terms_file))


@lru_cache(maxsize=1)  # Python workers are reused from task to task
def _read_featuriser(file: Location, spec_as_json: str) -> Featuriser:
    spec = ModelSpec.model_validate_json(spec_as_json)
    return spec.model.traits.load().load_featuriser(spec, unpack(file.read_bytes()))


def read_featuriser(file: Location, spec: ModelSpec) -> Featuriser:
    """Read `Featurise.featuriser_file`, on the driver or in a task."""
    return _read_featuriser(file, spec.model_dump_json())


def shard_files(features: Featurise, use: Use) -> list[list[TaskFile]]:
    """List the blocks of each shard that has any."""
    sizes, files = getattr(features.result, use), numbered_files(features.folder, use)
    blocks = {index: TaskFile(file, sizes[index]) for index, file in files.items()}
    expect_rows(f"{use} reviews", sum(block.rows for block in blocks.values()), sum(sizes))
    shards = np.split(np.arange(len(sizes)), features.result.shards)
    return list(filter(None, ([blocks[i] for i in shard if sizes[i]] for shard in shards)))


def read_block(file: TaskFile) -> Block:
    return Block.from_arrow(file.read())


def read_rater(training: Train, spec: ModelSpec) -> Rater:
    """Read the trained scorer, together with the featuriser that feeds it."""
    featuriser = read_featuriser(training.features.featuriser_file, spec)
    scorer = model_folder.read_scorer(
        spec, featuriser, lambda name: (training.folder / name).read_bytes()
    )
    return Rater.trained(spec, featuriser, scorer, has_tone=bool(training.answers_file))


def rmse_by_aspect(errors: Errors, aspects: dict[str, Aspect]) -> dict[str, RatingError]:
    """Convert the sums of squared errors to each aspect's own scale."""
    return {
        name: RatingError.of_squares(count, model, baseline, aspect.bounds[1] - aspect.bounds[0])
        for (name, aspect), count, model, baseline in zip(
            aspects.items(), errors.rated, errors.model, errors.baseline, strict=True
        )
        if count
    }
