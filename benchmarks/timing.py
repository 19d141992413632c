"""Time whole programs, side by side."""

import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import psutil

RELEASE = "ac2908d"  # which wrote format 1, and has neither passages nor topics
REPEATS = int(os.environ.get("WMIL_REPEATS", 3))


@dataclass
class Cost:
    seconds: float
    gigabytes: float  # the peak of the resident memory of the process and all below it
    stages: dict[str, float] = field(default_factory=dict)  # the seconds of each, for wmil


def measure(command, code=None):
    """Run a command. `code` is a checkout to take wmil from, in place of the installed one."""
    started, peak, variables = time.monotonic(), 0, dict(os.environ)
    if code:
        variables["PYTHONPATH"] = os.pathsep.join(f"{code}/{d}" for d in ("", "jobs", "pipeline"))
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=variables, cwd=code) as process:
        root = psutil.Process(process.pid)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [root, *root.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.2)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed")
    return Cost(time.monotonic() - started, peak / 1e9)


def run_wmil(command, settings, folder, *options, code=None):
    """Run a command of wmil's, whose warehouse is then `folder/warehouse`."""
    config = Path(folder) / "wmil.json"
    config.write_text(json.dumps(settings))
    cost = measure([sys.executable, "-m", "wmil_pipeline", command, str(config), *options], code)
    record = json.loads(max(Path(folder, "warehouse/_meta/runs").iterdir()).read_text())
    cost.stages = Counter()
    for stage in record["stages"]:
        cost.stages[stage["stage"]] += stage["seconds"]
    cost.stages["other"] = cost.seconds - cost.stages.total()  # imports, checks and publishing
    return cost


def run_afresh(settings, code=None):
    with tempfile.TemporaryDirectory() as folder:
        return run_wmil("run", settings, folder, code=code)


@contextmanager
def released_code():
    """Unpack the earlier release from git, and compile its kernels by running its demo."""
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=Path(__file__).parents[1])
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
        # Its report drew the charts with a library that wmil no longer installs.
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--target", folder]
        subprocess.run([*install, "leather"], check=True)
        measure([sys.executable, "-m", "wmil_pipeline", "demo"], folder)
        yield folder


def side_by_side(cases):
    """Run the cases in turns, so that a slow spell hits all alike, and print the median of each.

    `cases` maps a name to a function that returns a `Cost`. The ratios are against the first.
    """
    rounds = [[case() for case in cases.values()] for _ in range(REPEATS)]
    print("| Case | Time | Range | Against the first | Peak memory | Seconds by stage |")
    first = median(costs[0].seconds for costs in rounds)
    for name, costs in zip(cases, zip(*rounds, strict=True), strict=True):
        seconds = [cost.seconds for cost in costs]
        stages = (f"{s} {median(c.stages[s] for c in costs):.1f}" for s in costs[0].stages)
        print(
            f"| {name} | {median(seconds):.1f} s | {min(seconds):.0f} to {max(seconds):.0f} "
            f"| {median(seconds) / first:.2f} | {max(c.gigabytes for c in costs):.1f} GB "
            f"| {', '.join(stages)} |",
            flush=True,
        )
