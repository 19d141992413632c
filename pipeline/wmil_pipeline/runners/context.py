"""What the tasks of one run share: the display, the log, the Spark runner, and stage times."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

from wmil_jobs.config import SparkSettings
from wmil_jobs.sources.tables import census
from wmil_jobs.stages import Stage
from wmil_pipeline.runners.census import TableInspector
from wmil_pipeline.runners.display import Display
from wmil_pipeline.runners.environment import load_spark


class Runner(Protocol):
    """A way to run a stage's job: in this process, or through spark-submit."""

    def run(self, stages: Sequence[Stage], display: Display) -> None: ...

    def close(self) -> None: ...


@dataclass
class RunContext:
    display: Display = field(default_factory=Display)
    log: Path | None = None
    stages: list[dict[str, object]] = field(default_factory=list)
    _runner: Runner | None = None

    @cached_property
    def census(self) -> TableInspector:
        return TableInspector(self._run_unrecorded)

    def _new_runner(self, settings: SparkSettings) -> Runner:
        # Imported late, since a run with nothing to do needs no Spark.
        load_spark(settings)
        if settings.submit:
            from wmil_pipeline.runners.submitted import SubmittingRunner

            return SubmittingRunner(settings)
        from wmil_pipeline.runners.embedded import EmbeddedRunner

        return EmbeddedRunner(settings, self.log)

    def run(self, *stages: Stage) -> None:
        """Run stages of one kind as one job, starting Spark if this is the first."""
        with self.timed(stages[0].name, [stage.batch_name for stage in stages]):
            self._start(stages)

    def _run_unrecorded(self, stage: Stage) -> None:
        """Run a job that only finds out what there is to do, and so is no work of the run's."""
        with self.display.stage(stage.name, None):
            self._start([stage])

    def _start(self, stages: Sequence[Stage]) -> None:
        self._runner = self._runner or self._new_runner(stages[0].config.spark)
        self._runner.run(stages, self.display)

    @contextmanager
    def timed(self, name: str, batches: Sequence[str | None] = (None,)) -> Iterator[None]:
        """Show a progress bar for a step, and record its duration, shared among its batches."""
        started = time.monotonic()
        title = batches[0] if len(batches) == 1 else f"{len(batches):,} batches"
        with self.display.stage(name, title):
            yield
        seconds = round((time.monotonic() - started) / len(batches), 3)
        self.stages += [{"stage": name, "batch": batch, "seconds": seconds} for batch in batches]

    def close(self) -> None:
        runner, self._runner = self._runner, None
        if runner:
            runner.close()


_contexts = [RunContext()]  # the first serves tasks that Luigi's own command runs


def current() -> RunContext:
    """Return the running command's context. Luigi cannot pass it to a task as a parameter."""
    return _contexts[-1]


def is_in_a_command() -> bool:
    """Tell whether a `wmil` command is running, as opposed to Luigi's own."""
    return len(_contexts) > 1


census.summary_of = lambda config, table, day: current().census.summary_of(config, table, day)


@contextmanager
def using(context: RunContext) -> Iterator[RunContext]:
    """Make a context the current one, and close it afterwards."""
    _contexts.append(context)
    try:
        yield context
    finally:
        _contexts.pop()
        context.close()


@contextmanager
def read_only() -> Iterator[RunContext]:
    """Serve a command that runs no stage, but starts Spark if it must look at an input table."""
    with tempfile.NamedTemporaryFile() as log, using(RunContext(log=Path(log.name))) as context:
        context.census.is_read_only = True
        yield context
