"""Bags to blocks of features and targets: one for training and one for validation per slice."""

from typing import Any

import numpy as np
from pyspark.sql import SparkSession

from wmil.core.arrays import pack
from wmil.core.bags import Block, TextBags, is_rated
from wmil.errors import DataError
from wmil_jobs.progress import Progress
from wmil_jobs.sources.pretrained import fetch_embedder
from wmil_jobs.spark.runtime.tasks import run_tasks
from wmil_jobs.stages.features import FeaturesResult, Featurise, Use
from wmil_jobs.stages.outputs import block_file, read_featuriser, read_vocabulary
from wmil_jobs.warehouse import exchange
from wmil_jobs.warehouse.bags import KeyRange
from wmil_jobs.warehouse.training_set import MODEL_INPUT, TrainingSet, is_held_out, targets_of


def run(spark: SparkSession, stage: Featurise, progress: Progress) -> FeaturesResult:
    corpus, spec, folder = TrainingSet.of(stage), stage.config.spec, stage.folder
    counted = stage.vocabulary
    vocabulary = read_vocabulary(counted)
    featuriser = spec.model.traits.load().new_featuriser(
        spec,
        vocabulary,
        counted.result.reviews,
        fetch_embedder(spec.features, vocabulary),
        lambda: TextBags.from_reviews(corpus.sample(1000)),
    )
    featuriser_file = stage.featuriser_file
    featuriser_file.write_bytes(pack(featuriser.to_arrays()))
    shards = spec.train.partitions_for(corpus.rated_reviews)
    share = spec.train.validation_share_for(corpus.rated_reviews)
    slices = corpus.slices(shards)

    def featurise(index: int) -> dict[str, Any]:
        reviews = corpus.read(KeyRange(index, slices), MODEL_INPUT)
        result: dict[str, Any] = {"training": 0, "validation": 0}
        if not reviews:
            return result
        targets = targets_of(reviews, spec.aspects)
        held_out = is_held_out(reviews["key"].to_numpy(), share)
        uses: dict[Use, np.ndarray] = {"validation": held_out, "training": ~held_out}
        for use, is_for_use in uses.items():
            chosen = is_rated(targets) & is_for_use
            if chosen.any():
                bags = read_featuriser(featuriser_file, spec).transform(
                    TextBags.from_reviews(reviews.filter(chosen))
                )
                exchange.write(
                    block_file(folder, use, index), [Block(bags, targets[chosen]).to_arrow()]
                )
                result[use] = len(bags)
        trained = targets[~held_out].astype(np.float64)
        moments = [
            (~np.isnan(trained)).sum(axis=0),
            np.nansum(trained, 0),
            np.nansum(trained**2, 0),
        ]
        return result | {"moments": np.array(moments).tolist()}

    progress.step(f"{featuriser.width:,} features")
    results = run_tasks(spark, slices, featurise)
    count, total, squares = np.sum([r["moments"] for r in results if "moments" in r], axis=0)
    sizes = {use: [result[use] for result in results] for use in ("training", "validation")}
    if not (count.all() and any(sizes["validation"])):
        raise DataError(
            "Too few rated reviews to have some for both training and validation. Add reviews, "
            "or change `train.validation_share`."
        )
    means = total / count
    return FeaturesResult(
        width=featuriser.width,
        shards=shards,
        validation_share=share,
        means=means.tolist(),
        variance=float(np.mean(squares / count - means**2)),
        training=sizes["training"],
        validation=sizes["validation"],
    )
