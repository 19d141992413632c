"""A model as the bytes of its files, which travel to the executors inside the job."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self

from pyspark.sql import DataFrame, SparkSession

from wmil import model_folder
from wmil.errors import InputMissingError, SettingsError
from wmil.model import Model
from wmil_jobs.store.storage import Location

_CARD = "model.json"
_PIECE_BYTES = 4_000_000  # Spark handles rows of this size well


@dataclass(frozen=True, eq=False)
class ModelFiles:
    contents: dict[str, bytes]  # by file name
    origin: str  # for messages

    @classmethod
    def read(cls, folder: Location) -> Self:
        """Read a model folder, and check that this release can use it."""
        if not (folder / _CARD).exists():
            raise InputMissingError(
                f"There is no model in {folder}. `wmil run` writes one to <output.path>/model; "
                "what `WmilModel.save` wrote is opened by `WmilModel.load`."
            )
        contents = {}

        def read(name: str) -> bytes:
            contents[name] = (folder / name).read_bytes()
            return contents[name]

        model_folder.from_files(read, folder.uri)
        return cls(contents, folder.uri)

    def write(self, folder: Location) -> None:
        if folder.files():
            raise SettingsError(f"{folder} is not empty. Choose a new folder for the model.")
        for name in sorted(self.contents, key=lambda name: name == _CARD):  # the card comes last
            (folder / name).write_bytes(self.contents[name])

    def to_frame(self, spark: SparkSession) -> DataFrame:
        pieces = [
            (name, start, data[start : start + _PIECE_BYTES])
            for name, data in self.contents.items()
            for start in range(0, len(data) or 1, _PIECE_BYTES)
        ]
        return spark.createDataFrame(pieces, "file string, start long, data binary")

    @classmethod
    def from_frame(cls, frame: DataFrame, origin: str) -> Self:
        pieces: dict[str, list[bytes]] = {}
        for row in sorted(frame.collect(), key=lambda row: row.start):
            pieces.setdefault(row.file, []).append(row.data)
        files = cls({name: b"".join(data) for name, data in pieces.items()}, origin)
        files.model()  # damage, or a newer format, shows now
        return files

    @property
    def card(self) -> Any:
        return json.loads(self.contents[_CARD])

    @cached_property
    def _digest(self) -> bytes:
        return hashlib.sha256(b"".join(self.contents.values())).digest()

    def __hash__(self) -> int:
        return hash(self._digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ModelFiles) and self._digest == other._digest

    def model(self) -> Model:
        return _load(self)


@lru_cache(maxsize=2)  # Python workers are reused from task to task
def _load(files: ModelFiles) -> Model:
    return model_folder.from_files(files.contents.__getitem__, files.origin)
