"""What each way of shortening Spark's start gains, on a whole run of the demo.

python -m benchmarks.startup [REPEATS]

Every trick is switched on, including those that wmil does not use, and then one at a time is left
out, in turns. A run's cost is the CPU time of all its processes. On a busy machine even that varies
by a third, so it is divided by the CPU time of the `wmil` process alone: that process suffers the
same disturbance, and does the same work whatever the JVM and the workers do.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

from wmil_pipeline.commands.demo import write_demo

JVM_OPTIONS = {
    "The JVM's quick compiler only": "-XX:TieredStopAtLevel=1",
    "Huge pages for the JVM": "-XX:+UseTransparentHugePages",
    "No bytecode verification": "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote",
}
SPARK_DEFAULTS = {  # the settings that undo a trick
    "wmil's own Python daemon": {"spark.python.daemon.module": "pyspark.daemon"},
    "No adaptive plans or generated code": {
        "spark.sql.adaptive.enabled": "true",
        "spark.sql.codegen.wholeStage": "true",
    },
}
PRIVATE = "Private attributes of Spark and Luigi"
# It skips Luigi's logging set-up, and ends the JVM rather than letting it notice the exit.
WITH_PRIVATE_ATTRIBUTES = """
import atexit, luigi.setup_logging, pyspark
luigi.setup_logging.InterfaceLogging._configured = True
atexit.register(lambda: pyspark.SparkContext._gateway.proc.terminate())
"""
TRICKS = [*SPARK_DEFAULTS, *JVM_OPTIONS, PRIVATE]


def timed(command):
    """Return the CPU seconds of all processes, those of the first, and the seconds on the clock.

    Every process is sampled until it ends, since no parent waits for Spark's workers.
    """
    used, started = {}, time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        root = psutil.Process(run.pid)
        alive = {root}
        while alive:
            with suppress(psutil.Error):
                alive |= set(root.children(recursive=True))
            for process in list(alive):
                try:
                    used[process] = sum(process.cpu_times()[:2])
                    if process.status() == psutil.STATUS_ZOMBIE:
                        alive.remove(process)
                except psutil.Error:
                    alive.remove(process)
            time.sleep(0.1)
    if run.returncode:
        sys.exit("The demo failed. `wmil demo` shows why.")
    return sum(used.values()), used[root], time.monotonic() - started


def run_without(trick, demo):
    options = " ".join(option for name, option in JVM_OPTIONS.items() if name != trick)
    conf = {"spark.driver.defaultJavaOptions": options, **SPARK_DEFAULTS.get(trick, {})}
    settings = tomllib.loads(demo.read_text()) | {"spark": {"conf": conf}}
    config = demo.with_suffix(".json")
    config.write_text(json.dumps(settings))
    shutil.rmtree(demo.parent / "warehouse", ignore_errors=True)
    code = ("" if trick == PRIVATE else WITH_PRIVATE_ATTRIBUTES) + "import wmil_pipeline.__main__"
    return timed([sys.executable, "-c", code, "run", str(config)])


def main(repeats=3):
    costs = {trick: [] for trick in [None, *TRICKS]}
    with tempfile.TemporaryDirectory() as folder:
        demo = write_demo(Path(folder))
        run_without(None, demo)  # compiles the kernels
        print("| Left out | Seconds on the clock | CPU seconds | Cost |")
        for trick in [None, *TRICKS] * repeats:
            cpu, own_cpu, clock = run_without(trick, demo)
            costs[trick].append(cpu / own_cpu)
            row = f"{trick or 'Nothing'} | {clock:.0f} | {cpu:.1f} | {cpu / own_cpu:.2f}"
            print(f"| {row} |", flush=True)
    print("\n| Trick | Gain |")
    for trick in TRICKS:
        print(f"| {trick} | {1 - median(costs[None]) / median(costs[trick]):.0%} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
