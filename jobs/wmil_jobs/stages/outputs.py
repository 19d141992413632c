"""Read the files that the training stages leave for later ones."""

from functools import lru_cache

import numpy as np

from wmil import model_folder
from wmil.core.arrays import unpack
from wmil.core.bags import Block
from wmil.core.interfaces import Featuriser
from wmil.models.rating import Rater
from wmil.settings import ModelSpec
from wmil.text.vocabulary import Vocabulary
from wmil_jobs.stages.features import Featurise, Use
from wmil_jobs.stages.train import Train
from wmil_jobs.stages.vocabulary import CountTerms
from wmil_jobs.warehouse import exchange
from wmil_jobs.warehouse.storage import Location


def read_vocabulary(counted: CountTerms) -> Vocabulary:
    return Vocabulary(exchange.read(counted.terms_file))


@lru_cache(maxsize=1)  # Python workers are reused from task to task
def _read_featuriser(file: Location, spec_as_json: str) -> Featuriser:
    spec = ModelSpec.model_validate_json(spec_as_json)
    return spec.model.traits.load().load_featuriser(spec, unpack(file.read_bytes()))


def read_featuriser(file: Location, spec: ModelSpec) -> Featuriser:
    """Read `Featurise.featuriser_file`, on the driver or in a task."""
    return _read_featuriser(file, spec.model_dump_json())


def block_file(folder: Location, use: Use, index: int) -> Location:
    return folder / f"{use}/{index:06d}.arrow"


def shard_files(features: Featurise, use: Use) -> list[list[Location]]:
    """List the blocks of each shard that has any."""
    sizes = features.result.block_sizes(use)
    shards = np.split(np.arange(len(sizes)), features.result.shards)
    files = ([block_file(features.folder, use, i) for i in shard if sizes[i]] for shard in shards)
    return list(filter(None, files))


def read_block(file: Location) -> Block:
    return Block.from_arrow(exchange.read(file))


def read_rater(training: Train, spec: ModelSpec) -> Rater:
    """Read the trained scorer, together with the featuriser that feeds it."""
    scorer = model_folder.read_scorer(spec, lambda name: (training.folder / name).read_bytes())
    return Rater(spec, read_featuriser(training.features.featuriser_file, spec), scorer)
