"""What all stages have in common: a key, a folder, and a manifest that is written last."""

import datetime as dt
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Generic, Self, TypeVar

from pydantic import BaseModel, ConfigDict

from wmil.errors import DataError
from wmil_jobs.config import Config
from wmil_jobs.store.attempts import discard, is_from_an_attempt, missing_file_error
from wmil_jobs.store.layout import MANIFEST, Warehouse, read_manifest
from wmil_jobs.store.ownership import is_own
from wmil_jobs.store.storage import Location


class Result(BaseModel):
    """What a job reports. It is stored, so a field that is added later needs a default."""

    model_config = ConfigDict(frozen=True, defer_build=True)


Checksums = Callable[[dict[Location, int]], list[int]]  # of files, which are given with their sizes
R = TypeVar("R", bound=Result, covariant=True)


@dataclass(frozen=True)
class Output(Generic[R]):
    """What a job returns: its result, and the files to keep of those that its tasks reported."""

    result: R
    task_files: Sequence[Location] = ()


@dataclass(frozen=True)
class JobArguments:
    """The options of `jobs/run.py`, with paths made absolute."""

    batch: str
    input: str | None
    through: dt.date | None
    model: Location | None


def is_intact(folder: Location) -> bool:
    """Tell whether the folder has a manifest, and every file that it lists at its size."""
    manifest = read_manifest(folder / MANIFEST)
    return bool(manifest and manifest["files"].items() <= folder.sizes().items())


def read_result(folder: Location, result_type: type[R]) -> R:
    """Read what the job that filled this folder reported."""
    return result_type.model_validate((folder / MANIFEST).read_json()["stats"])


def numbered_files(folder: Location, subfolder: str) -> dict[int, Location]:
    """Find the committed files of a subfolder, by the number that their names begin with.

    This asks the manifest: a listing could also show files that a killed attempt wrote later.
    """
    pattern = re.compile(rf"{re.escape(subfolder)}/\D*(\d+)")
    names = (folder / MANIFEST).read_json()["files"]
    return {int(found[1]): folder / name for name in names if (found := pattern.match(name))}


STAGES: dict[str, type["Stage"]] = {}  # by name; defining a stage enters it


@dataclass(frozen=True)
class Stage(ABC, Generic[R]):
    """One step of a run, for given settings and input.

    An instance remembers what it has read from storage. Make a new one to look again.
    """

    name: ClassVar[str]  # also of its job's module, its folder in `_work/` and its progress bar
    result_type: ClassVar[type[R]]
    same_job_as: ClassVar[str | None] = None  # for a stage that has no job's module of its own
    can_resume: ClassVar[bool] = False  # whether its job uses what an unfinished run has left

    config: Config

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "name" in vars(cls):
            STAGES[cls.name] = cls

    @classmethod
    @abstractmethod
    def from_arguments(cls, config: Config, given: JobArguments) -> Self:
        """Make the stage that a submitted job was asked for."""

    @property
    @abstractmethod
    def arguments(self) -> list[str]:
        """The options of `jobs/run.py` from which `from_arguments` makes this stage again."""

    @property
    @abstractmethod
    def key(self) -> str:
        """A hash of everything that the output depends on."""

    @property
    def batches(self) -> tuple["Stage", ...]:
        """The ingestions that must be done before the key is known."""
        return ()

    @property
    def inputs(self) -> tuple["Stage", ...]:
        """The stages whose output the job reads. They may depend on the settings."""
        return self.batches

    @property
    def batch_name(self) -> str | None:
        """The batch that the stage works on, if it works on just one."""
        return None

    @property
    def folder(self) -> Location:
        parent = Warehouse.of(self.config).work / self.name
        return parent / self.batch_name / self.key if self.batch_name else parent / self.key

    @property
    def scratch(self) -> Location:
        """The folder for files that only the job itself reads. Committing deletes it."""
        return self.folder / "scratch"

    @cached_property
    def result(self) -> R:
        return read_result(self.folder, self.result_type)

    def check_early(self) -> None:
        """Raise, before any earlier stage is run, for a mistake that would only show at the end."""
        return

    def check_settings(self) -> None:
        """Raise, before Spark is started, if something that the settings name cannot be used."""
        return

    def check_input(self) -> None:
        """Raise, before Spark is started, for a fault that shows at the start of the input."""
        return

    def fault(self) -> str | None:
        """Return the reason why the committed output must not be used, or None if it is fine."""
        return None

    def is_committed(self) -> bool:
        """Tell whether the job has run for these inputs, and its files are still whole."""
        return all(batch.is_done() for batch in self.batches) and is_intact(self.folder)

    def is_done(self) -> bool:
        """Tell whether the output is committed, and also fit for use."""
        return self.is_committed() and not self.fault()

    def require_done(self) -> None:
        if not self.is_done():
            raise DataError(
                f"Run the job '{self.name}' first: its output is missing or out of date."
            )

    def commit(self, output: Output[Result], checksums: Checksums) -> None:
        """Mark the stage as done, by listing its files and its result in the manifest.

        Its files are those that the driver wrote, and those that tasks reported to the driver.
        """
        discard(self.scratch)
        found = {self.folder / name: (name, size) for name, size in self.folder.sizes().items()}
        warehouse, reported, sizes = Warehouse.of(self.config), set(output.task_files), {}
        if missing := reported - found.keys():
            raise missing_file_error(min(missing))
        for file, (name, size) in found.items():
            if is_from_an_attempt(name) and file not in reported:
                discard(file)
            elif name != MANIFEST and not name.startswith("scratch/") and is_own(warehouse, file):
                sizes[name] = size
        values = checksums({self.folder / name: size for name, size in sizes.items()})
        listing = {"files": sizes, "checksums": dict(zip(sizes, values, strict=True))}
        (self.folder / MANIFEST).write_json({"stats": output.result.model_dump(), **listing})
