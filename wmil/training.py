"""Parameter-averaged training in one process. The Spark job takes the same steps."""

from collections.abc import Callable, Sequence

from wmil.averaging import train_shard
from wmil.bags import Block
from wmil.interfaces import Scorer, Trainer
from wmil.settings import TrainSettings
from wmil.validation import History, measure


def fit(
    trainer: Trainer,
    settings: TrainSettings,
    shards: Sequence[Sequence[Callable[[], Block]]],
    validation: Block,
    variance: float,
) -> tuple[Scorer, History]:
    """The scorer of the best round. `variance` is that of the training targets."""
    history = History(settings, [])
    state = best = trainer.start()
    while not history.is_finished:
        round_number = len(history.rounds) + 1
        results = (
            train_shard(trainer, state, blocks, settings.seed, round_number, shard)
            for shard, blocks in enumerate(shards)
            if blocks
        )
        state = trainer.merge(state, results)
        history.rounds.append(measure(trainer.scorer(state), validation))
        history.check(variance)
        if history.best_round == round_number:
            best = state
    return trainer.scorer(best), history
