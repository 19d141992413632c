"""HDFS as an Arrow file system, through the client hdfs-native.

Arrow's own needs Hadoop's libhdfs and class path in every Python worker, starts a JVM in each, and
replaces a file by deleting it first. This client finds Hadoop's settings in HADOOP_CONF_DIR.
"""

import io
import os
from collections.abc import Callable
from functools import wraps
from typing import Any, NoReturn

import pyarrow as pa
from hdfs_native import Client, FileStatus, FileWriter, WriteOptions
from pyarrow import fs


def _with_os_errors(method: Callable[..., Any]) -> Callable[..., Any]:
    """Raise OSError, as every other file system does, where the client raises RuntimeError."""

    @wraps(method)
    def call(*arguments: Any) -> Any:
        try:
            return method(*arguments)
        except RuntimeError as error:
            raise OSError(str(error).partition("\\n")[0].partition("\n")[0]) from error

    return call


def _info(status: FileStatus) -> fs.FileInfo:
    modified = status.modification_time * 10**6
    if status.isdir:
        return fs.FileInfo(status.path, fs.FileType.Directory, mtime_ns=modified)
    return fs.FileInfo(status.path, fs.FileType.File, size=status.length, mtime_ns=modified)


class _Output(io.RawIOBase):
    """A file being written. The client takes `bytes` fifty times as fast as an Arrow buffer."""

    def __init__(self, writer: FileWriter) -> None:
        self._writer = writer

    @_with_os_errors
    def write(self, data: Any) -> int:
        return int(self._writer.write(bytes(data)))

    @_with_os_errors
    def close(self) -> None:
        if not self.closed:
            super().close()
            self._writer.close()

    def writable(self) -> bool:
        return True


class Hdfs(fs.FileSystemHandler):
    """The operations that wmil uses, on one name node or name service."""

    def __init__(self, authority: str) -> None:
        # A YARN container runs as `yarn`. Spark names the submitter, as whom its own tasks act.
        if user := os.environ.get("SPARK_USER"):
            os.environ.setdefault("HADOOP_USER_NAME", user)
        self._client = _with_os_errors(Client)(f"hdfs://{authority}" if authority else None)

    def get_type_name(self) -> str:
        return "hdfs"

    def normalize_path(self, path: str) -> str:
        return path

    def _info_of(self, path: str) -> fs.FileInfo:
        try:
            return _info(self._client.get_file_info(path or "/"))
        except (FileNotFoundError, RuntimeError) as error:
            # To all but the superuser, HDFS refuses a path below a file as a lack of permission.
            if isinstance(error, RuntimeError) and "is not a directory" not in str(error):
                raise
            return fs.FileInfo(path, fs.FileType.NotFound)

    @_with_os_errors
    def get_file_info(self, paths: list[str]) -> list[fs.FileInfo]:
        return list(map(self._info_of, paths))

    @_with_os_errors
    def get_file_info_selector(self, selector: fs.FileSelector) -> list[fs.FileInfo]:
        folder = selector.base_dir or "/"
        try:
            found = self._client.list_status(folder, selector.recursive)
            return [_info(status) for status in found if status.path != folder]
        except FileNotFoundError:
            return []

    @_with_os_errors
    def create_dir(self, path: str, recursive: bool) -> None:
        self._client.mkdirs(path or "/", create_parent=recursive)

    @_with_os_errors
    def delete_dir(self, path: str) -> None:
        self._client.delete(path, recursive=True)

    @_with_os_errors
    def delete_file(self, path: str) -> None:
        self._client.delete(path)

    @_with_os_errors
    def move(self, source: str, target: str) -> None:
        self._client.rename(source, target, overwrite=True)

    @_with_os_errors
    def open_input_file(self, path: str) -> pa.NativeFile:
        reader = self._client.read(path)
        reader.read = _with_os_errors(reader.read)
        return pa.PythonFile(reader, "r")

    @_with_os_errors
    def open_output_stream(self, path: str, _metadata: object) -> pa.NativeFile:
        return pa.PythonFile(_Output(self._client.create(path, WriteOptions(overwrite=True))), "w")

    @_with_os_errors
    def put_if_absent(self, path: str, data: bytes) -> None:
        """Write a new file. The name node refuses if there is one already."""
        with self._client.create(path, WriteOptions(overwrite=False)) as file:
            file.write(data)

    def _unused(self, *_arguments: object) -> NoReturn:
        raise NotImplementedError

    open_input_stream = open_input_file
    copy_file = open_append_stream = delete_dir_contents = delete_root_dir_contents = _unused
