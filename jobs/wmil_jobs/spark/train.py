"""Parameter-averaged training: each round, every shard runs SGD from the same state.

A round's merged state is its checkpoint, and `history.json` commits it. A run that was stopped
resumes there and ends with the same model.
"""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import SparkSession

from wmil.core.interfaces import Corpus, State, Trainer
from wmil.features.word_vectors import WordVectors
from wmil.model_folder import scorer_files
from wmil.settings import Aspect, rated, which_are_labels
from wmil.training.averaging import train_shard
from wmil.training.calibration import calibrate
from wmil.training.rounds import run_rounds
from wmil.training.validation import Errors, History, measure
from wmil_jobs.progress import Progress
from wmil_jobs.sources.pretrained import fetch_embeddings
from wmil_jobs.spark.runtime.merging import StateFolder
from wmil_jobs.spark.runtime.tasks import run_tasks
from wmil_jobs.stages import Featurise, Train
from wmil_jobs.stages.outputs import read_block, read_featuriser, read_vocabulary, shard_files
from wmil_jobs.stages.train import RatingError, TrainResult
from wmil_jobs.warehouse.layout import read_manifest
from wmil_jobs.warehouse.storage import Location


def trainer_for(features: Featurise, embeddings: WordVectors | None = None) -> Trainer:
    made, spec = features.result, features.config.spec
    is_label = which_are_labels(spec.aspects)
    shards = len(shard_files(features, "training"))
    corpus = Corpus(sum(made.training), shards, tuple(made.means), is_label)
    return spec.model.traits.load().new_trainer(
        spec, read_featuriser(features.featuriser_file, spec), corpus, embeddings
    )


@dataclass(frozen=True)
class Rounds:
    """What the executors do in a round."""

    trainer: Trainer
    seed: int
    scratch: Location
    training: list[list[Location]]
    validation: list[list[Location]]

    def checkpoint(self, number: int) -> StateFolder:
        return StateFolder(self.scratch / f"round-{number}", len(self.training))

    def state_after(self, number: int) -> State:
        return self.checkpoint(number).read()

    def train(self, number: int, shard: int) -> None:
        blocks = [partial(read_block, file) for file in self.training[shard]]
        state = self.state_after(number - 1)
        result = train_shard(self.trainer, state, blocks, self.seed, number, shard)
        self.checkpoint(number).submit(shard, result)

    def merge(self, number: int, block: int, results: Iterable[State]) -> State:
        return self.trainer.merge(self.checkpoint(number - 1).read_block(block), results)

    def validate(self, number: int, shard: int) -> dict[str, Any]:
        scorer = self.trainer.scorer(self.state_after(number))
        return asdict(Errors.total(measure(scorer, read_block(f)) for f in self.validation[shard]))


def _first_state(features: Featurise, shards: list[list[Location]]) -> State:
    vocabulary = read_vocabulary(features.vocabulary)
    trainer = trainer_for(features, fetch_embeddings(features.config.model, vocabulary))
    return trainer.start(map(read_block, chain.from_iterable(shards)))


def _resume(rounds: Rounds, history: History) -> History:
    saved = read_manifest(rounds.scratch / "history.json")
    if not saved:
        return history
    resumed = History(history.settings, [Errors(**errors) for errors in saved["rounds"]])
    try:
        for number in {len(resumed.rounds), resumed.best_round}:
            rounds.state_after(number)
    except (OSError, pa.ArrowInvalid):  # a damaged checkpoint
        return history
    return resumed


def rmse_by_aspect(errors: Errors, aspects: dict[str, Aspect]) -> dict[str, RatingError]:
    """Convert the sums of squared errors to each aspect's own scale."""
    return {
        name: RatingError.of_squares(count, model, baseline, aspect.bounds[1] - aspect.bounds[0])
        for (name, aspect), count, model, baseline in zip(
            aspects.items(), errors.rated, errors.model, errors.baseline, strict=True
        )
        if count
    }


def mean_rmse(errors: Errors, aspects: dict[str, Aspect]) -> float:
    return float(np.mean([aspect.rmse for aspect in rmse_by_aspect(errors, aspects).values()]))


@dataclass(frozen=True)
class _SparkShards:
    """What the driver does in a round."""

    spark: SparkSession
    rounds: Rounds
    aspects: dict[str, Aspect]
    progress: Progress

    def train_round(self, number: int) -> None:
        self.progress.step(f"round {number}")
        run_tasks(self.spark, len(self.rounds.training), partial(self.rounds.train, number))
        self.rounds.checkpoint(number).merge(self.spark, partial(self.rounds.merge, number))

    def validate(self, number: int) -> Errors:
        shards = len(self.rounds.validation)
        parts = run_tasks(self.spark, shards, partial(self.rounds.validate, number))
        return Errors.total(Errors(**part) for part in parts)

    def checkpoint(self, history: History) -> None:
        number, saved = len(history.rounds), {"rounds": list(map(asdict, history.rounds))}
        (self.rounds.scratch / "history.json").write_json(saved)
        for earlier in set(range(number)) - {history.best_round}:
            self.rounds.checkpoint(earlier).folder.delete()
        error = mean_rmse(history.rounds[-1], self.aspects)
        self.progress.say(f"round {number:>2}: validation error {error:.4f}")


def run(spark: SparkSession, stage: Train, progress: Progress) -> TrainResult:
    features, settings, aspects = stage.features, stage.config.train, rated(stage.config.aspects)
    shards = shard_files(features, "training"), shard_files(features, "validation")
    rounds = Rounds(trainer_for(features), settings.seed, stage.scratch, *shards)
    history = _resume(rounds, History(settings, []))
    if history.rounds:
        progress.say(f"resuming after round {len(history.rounds)}")
    else:
        progress.step("preparing the first round")
        rounds.checkpoint(0).write(_first_state(features, rounds.training))
    run_rounds(_SparkShards(spark, rounds, aspects, progress), history, features.result.variance)

    scorer = rounds.trainer.scorer(rounds.state_after(history.best_round))
    held_out = map(read_block, chain.from_iterable(rounds.validation))
    scorer = calibrate(scorer, held_out, which_are_labels(aspects))
    for name, data in scorer_files(stage.config.spec, scorer).items():
        (stage.folder / name).write_bytes(data)
    best = history.rounds[history.best_round - 1]
    return TrainResult(
        training_reviews=sum(features.result.training),
        validation_reviews=sum(features.result.validation),
        validation_share=features.result.validation_share,
        features=features.result.width,
        partitions=features.result.shards,
        learning_rate=rounds.trainer.learning_rate,
        best_round=history.best_round,
        mse=best.mse,
        curve=[mean_rmse(errors, aspects) for errors in history.rounds],
        errors=rmse_by_aspect(best, aspects),
    )
