"""Turn a path or URI, as a user wrote it, into a file system and a path in it.

A URI may carry secrets, as in `s3://key:secret@bucket/folder` or `...?sig=token`. `absolute_uri`
takes them out and keeps them in this process's memory, so that the rest of wmil handles, stores
and prints only URIs that have none.
"""

import os
import re
from functools import cache
from pathlib import Path
from urllib.parse import quote, unquote

import pyarrow as pa
from pyarrow import fs

from wmil.errors import SettingsError, StorageError

_LOCAL = fs.LocalFileSystem()
_HADOOP_SCHEMES = {"s3a": "s3", "s3n": "s3"}
_OBJECT_STORES = {"s3", "s3a", "s3n", "gs", "gcs", "abfs", "abfss"}
_DBFS_MOUNT = Path("/dbfs")

# A password may hold an unescaped `/` or `@`. Digits alone after the colon are a port.
_LOGIN = r"(?P<user>[^/:@\s]*):(?!\d+/)(?P<password>\S*?)@(?![^/\s]*@)"
# Only `?name=` starts the options, since a lone `?` is a wildcard.
_OPTIONS = r"\?\w+=\S*"
_AFTER_SCHEME = re.compile(rf"(?:{_LOGIN})?(?P<place>.*?)(?P<options>{_OPTIONS})?", re.DOTALL)

# The login and the options that came with each URI, by the URI without them.
secrets: dict[str, tuple[str, str]] = {}


def absolute_uri(given: str, base: str | None = None) -> str:
    """Return an absolute local path, or `scheme://authority/path` without login and options.

    Parameters
    ----------
    given
        A path, or a URI in Arrow's or Hadoop's spelling.
    base
        The absolute path or URI of the folder at which a relative path starts; by default, here.
    """
    base = base or str(Path.cwd())
    scheme, colon, rest = given.partition(":")
    scheme = scheme.lower()
    if not colon or not rest.startswith("/") or not re.fullmatch(r"[a-z][a-z0-9+.-]+", scheme):
        path = Path(given).expanduser()
        if "://" in base and not path.is_absolute():
            bucket = "/".join(base.split("/")[:3])
            return bucket + os.path.normpath(f"{base.removeprefix(bucket)}/{path}")
        return os.path.normpath(Path(base, path))
    if scheme == "file":
        written = re.sub("^//(localhost(?=/))?", "", rest)
        # Hadoop leaves `%` as it is, while browsers and Python's `as_uri` escape with it.
        return absolute_uri(written if Path(written).exists() else unquote(written), base)
    if scheme == "dbfs":
        return _mounted_dbfs_path(rest)
    if not rest.startswith("//"):
        if scheme in _OBJECT_STORES:
            raise SettingsError(f"A URI needs two slashes, as in {scheme}://bucket/folder.")
        rest = f"//{rest}"  # hdfs:/x is hdfs:///x, on the default name node
    return _set_secrets_aside(scheme, rest.removeprefix("//"))


def _mounted_dbfs_path(path: str) -> str:
    """Find a `dbfs:` path among the local files, where Databricks mounts it."""
    path = os.path.normpath("/" + path.lstrip("/"))
    if path.startswith("/Volumes/") and Path("/Volumes").is_dir():
        return path
    if _DBFS_MOUNT.is_dir():
        return f"{_DBFS_MOUNT}{path}"
    raise SettingsError(
        f"dbfs:{path} can be reached only on Databricks, through {_DBFS_MOUNT} or /Volumes, and "
        "this machine has no such folder. Give the storage's own URI, such as s3://bucket/folder."
    )


def hadoop_uri(uri: str) -> str:
    """Spell a result of `absolute_uri` for Spark, where a bare path need not be local."""
    if "://" in uri or (uri.startswith("/Volumes/") and "DATABRICKS_RUNTIME_VERSION" in os.environ):
        return uri
    is_mounted = Path(uri).is_relative_to(_DBFS_MOUNT)
    return f"dbfs:{uri.removeprefix(str(_DBFS_MOUNT))}" if is_mounted else f"file:{uri}"


def _set_secrets_aside(scheme: str, rest: str) -> str:
    parts = _AFTER_SCHEME.fullmatch(rest)
    assert parts
    uri, login = f"{scheme}://{parts['place'].rstrip('/')}", ""
    if parts["password"] is not None:
        user, password = (quote(unquote(parts[name]), safe="") for name in ("user", "password"))
        login = f"{user}:{password}@"
    if login or parts["options"]:
        secrets[uri] = login, parts["options"] or ""
    return uri


def hide_secrets(text: str) -> str:
    """Remove the login and the options from every URI in a message, and any JDBC password."""
    text = re.sub(r"(?i)(password=)[^;&\s]+", r"\1[redacted]", text)
    text = re.sub(f"://{_LOGIN}", "://", text)
    return re.sub(rf"(://[^\s?]*){_OPTIONS}", r"\1", text)


def file_system(uri: str) -> tuple[fs.FileSystem, str]:
    """Return the Arrow file system of a result of `absolute_uri`, and the path within it."""
    if "://" not in uri:
        return _LOCAL, uri
    scheme, _, rest = uri.partition("://")
    authority, _, path = rest.partition("/")
    # Two folders of one bucket may have come with different keys: take the nearest folder's.
    in_bucket = [known for known in secrets if f"{known}/".startswith(f"{scheme}://{authority}/")]
    nearest = max(in_bucket, key=lambda known: len(os.path.commonpath([known, uri])), default="")
    login, options = secrets.get(nearest, ("", ""))
    system, root = _connect(f"{_HADOOP_SCHEMES.get(scheme, scheme)}://{login}{authority}{options}")
    if system.type_name == "abfs" and not root:  # the path starts with the container's name
        return system, path.rstrip("/")
    return system, f"{root.rstrip('/')}/{path}".rstrip("/")


@cache
def _connect(uri: str) -> tuple[fs.FileSystem, str]:
    name = hide_secrets(uri)
    try:
        if name.startswith("hdfs://"):
            from wmil.core.hdfs import Hdfs

            return fs.PyFileSystem(Hdfs(name.removeprefix("hdfs://"))), ""
        system, root = fs.FileSystem.from_uri(uri)
    except (pa.ArrowException, OSError) as error:
        raise SettingsError(
            f"Cannot reach {name}: {hide_secrets(str(error))}. See 'Storage' in docs/cluster.md."
        ) from None  # Arrow's own message quotes the URI whole
    if name.partition(":")[0] in _OBJECT_STORES and root and _is_missing(system, root):
        raise StorageError(f"The bucket {name} does not exist. Check its name, or create it.")
    return system, root


def _is_missing(system: fs.FileSystem, bucket: str) -> bool:
    """Ask about the bucket itself, because every file in a missing one just reads as absent."""
    try:
        return bool(system.get_file_info(bucket).type == fs.FileType.NotFound)
    except OSError as error:
        if StorageError.is_refusal(error):  # a key may be good for one folder of a bucket only
            return False
        raise
