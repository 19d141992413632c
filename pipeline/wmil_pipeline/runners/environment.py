"""What both ways of running a job need: Java, Spark's settings, and secrets kept out of logs."""

import os
import re
import shutil
import sys
from pathlib import Path

from wmil.core.uris import hide_secrets
from wmil.errors import WmilError
from wmil_jobs.config import SparkSettings

# The JVM only schedules and shuffles, so a quick start is worth more than its best compiler.
# `benchmarks.startup` measures what each option gains.
QUICK_START = "-XX:+IgnoreUnrecognizedVMOptions -XX:TieredStopAtLevel=1"
_SECRET = "secret|passw|token|credential|key"


def require_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which(Path(home, "bin", "java") if home else "java"):
        where = f"in JAVA_HOME ({home})" if home else "on the PATH"
        raise WmilError(
            f"Spark needs Java 17 or 21, and there is none {where}. Install one (for instance "
            "`apt install openjdk-17-jre-headless`), or point JAVA_HOME to it."
        )


def is_on_this_machine(settings: SparkSettings) -> bool:
    return bool(re.match(r"local|\w+://(127\.0\.0\.1|localhost)\b", settings.master))


def session_conf(settings: SparkSettings) -> dict[str, str]:
    """Choose the settings that a session which is already running also accepts."""
    conf = {
        "spark.sql.execution.arrow.maxRecordsPerBatch": "4096",
        # The plans are fixed and simple; these would only add to each job's start.
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
    }
    return conf | settings.conf


def launch_conf(settings: SparkSettings) -> dict[str, str]:
    """Choose all the settings for a JVM that wmil starts itself."""
    conf = {"spark.driver.memory": "2g", "spark.ui.showConsoleProgress": "false"}
    if is_on_this_machine(settings):
        loopback = dict.fromkeys(["spark.driver.host", "spark.driver.bindAddress"], "127.0.0.1")
        conf |= loopback | {"spark.ui.enabled": "false"}
    if settings.master.startswith("local") and not settings.master.startswith("local-cluster"):
        conf["spark.driver.defaultJavaOptions"] = QUICK_START
        if not (settings.archives or {"spark.pyspark.python"} & {*settings.conf}):
            conf["spark.python.daemon.module"] = "wmil_jobs.spark.runtime.daemon"
    if settings.archives:
        conf["spark.archives"] = ",".join(settings.archives)
    return conf | session_conf(settings)


def launch_environment(settings: SparkSettings) -> dict[str, str]:
    """Choose variables to add. Without them Spark takes the PATH's python3, which may lack wmil."""
    added = {"PYSPARK_PYTHON": settings.conf.get("spark.pyspark.python", sys.executable)}
    if settings.deploy_mode == "client":
        added["PYSPARK_DRIVER_PYTHON"] = sys.executable
    if is_on_this_machine(settings):
        added["SPARK_LOCAL_IP"] = "127.0.0.1"
    return {name: value for name, value in added.items() if name not in os.environ}


def redact(text: str, settings: SparkSettings) -> str:
    """Remove the values of variables and Spark settings whose names suggest a secret."""
    in_url = dict(re.findall(r";(\w+)=([^;]+)", settings.master))
    for key, value in {**os.environ, **settings.conf, **in_url}.items():
        if re.search(_SECRET, key, re.IGNORECASE) and len(value) > 5:  # not "true" or "256"
            text = text.replace(value, "[redacted]")
    return hide_secrets(text)
