"""Run the cases of `lakes.py` in a process of their own, whose JVM starts with the jars."""

import os
import subprocess
import sys

import pyspark
import pytest

from tests.serving import ROOT

SPARK = pyspark.__version__.rpartition(".")[0]
JARS = {
    "3.5": [
        "io.delta:delta-spark_2.12:3.3.2",
        "org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.10.0",
        "io.delta:delta-storage:3.3.2",
    ],
    "4.0": [
        "io.delta:delta-spark_2.13:4.0.0",
        "io.delta:delta-storage:4.0.0",
        "org.apache.iceberg:iceberg-spark-runtime-4.0_2.13:1.10.0",
    ],
}


def fetched(artifact):
    jar = ROOT / ".servers/lakes/{1}-{2}.jar".format(*artifact.split(":"))
    if not jar.exists():
        options = f"-Dartifact={artifact}", f"-DoutputDirectory={jar.parent}"
        subprocess.run(["mvn", "--quiet", "--batch-mode", "dependency:copy", *options], check=True)
    return str(jar)


@pytest.mark.skipif(SPARK not in JARS, reason=f"no jars are known for Spark {SPARK}")
def test_delta_and_iceberg_in_and_out(tmp_path):
    jars = {"LAKE_JARS": ",".join(map(fetched, JARS[SPARK]))}
    command = [sys.executable, "-m", "pytest", "-q", ROOT / "tests/servers/lakes.py"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | jars, check=True)
