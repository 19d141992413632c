"""A simulated object store, kept in a local folder, that can die at a chosen write."""

import io
import shutil

import pyarrow as pa
from pyarrow import fs


class KilledError(BaseException):
    """Like a kill, it is caught by no handler, and every later write fails too."""


class ObjectStore(fs.FileSystemHandler):
    """As with Arrow's S3, closing a stream publishes it, and a move is a copy and a deletion."""

    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.connections = folder, set()
        self.writes_left, self.reads = float("inf"), []  # the path of each look, listing or read
        self._local = fs.SubTreeFileSystem(str(folder), fs.LocalFileSystem())

    def _for_writing(self, path):
        self.writes_left -= 1
        if self.writes_left < 0:
            raise KilledError
        file = self.folder / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        return file

    def get_type_name(self):
        return "object store"

    def normalize_path(self, path):
        return path

    def _with_slash(self, info):
        size = info.size if info.is_file else None
        return fs.FileInfo(f"/{info.path}", info.type, size=size, mtime_ns=info.mtime_ns)

    def get_file_info(self, paths):
        self.reads += paths
        return [self._with_slash(self._local.get_file_info(path.lstrip("/"))) for path in paths]

    def get_file_info_selector(self, selector):
        self.reads.append(selector.base_dir)
        selector = fs.FileSelector(selector.base_dir.lstrip("/"), True, selector.recursive)
        return list(map(self._with_slash, self._local.get_file_info(selector)))

    def open_input_file(self, path):
        self.reads.append(path)
        return pa.BufferReader((self.folder / path.lstrip("/")).read_bytes())

    def open_output_stream(self, path, metadata):
        file = self._for_writing(path)

        class Upload(io.BytesIO):
            def close(self):
                if not self.closed:
                    file.write_bytes(self.getvalue())
                super().close()

        return pa.PythonFile(Upload(), "w")

    def put_if_absent(self, path, data):
        with self._for_writing(path).open("xb") as file:
            file.write(data)

    def copy_file(self, source, target):
        shutil.copy(self.folder / source.lstrip("/"), self._for_writing(target))

    def move(self, source, target):
        self.copy_file(source, target)
        self.delete_file(source)

    def delete_file(self, path):
        self._for_writing(path).unlink()

    def delete_dir(self, path):
        shutil.rmtree(self._for_writing(path))

    def create_dir(self, path, recursive):
        """There are no folders to make."""

    open_input_stream = open_input_file
    open_append_stream = delete_dir_contents = delete_root_dir_contents = None
