import subprocess
import sys

from tests.serving import ROOT

# A program, since a deadlock that holds Python's lock would stop pytest too.
PROGRAM = """
import sys, pathlib, duckdb, pyarrow as pa, pyarrow.fs
from tests.object_store import ObjectStore
from wmil.core import uris
from wmil_jobs.store.parquet_files import write_parquet
from wmil_jobs.store.storage import Location, arrow_dataset

system = pa.fs.PyFileSystem(ObjectStore(pathlib.Path(sys.argv[1])))
uris._connect = lambda uri: (system, "")
files = {Location(f"s3://bucket/{n}.parquet"): str(n) for n in range(30)}
for n, file in enumerate(files):
    write_parquet(file, pa.table({"n": [n]}))
rows = duckdb.from_arrow(arrow_dataset(files, "batch"))
sys.setswitchinterval(1e-5)
for _ in range(100):
    assert rows.filter("n >= 28").order("n").fetchall() == [(28, "28"), (29, "29")]
"""


def test_duckdb_never_hangs_on_a_file_system_in_python(tmp_path):
    command = [sys.executable, "-c", PROGRAM, tmp_path / "bucket"]
    assert subprocess.run(command, cwd=ROOT, timeout=120).returncode == 0
