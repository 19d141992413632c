"""The round loop of parameter-averaged training, in one process and on Spark alike."""

from typing import Protocol

from wmil.training.validation import Errors, History


class Shards(Protocol):
    """The training data, wherever it lies, and the model's state after each round."""

    def train_round(self, number: int) -> None:
        """Run every shard once from the state of the round before, and average the results."""

    def validate(self, number: int) -> Errors:
        """Measure the state after this round on the held-out reviews."""

    def checkpoint(self, history: History) -> None:
        """Record a finished round. Only its state and the best round's are needed any more."""


def run_rounds(shards: Shards, history: History, variance: float) -> None:
    """Add rounds to `history` until it is finished. `variance` is that of the training targets."""
    while not history.is_finished:
        number = len(history.rounds) + 1
        shards.train_round(number)
        history.rounds.append(shards.validate(number))
        history.check(variance)
        shards.checkpoint(history)
