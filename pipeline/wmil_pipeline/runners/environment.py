"""What both ways of running a job need: Java, Spark's settings, and secrets kept out of logs."""

import os
import re
import shutil
import sys
from importlib import import_module
from pathlib import Path

from wmil.core.uris import hide_secrets
from wmil.errors import WmilError
from wmil_jobs.config import Config, SparkSettings
from wmil_jobs.spark.runtime.versions import require_supported_spark

# The JVM only schedules and shuffles, so a quick start is worth more than its best compiler.
# `benchmarks.startup` measures the gain.
QUICK_START = "-XX:+IgnoreUnrecognizedVMOptions -XX:TieredStopAtLevel=1"
# Beside the heap: for the JVM itself, for each core's Python worker, and for a driver's Python.
JVM_MB, WORKER_MB, DRIVER_MB, EXECUTOR_CORES = 384, 1280, 3072, 2
# What a model adds to each Python process.
ENCODER_MB, NETWORK_MB = 1024, {"neural": 1024, "transformer": 2560}
# Or glibc would return each freed array to the system, and the next block of reviews would fault
# its pages in again.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": 32 << 20, "MALLOC_TRIM_THRESHOLD_": 256 << 20}
_PYTHON = "spark.pyspark.python"
_WAITING = {
    "yarn": "spark.yarn.submit.waitAppCompletion",
    "k8s": "spark.kubernetes.submission.waitAppCompletion",
}
_SECRET = "secret|passw|token|credential|key"


def require_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which(Path(home, "bin", "java") if home else "java"):
        where = f"in JAVA_HOME ({home})" if home else "on the PATH"
        raise WmilError(
            f"Spark needs Java 17 or 21, and there is none {where}. Install one (for instance "
            "`apt install openjdk-17-jre-headless`), or point JAVA_HOME to it."
        )


def load_spark(settings: SparkSettings) -> None:
    """Import pyspark, and refuse one that is too old.

    Where SPARK_HOME names a platform's Spark, the JVM is that one, and so must pyspark be.
    """
    home = os.environ.get("SPARK_HOME")
    if home and not settings.is_connect and "pyspark" not in sys.modules:
        sys.path[:0] = map(str, Path(home, "python/lib").glob("*.zip"))
    require_supported_spark(import_module("pyspark").__version__)


def is_on_this_machine(settings: SparkSettings) -> bool:
    return bool(re.match(r"local|(spark|sc)://(127\.0\.0\.1|localhost)\b", settings.master))


def session_conf(settings: SparkSettings) -> dict[str, str]:
    """Choose the settings that a session which is already running also accepts."""
    return {"spark.sql.execution.arrow.maxRecordsPerBatch": "4096"} | settings.conf


def with_room_for_python(config: Config) -> SparkSettings:
    """Size the containers of YARN or Kubernetes for the model, unless the settings do."""
    settings, extra = config.spark, config.model.traits.extra
    if not settings.master.startswith(("yarn", "k8s")):
        return settings
    has_encoder = bool(config.encoder) or config.features.space == "encoder"
    for_model = ENCODER_MB * has_encoder + (NETWORK_MB[extra] if extra else 0)
    cores = int(settings.conf.get("spark.executor.cores", EXECUTOR_CORES))
    sizes = {
        "spark.executor.cores": str(cores),
        "spark.executor.memoryOverhead": f"{JVM_MB + cores * (WORKER_MB + for_model)}m",
        "spark.driver.memoryOverhead": f"{JVM_MB + DRIVER_MB + for_model}m",
    }
    return settings.model_copy(update={"conf": sizes | settings.conf})


def launch_conf(settings: SparkSettings) -> dict[str, str]:
    """Choose all the settings for a JVM that wmil starts itself."""
    conf = {"spark.driver.memory": "2g", "spark.ui.showConsoleProgress": "false"}
    conf |= {f"spark.executorEnv.{name}": str(size) for name, size in KEEP_MEMORY.items()}
    if is_on_this_machine(settings):
        loopback = dict.fromkeys(["spark.driver.host", "spark.driver.bindAddress"], "127.0.0.1")
        conf |= loopback | {"spark.ui.enabled": "false"}
    if settings.master.startswith("local") and not settings.master.startswith("local-cluster"):
        conf["spark.driver.defaultJavaOptions"] = QUICK_START
        conf["spark.databricks.delta.snapshotPartitions"] = "2"  # Delta's 50 suit a cluster
    is_yarn = settings.master == "yarn"
    if is_yarn:  # where HOME is not writable
        prefixes = "spark.executorEnv", "spark.yarn.appMasterEnv"
        conf |= {f"{prefix}.XDG_CACHE_HOME": "{{PWD}}/.cache" for prefix in prefixes}
    if settings.archives:  # YARN unpacks them once for each machine, and for the driver too
        conf["spark.yarn.dist.archives" if is_yarn else "spark.archives"] = ",".join(
            settings.archives
        )
    if settings.deploy_mode == "client":  # or it would take the executors', which is not here
        conf["spark.pyspark.driver.python"] = os.environ.get(
            "PYSPARK_DRIVER_PYTHON", sys.executable
        )
    elif is_yarn:  # a second driver would only meet the same error
        conf["spark.yarn.maxAppAttempts"] = "1"
    if settings.deploy_mode == "cluster":  # `wmil` waits for spark-submit, whatever the site says
        conf[_WAITING["yarn" if is_yarn else "k8s"]] = "true"
    return conf | session_conf(settings)


def driver_variables(settings: SparkSettings, variables: dict[str, str]) -> dict[str, str]:
    """Return the settings that give these environment variables to a driver in the cluster."""
    prefix = (
        "spark.yarn.appMasterEnv" if settings.master == "yarn" else "spark.kubernetes.driverEnv"
    )
    return {f"{prefix}.{name}": value for name, value in variables.items()}


def launch_environment(settings: SparkSettings) -> dict[str, str]:
    """Choose variables to add. Without them Spark takes the PATH's python3, which may lack wmil."""
    added = {"PYSPARK_PYTHON": sys.executable}
    if is_on_this_machine(settings):
        added["SPARK_LOCAL_IP"] = "127.0.0.1"
    added = {name: value for name, value in added.items() if name not in os.environ}
    if _PYTHON in settings.conf:  # a session that Python starts heeds only the variable
        added["PYSPARK_PYTHON"] = settings.conf[_PYTHON]
    return added


def redact(text: str, settings: SparkSettings) -> str:
    """Remove the values of variables and Spark settings whose names suggest a secret."""
    in_url = dict(re.findall(r";(\w+)=([^;]+)", settings.master))
    for key, value in {**os.environ, **settings.conf, **in_url}.items():
        if re.search(_SECRET, key, re.IGNORECASE) and len(value) > 5:  # not "true" or "256"
            text = text.replace(value, "[redacted]")
    return hide_secrets(text)
