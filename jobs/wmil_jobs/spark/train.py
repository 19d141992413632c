"""Train by parameter averaging: in each round, every shard runs SGD from the same state.

After each round, `checkpoint.json` names the files of its merged state. A run that was stopped
resumes there and ends with the same model.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
from pydantic import BaseModel
from pyspark.sql import SparkSession

from wmil.core.interfaces import Corpus, State, Trainer
from wmil.errors import FormatError
from wmil.features.word_vectors import WordVectors
from wmil.model_folder import scorer_files
from wmil.settings import Aspect, rated, which_are_labels
from wmil.training.averaging import train_shard
from wmil.training.calibration import calibrate
from wmil.training.rounds import run_rounds
from wmil.training.validation import Errors, History, measure
from wmil_jobs.progress import Progress
from wmil_jobs.sources.pretrained import fetch_embeddings
from wmil_jobs.spark.runtime.merging import StateFolder, StoredState
from wmil_jobs.spark.runtime.tasks import run_tasks
from wmil_jobs.stages import Featurise, Train
from wmil_jobs.stages.base import Output
from wmil_jobs.stages.outputs import read_block, read_featuriser, read_vocabulary, shard_files
from wmil_jobs.stages.train import RatingError, TrainResult
from wmil_jobs.warehouse.attempts import discard
from wmil_jobs.warehouse.exchange import Sent
from wmil_jobs.warehouse.storage import Location

_CHECKPOINT = "checkpoint.json"


def trainer_for(features: Featurise, embeddings: WordVectors | None = None) -> Trainer:
    """Make the trainer of the configured kind of model, for these features."""
    summary, spec = features.result, features.config.spec
    is_label = which_are_labels(spec.aspects)
    shards = len(shard_files(features, "training"))
    corpus = Corpus(sum(summary.training), shards, tuple(summary.means), is_label)
    return spec.model.traits.load().new_trainer(
        spec, read_featuriser(features.featuriser_file, spec), corpus, embeddings
    )


@dataclass(frozen=True)
class ShardTasks:
    """What the executors do in a round."""

    trainer: Trainer
    seed: int
    scratch: Location
    training: list[list[Sent]]  # the blocks of each shard
    validation: list[list[Sent]]

    def folder(self, number: int) -> StateFolder:
        return StateFolder(self.scratch / f"round-{number}", len(self.training))

    def train(self, number: int, start: StoredState, shard: int) -> Sent:
        blocks = [partial(read_block, file) for file in self.training[shard]]
        result = train_shard(self.trainer, start.read(), blocks, self.seed, number, shard)
        return self.folder(number).submit(shard, result)

    def merge(self, start: StoredState, block: int, results: Iterable[State]) -> State:
        return self.trainer.merge(start.read_block(block), results)

    def validate(self, state: StoredState, shard: int) -> Errors:
        scorer = self.trainer.scorer(state.read())
        return Errors.total(measure(scorer, read_block(file)) for file in self.validation[shard])


class _Checkpoint(BaseModel):
    """The errors of the finished rounds, and the states of the last and the best of them."""

    rounds: list[Errors]
    states: dict[int, StoredState]  # by round

    @classmethod
    def read(cls, file: Location) -> "_Checkpoint":
        """Read the checkpoint, or return an empty one if it or any of its files is damaged."""
        try:
            saved = cls.model_validate(file.read_json())
            for state in saved.states.values():
                state.read()
        except (OSError, ValueError, FormatError):
            return cls(rounds=[], states={})
        return saved


def _first_state(features: Featurise, shards: list[list[Sent]]) -> State:
    vocabulary = read_vocabulary(features.vocabulary)
    trainer = trainer_for(features, fetch_embeddings(features.config.model, vocabulary))
    return trainer.start(map(read_block, chain.from_iterable(shards)))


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
    tasks: ShardTasks
    states: dict[int, StoredState]  # by round
    aspects: dict[str, Aspect]
    progress: Progress

    def train_round(self, number: int) -> None:
        self.progress.step(f"round {number}")
        tasks, start = self.tasks, self.states[number - 1]
        results = run_tasks(self.spark, len(tasks.training), partial(tasks.train, number, start))
        average = partial(tasks.merge, start)
        self.states[number] = tasks.folder(number).merge(self.spark, results, average)

    def validate(self, number: int) -> Errors:
        task = partial(self.tasks.validate, self.states[number])
        return Errors.total(run_tasks(self.spark, len(self.tasks.validation), task))

    def checkpoint(self, history: History) -> None:
        number = len(history.rounds)
        superseded = set(self.states) - {number, history.best_round}
        for earlier in superseded:
            del self.states[earlier]
        saved = _Checkpoint(rounds=history.rounds, states=self.states)
        (self.tasks.scratch / _CHECKPOINT).write_json(saved.model_dump())
        for earlier in superseded:
            discard(self.tasks.folder(earlier).folder)
        error = mean_rmse(history.rounds[-1], self.aspects)
        self.progress.say(f"round {number:>2}: validation error {error:.4f}")


def run(spark: SparkSession, stage: Train, progress: Progress) -> Output[TrainResult]:
    features, settings, aspects = stage.features, stage.config.train, rated(stage.config.aspects)
    shards = shard_files(features, "training"), shard_files(features, "validation")
    tasks = ShardTasks(trainer_for(features), settings.seed, stage.scratch, *shards)
    saved = _Checkpoint.read(stage.scratch / _CHECKPOINT)
    history, states = History(settings, saved.rounds), saved.states
    if history.rounds:
        progress.say(f"resuming after round {len(history.rounds)}")
    else:
        progress.step("preparing the first round")
        states[0] = tasks.folder(0).store(_first_state(features, tasks.training))
    on_spark = _SparkShards(spark, tasks, states, aspects, progress)
    run_rounds(on_spark, history, features.result.variance)

    scorer = tasks.trainer.scorer(states[history.best_round].read())
    held_out = map(read_block, chain.from_iterable(tasks.validation))
    scorer = calibrate(scorer, held_out, which_are_labels(aspects))
    for name, data in scorer_files(stage.config.spec, scorer).items():
        (stage.folder / name).write_bytes(data)
    best = history.rounds[history.best_round - 1]
    result = TrainResult(
        training_reviews=sum(features.result.training),
        validation_reviews=sum(features.result.validation),
        validation_share=features.result.validation_share,
        features=features.result.width,
        partitions=features.result.shards,
        learning_rate=tasks.trainer.learning_rate,
        best_round=history.best_round,
        mse=best.mse,
        curve=[mean_rmse(errors, aspects) for errors in history.rounds],
        errors=rmse_by_aspect(best, aspects),
    )
    return Output(result)
