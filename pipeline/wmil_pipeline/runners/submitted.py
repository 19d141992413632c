"""Run each job through spark-submit.

Luigi's own task for this is not used, because it logs the environment with its secrets.
"""

import logging
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pyspark

import wmil_jobs
from wmil.errors import SparkError, WmilError
from wmil_jobs import progress
from wmil_jobs.config import SparkSettings
from wmil_jobs.stages import Stage
from wmil_jobs.stages.base import MANIFEST
from wmil_jobs.stages.keys import digest
from wmil_jobs.store.background import repeating
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.mailbox import BEAT_SECONDS, Mailbox
from wmil_jobs.store.storage import export_access
from wmil_pipeline.runners import environment
from wmil_pipeline.runners.display import Display

logger = logging.getLogger("wmil.spark")

STOPPING_SECONDS = 30  # how long to wait for the cluster to confirm that its driver has ended
# How spark-submit words a failure of its own, or passes on that of the cluster manager.
_COMPLAINT = re.compile(
    r'(?:^Exception in thread "main"|^Error:|status: FAILED.*\(reason:|diagnostics message:) (.+)'
)
_DRIVER_ADVICE = (
    "\nThe driver sent no word. It needs a Python with wmil, and access to the warehouse. Its "
    "own log is in the cluster: see `yarn logs` or `kubectl logs`."
)


def _spark_home() -> Path:
    return Path(os.environ.get("SPARK_HOME") or Path(pyspark.__file__).parent)


def spark_submit() -> Path:
    """Find the program in SPARK_HOME, or else in the installed pyspark."""
    return _spark_home() / "bin/spark-submit"


def properties(conf: dict[str, str]) -> bytes:
    """Format settings as a Java properties file, after the site's own, which they override.

    Given such a file, spark-submit no longer reads `spark-defaults.conf` itself.
    """
    site = Path(os.environ.get("SPARK_CONF_DIR") or _spark_home() / "conf", "spark-defaults.conf")
    escaped = (value.replace("\\", "\\\\").replace("\n", "\\n") for value in conf.values())
    own = "".join(f"{key}={value}\n" for key, value in zip(conf, escaped, strict=True))
    return (site.read_bytes() + b"\n\n" if site.is_file() else b"") + own.encode()


def entry_file(settings: SparkSettings) -> str:
    """Find jobs/run.py: a wheel has it inside the package, and a checkout beside it."""
    package = Path(wmil_jobs.__file__).parent
    file = next(f for f in (package / "bin/run.py", package.parent / "run.py") if f.exists())
    is_in_a_pod = settings.master.startswith("k8s://") and settings.deploy_mode == "cluster"
    if is_in_a_pod and "spark.kubernetes.file.upload.path" not in settings.conf:
        return f"local://{file}"  # the pod's image has wmil where this machine has it
    return str(file)


@dataclass
class _Listener:
    """Logs a job's output, shows its progress, and notes why it failed."""

    settings: SparkSettings
    display: Display
    error: WmilError | None = None  # as the job has reported it
    complaint: str = ""  # spark-submit's first

    def hear(self, raw: str) -> None:
        line = environment.redact(raw.rstrip(), self.settings)
        # At the start of a line only: Spark also logs the errors of tasks that it retries.
        kind, text = (line.startswith(progress.MARK) and progress.decode(line)) or (None, line)
        logger.info(text if kind == "log" else line)
        if kind in {"step", "say"}:
            getattr(self.display, kind)(text)
        elif kind and kind != "log":
            self.error = progress.as_error(kind, text)
        elif not self.complaint and (found := _COMPLAINT.search(line)):
            self.complaint = f" It said: {found[1][:400]}"


@contextmanager
def _attending(mailbox: Mailbox, job: subprocess.Popen[str], listener: _Listener) -> Iterator[None]:
    """Keep a driver in the cluster working and hear its events. After an error here, stop it."""

    def collect() -> None:
        for event in mailbox.receive():
            listener.hear(event)

    try:
        with repeating(BEAT_SECONDS, mailbox.beat, collect):
            yield
    except BaseException:
        with suppress(OSError, WmilError, subprocess.TimeoutExpired):
            if mailbox.dismiss_driver():
                job.communicate(timeout=STOPPING_SECONDS)
        raise
    collect()
    mailbox.folder.delete()


class SubmittingRunner:
    def __init__(self, settings: SparkSettings) -> None:
        self._settings = settings

    def _command(self, stages: Sequence[Stage], properties: str) -> list[str]:
        stage, arguments = stages[0], [each for stage in stages for each in stage.arguments]
        # The job reads its settings from the warehouse, which its driver reaches wherever it runs.
        settings = stage.config.model_dump(mode="json", exclude={"spark"})
        file = Warehouse.of(stage.config).work / f"settings/{digest(settings)}.json"
        file.write_json(settings)
        return [
            str(spark_submit()),
            *("--master", self._settings.master, "--deploy-mode", self._settings.deploy_mode),
            *("--name", f"wmil {stage.name}", "--properties-file", properties),
            *(entry_file(self._settings), stage.name, file.uri, *arguments),
        ]

    @contextmanager
    def _submit(
        self, stages: Sequence[Stage], mailbox: Mailbox | None
    ) -> Iterator[subprocess.Popen[str]]:
        """Start spark-submit, and end it if the block fails."""
        conf = environment.launch_conf(self._settings)
        variables = os.environ | environment.launch_environment(self._settings)
        # Quoted, since YARN pastes a variable's value into a shell script.
        for_driver = {progress.ACCESS_VARIABLE: quote(export_access())}
        if mailbox:
            for_driver[progress.MAILBOX_VARIABLE] = quote(mailbox.folder.uri)
            conf |= environment.driver_variables(self._settings, for_driver)
        else:
            variables |= for_driver | {progress.PARENT_VARIABLE: str(os.getpid())}
        # In a file that only this user can read: a command line shows in `ps`.
        with tempfile.NamedTemporaryFile(suffix=".conf", buffering=0) as file:
            file.write(properties(conf))
            with subprocess.Popen(
                self._command(stages, file.name),
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="backslashreplace",
                start_new_session=True,
            ) as job:
                try:
                    yield job
                except BaseException:
                    with suppress(ProcessLookupError):
                        os.killpg(job.pid, signal.SIGTERM)
                    job.communicate()
                    raise

    def run(self, stages: Sequence[Stage], display: Display) -> None:
        stage = stages[-1]
        environment.require_java()
        display.step("submitting")
        is_remote = self._settings.deploy_mode == "cluster"
        mailbox = Mailbox.open(Warehouse.of(stage.config)) if is_remote else None
        listener = _Listener(self._settings, display)
        with (
            self._submit(stages, mailbox) as job,
            _attending(mailbox, job, listener) if mailbox else nullcontext(),
        ):
            for line in job.stdout or ():
                listener.hear(line)
        if listener.error:
            raise listener.error
        if job.returncode:
            raise SparkError(
                f"spark-submit ended with status {job.returncode} in the job '{stage.name}'."
                + listener.complaint
                + (_DRIVER_ADVICE if is_remote else "")
            )
        if not (stage.folder / MANIFEST).exists():
            raise SparkError(
                f"The job '{stage.name}' ended, but {stage.folder} is not there. The cluster must "
                "share the input and output paths with this machine, and the input must not "
                "change during a run." + (_DRIVER_ADVICE if is_remote else "")
            )

    def close(self) -> None:
        """Do nothing, since each job's JVM has ended with the job."""
