"""What the steps of one run share: the display, the log, the Spark runner, and stage times."""

import logging
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

from wmil.errors import SparkError, StorageError, WmilError
from wmil_jobs.config import Config, SparkSettings
from wmil_jobs.registry.snapshot import Snapshot
from wmil_jobs.sources.tables.summary import look_up
from wmil_jobs.spark_errors import unforeseen
from wmil_jobs.stages import Stage
from wmil_jobs.stages.deliver import Deliver
from wmil_jobs.store.layout import Warehouse
from wmil_pipeline.delivery import write_findings
from wmil_pipeline.runners.display import Display
from wmil_pipeline.runners.environment import load_spark, redact, with_room_for_python
from wmil_pipeline.runners.table_inspector import TableInspector

logger = logging.getLogger("wmil")


def explained(error: BaseException, config: Config, log: Path | None) -> BaseException:
    """Turn a task's error into one of a line or two, without secrets."""
    if isinstance(error, SparkError) and "The log is" not in str(error):
        return SparkError(redact(f"{error}\nThe log is {log}.", config.spark))
    if isinstance(error, WmilError | KeyboardInterrupt):
        return error
    if isinstance(error, OSError) and not isinstance(error, ConnectionError):
        return StorageError.of(error)
    return WmilError(redact(f"{unforeseen(error)}\nThe log is {log}.", config.spark))


class JobStarter(Protocol):
    """A way to run a stage's job: in this process, or through spark-submit."""

    def run(self, stages: Sequence[Stage], display: Display) -> None: ...

    def close(self) -> None: ...


@dataclass
class RunContext:
    display: Display = field(default_factory=Display)
    log: Path | None = None
    stages: list[dict[str, object]] = field(default_factory=list)
    _runner: JobStarter | None = None

    @cached_property
    def tables(self) -> TableInspector:
        return TableInspector(self._run_unrecorded)

    def _new_runner(self, settings: SparkSettings) -> JobStarter:
        # Imported late, since a run with nothing to do needs no Spark.
        load_spark(settings)
        if settings.submit:
            from wmil_pipeline.runners.submitted import SubmittingRunner

            return SubmittingRunner(settings)
        from wmil_pipeline.runners.embedded import EmbeddedRunner

        return EmbeddedRunner(settings, self.log)

    @contextmanager
    def looking_at_tables(self) -> Iterator[None]:
        """Let an input table be summarised by a job of this run when the block asks about it."""
        token = look_up.set(self.tables.summary_of)
        try:
            yield
        finally:
            look_up.reset(token)

    def run(self, *stages: Stage) -> None:
        """Run stages of one kind as one job, starting Spark if this is the first."""
        try:
            with self.timed(stages[0].name, [stage.batch_name for stage in stages]):
                self._start(stages)
        except Exception as error:
            logger.exception("The job %s failed.", stages[0].name)
            raise explained(error, stages[0].config, self.log) from error

    def deliver(self, config: Config) -> None:
        write_findings(Snapshot.of(Warehouse.of(config)))
        self.run(Deliver(config))

    def _run_unrecorded(self, stage: Stage) -> None:
        """Run a job that only finds out what there is to do, and so is no work of the run's."""
        with self.display.stage(stage.name, None):
            self._start([stage])

    def _start(self, stages: Sequence[Stage]) -> None:
        self._runner = self._runner or self._new_runner(with_room_for_python(stages[0].config))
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


@contextmanager
def read_only() -> Iterator[RunContext]:
    """Serve a command that runs no stage, but starts Spark if it must look at an input table."""
    with (
        tempfile.NamedTemporaryFile() as log,
        closing(RunContext(log=Path(log.name))) as context,
        context.looking_at_tables(),
    ):
        context.tables.is_read_only = True
        yield context
