"""Run the jobs in one Spark session of this process, or over Spark Connect."""

import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

from pyspark.sql import SparkSession

from wmil.core.extras import install_command
from wmil.errors import SparkError, WmilError
from wmil_jobs.config import SparkSettings
from wmil_jobs.main import run_job
from wmil_jobs.spark.runtime.versions import require_supported_spark
from wmil_jobs.spark_errors import gist
from wmil_jobs.stages import Stage
from wmil_pipeline.runners import environment
from wmil_pipeline.runners.display import Display

# What a run imports later. The JVM's start leaves a core idle for some seconds.
_SLOW_IMPORTS = ("wmil_jobs.spark.score", "wmil_pipeline.report.page", "sklearn.linear_model")


@contextmanager
def _output_to(log: Path | None) -> Iterator[None]:
    """Redirect standard output and error, so that a JVM started now writes to the log."""
    if not log:
        yield
        return
    sys.stdout.flush()
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    try:
        with log.open("ab") as file:
            for stream in saved:
                os.dup2(file.fileno(), stream)
        yield
    finally:
        for stream, original in saved.items():
            os.dup2(original, stream)
            os.close(original)


class EmbeddedRunner:
    """Starts Spark for the first job. A session that is already active is used, and left open."""

    def __init__(self, settings: SparkSettings, log: Path | None) -> None:
        self._settings, self._log = settings, log
        self._spark = None if settings.is_connect else SparkSession.getActiveSession()
        self._owns_session = self._spark is None

    def _connect(self) -> SparkSession:
        try:
            builder = SparkSession.builder.remote(self._settings.master)
            spark = builder.config(map=dict(environment.session_conf(self._settings))).create()
        except ImportError as error:
            raise WmilError(
                f"Spark Connect needs wmil's extra `connect`: {install_command('connect')}"
            ) from error
        require_supported_spark(spark.version)  # the server's
        return spark

    def _start(self) -> SparkSession:
        environment.require_java()
        os.environ.update(environment.launch_environment(self._settings))
        builder = SparkSession.builder.master(self._settings.master).appName("wmil")
        builder = builder.config(map=dict(environment.launch_conf(self._settings)))
        interrupt = signal.getsignal(signal.SIGINT)
        try:
            with _output_to(self._log), ThreadPoolExecutor(1) as meanwhile:
                meanwhile.map(import_module, _SLOW_IMPORTS)
                return builder.getOrCreate()
        except Exception as error:
            raise SparkError(
                f"Spark did not start: {gist(error, lines=2)}.\nCheck the [spark] settings, the "
                "cluster's own log, and that Java is version 17 or 21."
            ) from error
        finally:
            if threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGINT, interrupt)  # Spark's own handler can hang in py4j

    @contextmanager
    def _showing_task_counts(self, display: Display) -> Iterator[None]:
        assert self._spark
        spark, stopped = self._spark, threading.Event()

        def follow() -> None:
            # A Connect session has no tracker, and the job itself reports a stopping JVM.
            with suppress(Exception):
                tracker = spark.sparkContext.statusTracker()
                while not stopped.wait(0.5):
                    for info in filter(
                        None, map(tracker.getStageInfo, tracker.getActiveStageIds())
                    ):
                        display.advance(info.numCompletedTasks, info.numTasks)

        threading.Thread(target=follow, daemon=True).start()
        try:
            yield
        finally:
            stopped.set()

    def session(self) -> SparkSession:
        """Return the session, which is started if there is none."""
        if not self._spark:
            self._spark = self._connect() if self._settings.is_connect else self._start()
        return self._spark

    def run(self, stages: Sequence[Stage], display: Display) -> None:
        if not self._spark:
            display.step("starting Spark")
        spark = self.session()
        with self._showing_task_counts(display):
            run_job(spark, stages, display)

    def close(self) -> None:
        """Stop the session, if it is this runner's own. Its JVM exits when this process does."""
        if self._owns_session and self._spark:
            with suppress(Exception):  # after an interrupt, the JVM may be gone already
                self._spark.stop()
