"""What the tasks of one run share: the display, the log, the Spark runner, and stage times."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from wmil_jobs.config import SparkSettings
from wmil_jobs.stages import Stage
from wmil_pipeline.terminal.display import Display


class Runner(Protocol):
    """A way to run a stage's job: in this process, or through spark-submit."""

    def run(self, stage: Stage, display: Display) -> None: ...

    def close(self) -> None: ...


@dataclass
class RunContext:
    display: Display = field(default_factory=Display)
    log: Path | None = None
    stages: list[dict[str, object]] = field(default_factory=list)
    _runner: Runner | None = None

    def _new_runner(self, settings: SparkSettings) -> Runner:
        # Imported late, since a run with nothing to do needs no Spark.
        if settings.submit:
            from wmil_pipeline.runners.submitted import SubmittingRunner

            return SubmittingRunner(settings)
        from wmil_pipeline.runners.embedded import EmbeddedRunner

        return EmbeddedRunner(settings, self.log)

    def run(self, stage: Stage) -> None:
        """Run a stage's job, starting Spark if this is the first."""
        with self.timed(stage.name, stage.batch_name):
            self._runner = self._runner or self._new_runner(stage.config.spark)
            self._runner.run(stage, self.display)

    @contextmanager
    def timed(self, name: str, batch: str | None = None) -> Iterator[None]:
        """Show a progress bar for a step, and note its duration for the run's record."""
        started = time.monotonic()
        with self.display.stage(name, batch):
            yield
        seconds = round(time.monotonic() - started, 2)
        self.stages.append({"stage": name, "batch": batch, "seconds": seconds})

    def close(self) -> None:
        runner, self._runner = self._runner, None
        if runner:
            runner.close()


_contexts = [RunContext()]  # the first serves tasks that Luigi's own command runs


def current() -> RunContext:
    """Return the running command's context. Luigi cannot pass it to a task as a parameter."""
    return _contexts[-1]


@contextmanager
def using(context: RunContext) -> Iterator[RunContext]:
    """Make a context the current one, and close it afterwards."""
    _contexts.append(context)
    try:
        yield context
    finally:
        _contexts.pop()
        context.close()
