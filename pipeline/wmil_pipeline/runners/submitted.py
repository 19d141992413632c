"""Run each job through spark-submit.

Luigi's own task for this is not used, because it logs the environment with its secrets.
"""

import logging
import os
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import pyspark

import wmil_jobs
from wmil.errors import SparkError
from wmil_jobs import progress
from wmil_jobs.config import SparkSettings
from wmil_jobs.stages import Stage
from wmil_jobs.stages.base import MANIFEST
from wmil_jobs.stages.keys import digest
from wmil_jobs.warehouse.layout import Warehouse
from wmil_jobs.warehouse.storage import export_access
from wmil_pipeline.runners import environment
from wmil_pipeline.terminal.display import Display

logger = logging.getLogger("wmil.spark")


def _properties(conf: dict[str, str]) -> str:
    """Format settings as a Java properties file."""
    escaped = (value.replace("\\", "\\\\").replace("\n", "\\n") for value in conf.values())
    return "".join(f"{key}={value}\n" for key, value in zip(conf, escaped, strict=True))


def spark_submit() -> Path:
    """Find the program in SPARK_HOME, or else in the installed pyspark."""
    return Path(os.environ.get("SPARK_HOME") or Path(pyspark.__file__).parent, "bin/spark-submit")


def _entry_file() -> Path:
    """Find jobs/run.py: a wheel has it inside the package, and a checkout beside it."""
    package = Path(wmil_jobs.__file__).parent
    return next(
        file for file in (package / "bin/run.py", package.parent / "run.py") if file.exists()
    )


class SubmittingRunner:
    def __init__(self, settings: SparkSettings) -> None:
        self._settings = settings

    def _command(self, stage: Stage, properties: str) -> list[str]:
        # The job reads its settings from the warehouse, which its driver reaches wherever it runs.
        settings = stage.config.model_dump(mode="json", exclude={"spark"})
        file = Warehouse.of(stage.config).work / f"settings/{digest(settings)}.json"
        file.write_json(settings)
        return [
            str(spark_submit()),
            *("--master", self._settings.master, "--deploy-mode", self._settings.deploy_mode),
            *("--properties-file", properties, "--load-spark-defaults"),
            *(str(_entry_file()), stage.name, file.uri, *stage.arguments),
        ]

    def run(self, stage: Stage, display: Display) -> None:
        environment.require_java()
        display.step("submitting")
        added = environment.launch_environment(self._settings) | {
            progress.PARENT_VARIABLE: str(os.getpid())
        }
        added[progress.ACCESS_VARIABLE] = export_access()
        # In a file that only this user can read: a command line shows in `ps`.
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".conf") as properties:
            print(_properties(environment.launch_conf(self._settings)), file=properties, flush=True)
            with subprocess.Popen(
                self._command(stage, properties.name),
                env=os.environ | added,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="backslashreplace",
                start_new_session=True,
            ) as job:
                try:
                    self._follow(job, display)
                except BaseException:
                    with suppress(ProcessLookupError):
                        os.killpg(job.pid, signal.SIGTERM)
                    job.communicate()
                    raise
        if job.returncode:
            raise SparkError(
                f"spark-submit ended with status {job.returncode} in the job '{stage.name}'."
            )
        if not (stage.folder / MANIFEST).exists():
            raise SparkError(
                f"The job '{stage.name}' ended, but {stage.folder} is not there. The cluster must "
                "share the input and output paths with this machine, and the input must not "
                "change during a run."
            )

    def _follow(self, job: subprocess.Popen[str], display: Display) -> None:
        """Log the job's output, show its progress, and raise the error that it reports."""
        assert job.stdout
        error = None
        for raw in job.stdout:
            line = environment.redact(raw.rstrip(), self._settings)
            logger.info(line)
            # At the start of a line only: Spark also logs the errors of tasks that it retries.
            kind, text = (progress.is_event(line) and progress.decode(line)) or (None, "")
            if kind in {"step", "say"}:
                getattr(display, kind)(text)
            elif kind:
                error = progress.as_error(kind, text)
        if error:
            raise error

    def close(self) -> None:
        """Do nothing, since each job's JVM has ended with the job."""
