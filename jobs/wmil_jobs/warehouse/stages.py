"""The stages of a run: what each depends on, where its output goes, and whether it is done.

A stage's folder is named by a hash of its settings and inputs, and its manifest is written last.
Stages after ingestion depend on the content of the bags, not on the files they came from, so
touching or re-saving a file repeats ingestion alone.

A stage remembers what it has read from storage. Make a new one to look again.
"""

import datetime as dt
import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, TypeVar

from wmil.errors import FormatError, InputMissingError
from wmil.settings import rated
from wmil_jobs.config import Config
from wmil_jobs.sources.files import SourceFile, find_days, find_files, path_on
from wmil_jobs.warehouse.layout import Warehouse, read_manifest
from wmil_jobs.warehouse.storage import Location

METHOD_VERSION = 1  # raised by a release that computes different results from the same settings
MANIFEST = "_manifest.json"
UNDATED, HISTORY = "all", "history"
NO_TEXT, EXACT_REPEAT = HARMLESS = ("no text", "exact repeat")  # ordinary exports are full of them

_Training = TypeVar("_Training", bound="TrainingStage")


def digest(*parts: Any) -> str:
    text = json.dumps(
        [METHOD_VERSION, *parts], default=lambda value: getattr(value, "__dict__", str(value))
    )
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def is_intact(folder: Location) -> bool:
    """Whether the folder has a manifest, and every file that it lists at its size."""
    manifest = read_manifest(folder / MANIFEST)
    return bool(manifest and manifest["files"].items() <= folder.sizes().items())


def _size_and_age(file: Location, setting: str) -> tuple[int, int]:
    if not file.exists():
        raise InputMissingError(f"There is no file {file}. Check `{setting}`.")
    return file.info().size, file.info().mtime_ns


def pretrained_files(config: Config) -> list[tuple[int, int]]:
    """The size and age of the word vectors' file, or of the files in an encoder's folder."""
    space, source = config.features.space, Location(str(config.features.source))
    if space == "word_vectors":
        return [_size_and_age(source, "features.source")]
    is_folder = space == "encoder" and (source.uri.startswith("/") or not source.is_local)
    return [(info.size, info.mtime_ns) for info in source.files().values()] if is_folder else []


@dataclass(frozen=True)
class Stage:
    name: ClassVar[str]
    config: Config

    @property
    def batches(self) -> tuple["Ingest", ...]:
        """The ingestions that must be done before the key is known."""
        return ()

    @property
    def inputs(self) -> tuple["Stage", ...]:
        """The stages whose output this one's job reads."""
        return self.batches

    @property
    def key(self) -> str:
        raise NotImplementedError

    @property
    def arguments(self) -> list[str]:
        """What `jobs/run.py` needs, after the job's name and the settings, to make this stage."""
        raise NotImplementedError

    @property
    def folder(self) -> Location:
        return Warehouse.of(self.config).work / self.name / self.key

    def is_done(self) -> bool:
        return all(batch.is_done() for batch in self.batches) and is_intact(self.folder)

    @cached_property
    def stats(self) -> dict[str, Any]:
        return dict((self.folder / MANIFEST).read_json()["stats"])

    def commit(self, stats: dict[str, Any]) -> None:
        (self.folder / "scratch").delete()
        for name in self.folder.files():
            if name.endswith(".draft"):  # left by a task that was killed
                (self.folder / name).delete()
        sizes = {name: size for name, size in self.folder.sizes().items() if name != MANIFEST}
        (self.folder / MANIFEST).write_json({"stats": stats, "files": sizes})


@dataclass(frozen=True)
class Ingest(Stage):
    name = "ingest"
    batch: str
    path: str

    @classmethod
    def of(cls, config: Config, batch: str, path: str | None = None) -> "Ingest":
        """Without `path`: the configured input for `all`, `history` or a date."""
        if not path and batch == HISTORY:
            path = config.input.history
        elif not path and batch != UNDATED:
            path = path_on(config.input.path, dt.date.fromisoformat(batch))
        return cls(config, batch, path or config.input.path)

    @cached_property
    def files(self) -> list[SourceFile]:
        return find_files(self.path, self.config.output.path)

    def require_files(self) -> None:
        if not self.files:
            raise InputMissingError(f"There is no input at {self.path}. Check the path.")

    def fault(self) -> str | None:
        """Why the ingested batch must not be used, if so."""
        rejects, limit = self.stats["rejects"], self.config.input.max_reject_share
        records = self.stats["reviews"] + sum(rejects.values())
        faulty = sum(count for reason, count in rejects.items() if reason not in HARMLESS)
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in rejects.items())
        if faulty > limit * records:
            return (
                f"Too many of the {records:,} records in {self.path} were rejected: {reasons}. "
                f"Nothing was published. They are in {self.folder / 'rejects'}. Correct the input "
                "or the settings (`scale`, `input.not_rated`, `input.date_format`, `input.id`), "
                f"or raise `input.max_reject_share` from {limit:g}."
            )
        if self.is_for_training and not self.stats["reviews"]:
            return f"{self.path} holds no reviews ({reasons or 'no records'}). Check `input.text`."
        return None

    def is_done(self) -> bool:
        return is_intact(self.folder) and not self.fault()

    @property
    def is_for_training(self) -> bool:
        """Then it must have reviews and rating columns; a day may be empty or unrated."""
        given = self.config.input
        return (self.batch, self.path) in {(UNDATED, given.path), (HISTORY, given.history)}

    @property
    def id_prefix(self) -> str:
        """Without ids or dates, the same words on another day are another person's review."""
        given = self.config.input
        return f"{self.batch}-" if given.is_dated and not (given.id or given.date) else ""

    @cached_property
    def key(self) -> str:
        reading = self.config.input.model_dump(exclude={"path", "history", "max_reject_share"})
        columns = {
            name: (a.rating, a.label, a.bounds) for name, a in rated(self.config.aspects).items()
        }
        features = self.config.features
        vectors = features.vector_column and (features.vector_column, pretrained_files(self.config))
        return digest(self.files, reading, columns, self.is_for_training, vectors)

    @property
    def arguments(self) -> list[str]:
        return [f"--batch={self.batch}", f"--input={self.path}"]

    @property
    def folder(self) -> Location:
        return Warehouse.of(self.config).work / self.name / self.batch / self.key


