"""Train by parameter averaging: in each round, every shard runs SGD from the same state.

After each round, `checkpoint.json` names the files of its merged state. A run that was stopped
resumes there and ends with the same model.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np
from pydantic import BaseModel
from pyspark.sql import SparkSession

from wmil.core.bags import Block
from wmil.errors import FormatError
from wmil.interfaces import Corpus, Pretrained, State, Trainer
from wmil.model_folder import scorer_files
from wmil.models.transformer.questions import as_answers
from wmil.settings import Aspect, ModelSpec, rated, which_are_labels
from wmil.training.averaging import train_shard
from wmil.training.calibration import calibrate, measure_calibrated
from wmil.training.rounds import run_rounds
from wmil.training.validation import Errors, History, measure
from wmil_jobs.progress import Countdown, Progress
from wmil_jobs.sources.pretrained import fetch_for_trainer
from wmil_jobs.spark.runtime.merging import StateFolder, StoredState
from wmil_jobs.spark.runtime.tasks import run_tasks
from wmil_jobs.stages import Train
from wmil_jobs.stages.base import Output
from wmil_jobs.stages.outputs import (
    read_block,
    read_featuriser,
    read_vocabulary,
    rmse_by_aspect,
    shard_files,
)
from wmil_jobs.stages.train import TrainResult
from wmil_jobs.store.arrow_files import TaskFile, read_table
from wmil_jobs.store.attempts import discard
from wmil_jobs.store.storage import Location

_CHECKPOINT = "checkpoint.json"


@dataclass(frozen=True)
class TrainerRecipe:
    """What it takes to make the trainer. A pretrained encoder is too large to send to each task."""

    spec: ModelSpec
    featuriser_file: Location
    answers_file: Location | None
    corpus: Corpus

    @classmethod
    def of(cls, stage: Train) -> "TrainerRecipe":
        features, spec = stage.features, stage.config.spec
        summary, shards = features.result, len(shard_files(features, "training"))
        corpus = Corpus(
            sum(summary.training), shards, tuple(summary.means), which_are_labels(spec.aspects)
        )
        return cls(
            spec,
            features.featuriser_file,
            stage.answers_file,
            corpus,
        )

    def make(self, pretrained: Pretrained = None) -> Trainer:
        featuriser, corpus = read_featuriser(self.featuriser_file, self.spec), self.corpus
        if self.answers_file:
            corpus = replace(corpus, answers=as_answers(featuriser, read_table(self.answers_file)))
        return self.spec.model.traits.load().new_trainer(self.spec, featuriser, corpus, pretrained)


@dataclass(frozen=True)
class ShardTasks:
    """What the executors do in a round."""

    recipe: TrainerRecipe
    seed: int
    scratch: Location
    training: list[list[TaskFile]]  # the blocks of each shard
    validation: list[list[TaskFile]]

    def folder(self, number: int) -> StateFolder:
        return StateFolder(self.scratch / f"round-{number}", len(self.training))

    def train(self, number: int, start: StoredState, shard: int) -> tuple[None, State]:
        blocks = [partial(read_block, file) for file in self.training[shard]]
        return None, train_shard(self.recipe.make(), start.read(), blocks, self.seed, number, shard)

    def merge(self, start: StoredState, block: int, results: Iterable[State]) -> State:
        return self.recipe.make().merge(start.read_block(block), results)

    def validate(self, state: StoredState, shard: int) -> Errors:
        scorer = self.recipe.make().scorer(state.read())
        blocks = map(read_block, self.validation[shard])
        if self.recipe.spec.model.traits.is_fine_tuned:
            return measure_calibrated(scorer, Block.concatenate(list(blocks)))
        return Errors.total(measure(scorer, block) for block in blocks)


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


def _first_state(stage: Train, tasks: ShardTasks) -> State:
    pretrained = fetch_for_trainer(stage.config.model, read_vocabulary(stage.features.vocabulary))
    return tasks.recipe.make(pretrained).start(map(read_block, chain.from_iterable(tasks.training)))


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
    countdown: Countdown | None  # where the number of rounds is known

    def train_round(self, number: int) -> None:
        self.progress.step(f"round {number}")
        tasks, start = self.tasks, self.states[number - 1]
        train, average = partial(tasks.train, number, start), partial(tasks.merge, start)
        _, self.states[number] = tasks.folder(number).merge(self.spark, train, average)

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
        left = self.countdown.left_after(number) if self.countdown else ""
        self.progress.say(f"round {number:>2}: validation error {error:.4f}{left}")


def run(spark: SparkSession, stage: Train, progress: Progress) -> Output[TrainResult]:
    features, settings, aspects = stage.features, stage.config.train, rated(stage.config.aspects)
    shards = shard_files(features, "training"), shard_files(features, "validation")
    tasks = ShardTasks(TrainerRecipe.of(stage), settings.seed, stage.scratch, *shards)
    is_fine_tuned = stage.config.model.traits.is_fine_tuned
    saved = _Checkpoint.read(stage.scratch / _CHECKPOINT)
    history, states = History(settings, saved.rounds, is_fine_tuned), saved.states
    if history.rounds:
        progress.say(f"resuming after round {len(history.rounds)}")
    else:
        progress.step("preparing the first round")
        states[0] = tasks.folder(0).store(_first_state(stage, tasks))
    countdown = Countdown(settings.max_rounds, len(history.rounds)) if is_fine_tuned else None
    on_spark = _SparkShards(spark, tasks, states, aspects, progress, countdown)
    run_rounds(on_spark, history, features.result.variance)

    trainer = tasks.recipe.make()
    scorer = trainer.scorer(states[history.best_round].read())
    held_out = map(read_block, chain.from_iterable(tasks.validation))
    scorer = calibrate(
        scorer, held_out, [is_fine_tuned or own for own in which_are_labels(aspects)]
    )
    for name, data in scorer_files(stage.config.spec, scorer).items():
        (stage.folder / name).write_bytes(data)
    best = history.rounds[history.best_round - 1]
    result = TrainResult(
        training_reviews=sum(features.result.training),
        validation_reviews=sum(features.result.validation),
        validation_share=features.result.validation_share,
        features=features.result.width,
        partitions=features.result.shards,
        learning_rate=trainer.learning_rate,
        best_round=history.best_round,
        mse=best.mse,
        curve=[mean_rmse(errors, aspects) for errors in history.rounds],
        errors=rmse_by_aspect(best, aspects),
    )
    return Output(result)
