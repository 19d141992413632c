"""Projects whose input and warehouse are in remote storage."""

from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.parquet as pq

from tests.helpers import Project
from tests.serving import ROOT, wait_until
from wmil_jobs.store.storage import locate

FETCHED = ROOT / ".servers"  # by `make server-test`


@dataclass
class RemoteProject(Project):
    """The settings file stays in a local folder."""

    uri: str
    options: str = ""  # the end of each URI, such as "?region=x"

    @cached_property
    def root(self):
        return locate(self.uri + self.options, "/")

    def configure(self, **changes):
        path = changes.get("input", {}).get("path", "reviews.csv")
        changes["input"] = {"path": f"{self.uri}/{path}{self.options}"}
        changes["output"] = {"path": f"{self.uri}/w{self.options}", **changes.get("output", {})}
        return super().configure(**changes)

    def with_input_of(self, project):
        (self.root / "reviews.csv").write_bytes((project.folder / "reviews.csv").read_bytes())
        return self

    def read(self, folder):
        """The contents of the files below a folder of the warehouse."""
        place = self.root / f"w/{folder}"
        return [(place / name).read_bytes() for name in place.files() if ".draft" not in name]

    def table(self, name, batch="all"):
        files = self.read(f"{name}/batch={batch}")
        return pa.concat_tables(pq.read_table(pa.BufferReader(data)) for data in files)

    def last_run(self):
        return (self.root / "w/_meta/runs").children()[-1].read_json()

    def log(self, pid="*"):
        return b"".join(self.read("_meta/logs")).decode()

    def wait_for_log(self, run, text):
        wait_until(lambda: text in self.log() or run.poll() is not None, self.log, seconds=900)
        assert run.poll() is None, run.stdout.read() + self.log()[-3000:]