def training_batches(config: Config, through: dt.date | None) -> tuple[Ingest, ...]:
    """Oldest first."""
    if not config.input.is_dated:
        return (Ingest.of(config, UNDATED),)
    assert through
    window = config.schedule.window_days or through.toordinal()
    days = find_days(config.input.path, config.output.path)
    names = [day.isoformat() for day in days if 0 <= (through - day).days < window]
    return tuple(Ingest.of(config, name) for name in [HISTORY] * bool(config.input.history) + names)


@dataclass(frozen=True)
class TrainingStage(Stage):
    through: dt.date | None = None  # the last day of training data, in a dated run

    @cached_property
    def batches(self) -> tuple[Ingest, ...]:
        return training_batches(self.config, self.through)

    @property
    def arguments(self) -> list[str]:
        return [f"--through={self.through}"] if self.through else []

    def _earlier(self, kind: type[_Training]) -> _Training:
        stage = kind(self.config, self.through)
        stage.__dict__["batches"] = self.batches  # listed once
        return stage


class CountTerms(TrainingStage):
    name = "vocabulary"

    @cached_property
    def key(self) -> str:
        counting = self.config.features.model_dump(include={"ngrams", "min_reviews", "max_terms"})
        return digest([batch.stats["training_digest"] for batch in self.batches], counting)


class Featurise(TrainingStage):
    name = "features"

    @cached_property
    def vocabulary(self) -> CountTerms:
        return self._earlier(CountTerms)

    @property
    def inputs(self) -> tuple[Stage, ...]:
        return (self.vocabulary,)

    @cached_property
    def key(self) -> str:
        config = self.config
        scales = [(name, a.bounds, bool(a.label)) for name, a in rated(config.aspects).items()]
        split = config.train.partitions, config.train.validation_share
        form = config.features, config.model.traits.reads_sequences, pretrained_files(config)
        return digest(self.vocabulary.key, form, scales, split)


class Train(TrainingStage):
    name = "train"

    @cached_property
    def features(self) -> Featurise:
        return self._earlier(Featurise)

    @property
    def inputs(self) -> tuple[Stage, ...]:
        return (self.features,)

    @cached_property
    def key(self) -> str:
        model, file = self.config.model, self.config.model.embeddings_file
        embeddings = file and _size_and_age(Location(file), "model.embeddings")
        return digest(self.features.key, model, embeddings, self.config.train)


class Segment(TrainingStage):
    """Learns the segmenter and assembles the model. Its key is the model's id."""

    name = "segment"

    @cached_property
    def training(self) -> Train:
        return self._earlier(Train)

    @property
    def inputs(self) -> tuple[Stage, ...]:
        return self.training, self.training.features, self.training.features.vocabulary

    @cached_property
    def label_files(self) -> list[Location]:
        path = self.config.segment.labels
        files = find_files(path, self.config.output.path) if path else []
        if path and not files:
            raise InputMissingError(f"There is no file {path}. Check `segment.labels`.")
        return [file.location for file in files]

    @cached_property
    def key(self) -> str:
        labels = [hashlib.sha256(f.read_bytes()).hexdigest() for f in self.label_files]
        spec = self.config.spec
        keywords = {name: aspect.keywords for name, aspect in spec.aspects.items()}
        return digest(self.training.key, keywords, spec.text, spec.segment, labels)

    @property
    def folder(self) -> Location:
        return Warehouse.of(self.config).models / self.key


TRAINING = {kind.name: kind for kind in (CountTerms, Featurise, Train, Segment)}
JOBS = ("ingest", *TRAINING, "score")


@dataclass(frozen=True)
class Score(Stage):
    name = "score"
    ingest: Ingest
    model: Location  # holds the folder `model`

    @cached_property
    def model_id(self) -> str:
        card = read_manifest(self.model / "model/model.json")
        if not card:
            raise FormatError(f"The model in {self.model} is damaged. `wmil run` rebuilds it.")
        return str(card["model_id"])

    @property
    def batches(self) -> tuple[Ingest, ...]:
        return (self.ingest,)

    @cached_property
    def key(self) -> str:
        config = self.config
        return digest(
            self.ingest.stats["digest"], self.model_id, config.summaries, config.input.keep
        )

    @property
    def arguments(self) -> list[str]:
        return [*self.ingest.arguments, f"--model={self.model}"]

    @property
    def folder(self) -> Location:
        return Warehouse.of(self.config).work / self.name / self.ingest.batch / self.key
