"""The folders of a warehouse. docs/tables.md shows them."""

from dataclasses import dataclass
from typing import Any

from wmil.errors import FormatError
from wmil.tables.schemas import TABLES
from wmil_jobs.config import Config
from wmil_jobs.store import index
from wmil_jobs.store.cache import caching
from wmil_jobs.store.storage import Location, in_parallel

FORMAT_VERSION = 2
MANIFEST = "_manifest.json"  # in the folder of a stage or a stored model

Manifest = dict[str, Any]  # the contents of a JSON file that describes stored files


@dataclass(frozen=True)
class Warehouse:
    """The output folder, and where each thing lies in it."""

    root: Location

    @classmethod
    def of(cls, config: Config) -> "Warehouse":
        return cls(Location(config.output.path))

    @property
    def work(self) -> Location:
        """The folder of intermediate results, which can all be made again from the input."""
        return self.root / "_work"

    @property
    def meta(self) -> Location:
        """The folder of the models, manifests and run records, which cannot be made again."""
        return self.root / "_meta"

    @property
    def current_model(self) -> Location:
        return self.root / "model"

    @property
    def report(self) -> Location:
        return self.root / "report.html"

    @property
    def models(self) -> Location:
        return self.meta / "models"

    @property
    def report_stamp(self) -> Location:
        """The file that says what the report was made from."""
        return self.meta / "report.json"

    @property
    def findings(self) -> Location:
        return self.meta / "drivers.json"

    @property
    def alerts(self) -> Location:
        """The file that says what the latest look for alerts has found."""
        return self.meta / "alerts.json"

    @property
    def forgotten(self) -> Location:
        return self.meta / "forgotten.json"

    @property
    def erasing(self) -> Location:
        """The file that lists the reviews whose erasure has begun. The next writer completes it."""
        return self.meta / "erasing.json"

    def relative(self, place: Location) -> str:
        """Give a path from the root, which stays true when the warehouse is moved."""
        return place.uri.removeprefix(self.root.uri).lstrip("/")

    def table(self, name: str, batch: str) -> Location:
        return self.root / name / f"batch={batch}"

    def manifest_file(self, batch: str) -> Location:
        return self.meta / "batches" / f"{batch}.json"

    def manifest(self, batch: str) -> Manifest | None:
        return read_manifest(self.manifest_file(batch))

    def batches(self) -> list[str]:
        """List the names of the published batches."""
        names = (self.meta / "batches").files()
        return sorted(name.removesuffix(".json") for name in names if name.endswith(".json"))

    def manifests(self) -> dict[str, Manifest]:
        """Read the manifests of all published batches, by name, in a few requests.

        One that is damaged is left out.
        """
        with caching():
            index.recall(self.root, index.PUBLISHED)
            return {name: found for name in self.batches() if (found := self.manifest(name))}

    def list_tables(self) -> None:
        """Put the files of all batches into the enclosing `caching()`: a listing per table."""
        in_parallel(Location.files, [self.root / name for name in TABLES])

    @property
    def marker(self) -> Location:
        """The file that makes the folder a warehouse, and gives its format."""
        return self.meta / "warehouse.json"

    def exists(self) -> bool:
        return self.marker.exists() or bool(self.batches())

    def check_format(self) -> None:
        """Refuse a warehouse that a later release has written in a format unknown here."""
        marker = read_manifest(self.marker)
        if marker and marker["format_version"] > FORMAT_VERSION:
            raise FormatError(
                f"The warehouse {self.root} has format {marker['format_version']}, and this "
                f"release reads up to {FORMAT_VERSION}. Upgrade wmil."
            )

    def create(self) -> None:
        """Mark a new warehouse with its format. An existing one stays as it is."""
        if not self.exists():
            self.marker.write_json({"format_version": FORMAT_VERSION})


def read_manifest(file: Location) -> Manifest | None:
    """Return None for a missing or damaged file: either way, what it lists must be made again."""
    try:
        return dict(file.read_json())
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
        return None
