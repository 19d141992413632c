"""What each way of shortening Spark's start gains, on a whole run of the demo."""

import sys
import tempfile
import time
import tomllib
from functools import partial
from pathlib import Path

from benchmarks import timing
from wmil_pipeline.commands.demo import write_demo

WITHOUT = {"Without the JVM's quick compiler only": {"spark.driver.defaultJavaOptions": ""}}
ARCHIVING_SECONDS = 30


def main(folder):
    settings = tomllib.loads(write_demo(folder).read_text())
    settings["input"]["path"] = str(folder / settings["input"]["path"])

    def run_with(conf):
        return timing.run_afresh(settings | {"spark": {"conf": conf}})

    archive, options = folder / "spark.jsa", "spark.driver.extraJavaOptions"
    run_with({options: f"-XX:ArchiveClassesAtExit={archive}"})
    time.sleep(ARCHIVING_SECONDS)  # the JVM writes it after `wmil` has ended
    if not archive.exists():
        sys.exit("This JVM wrote no archive of classes.")
    archived = {"With an archive of classes": {options: f"-XX:SharedArchiveFile={archive}"}}
    cases = {"The defaults": {}} | WITHOUT | archived
    timing.side_by_side({name: partial(run_with, conf) for name, conf in cases.items()})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place:
        main(Path(place))
