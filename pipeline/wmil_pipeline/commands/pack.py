"""`wmil pack`: this Python environment as an archive, which Spark unpacks on the cluster.

The archive is a virtual environment. It is made here, since venv-pack refuses an editable install,
would ship a pyspark of its own, and writes only to a local disk.
"""

import gzip
import io
import re
import sys
import sysconfig
import tarfile
from importlib import import_module
from pathlib import Path

from wmil.errors import SettingsError
from wmil_jobs.store.storage import locate

_OWN = ("wmil", "wmil_jobs", "wmil_pipeline")
# Spark brings the pyspark of its own version. An editable install points to this machine's folders.
_LEFT_OUT = re.compile(r"(pyspark|py4j)(-.*)?|_(editable_impl_)?wmil\.pth")


def _packages() -> dict[str, Path]:
    """Find the files and folders that go into the archive's `site-packages`, by name."""
    folders = {Path(sysconfig.get_path(kind)) for kind in ("purelib", "platlib")}
    found = {entry.name: entry for folder in folders for entry in folder.iterdir()}
    found |= {name: Path(import_module(name).__path__[0]) for name in _OWN}
    return {name: found[name] for name in sorted(found) if not _LEFT_OUT.fullmatch(name)}


def _add_interpreter(archive: tarfile.TarFile, python: Path) -> None:
    """Link to the Python that this environment was made from, as every virtual environment does."""
    link = tarfile.TarInfo("bin/python")
    link.type, link.linkname = tarfile.SYMTYPE, str(python)
    archive.addfile(link)
    own = Path(sys.prefix, "pyvenv.cfg")
    settings = own.read_bytes() if own.exists() else f"home = {python.parent}\n".encode()
    entry = tarfile.TarInfo("pyvenv.cfg")
    entry.size = len(settings)
    archive.addfile(entry, io.BytesIO(settings))


def pack_environment(target: str) -> None:
    file, python = locate(target), Path(sys.executable).resolve()
    if not file.name.endswith((".tar.gz", ".tgz", ".tar")):
        raise SettingsError(f"Spark tells an archive by its name: end {file.name} with .tar.gz.")
    site = f"lib/python{sysconfig.get_python_version()}/site-packages"
    with (
        file.create() as raw,
        # The lowest level: the default takes several times as long, to save a tenth.
        raw if file.name.endswith(".tar") else gzip.open(raw, "wb", compresslevel=1) as stream,
        tarfile.TarFile(fileobj=stream, mode="w", dereference=True, copybufsize=2**20) as archive,
    ):
        _add_interpreter(archive, python)
        for name, path in _packages().items():
            archive.add(path, f"{site}/{name}")
    # Hadoop reads the archive, and has its own name for S3.
    address = re.sub("^s3:", "s3a:", file.uri)
    print(
        f"Wrote {file} ({file.info().size / 1e6:,.0f} MB). Every machine of the cluster needs "
        f"{python}.\nAdd to your settings:\n\n"
        f'[spark]\narchives = ["{address}#env"]\n'
        'conf = { "spark.pyspark.python" = "./env/bin/python" }'
    )
