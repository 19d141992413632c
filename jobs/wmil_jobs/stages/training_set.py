"""The reviews that a model learns from, over all its batches."""

import datetime as dt
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wmil.core.bags import is_rated
from wmil.errors import DataError
from wmil.settings import VECTORS, Aspect, rated, which_are_labels
from wmil.training.in_process import BLOCK_REVIEWS
from wmil.training.sampling import KeyedSample
from wmil_jobs.config import Config
from wmil_jobs.stages import Ingest, TrainingStage
from wmil_jobs.stages.base import is_intact, numbered_files
from wmil_jobs.stages.ingest import day_of
from wmil_jobs.stages.training import Gather
from wmil_jobs.stages.vocabulary import CountTerms
from wmil_jobs.store.attempts import expect_rows
from wmil_jobs.store.bags import KeyedFiles, KeyRange, rating_column, ratings_of
from wmil_jobs.store.storage import Location, in_parallel

DENSE_FACTOR = 8  # dense features take about this many times the memory of sparse ones
MIN_RATINGS = 20
TEXT = ("text", "spans")
MODEL_INPUT = (*TEXT, VECTORS)
ALL_COLUMNS = (*MODEL_INPUT, "fingerprint", "item_id")  # that any training job reads


def bag_files(stage: Ingest | Gather) -> KeyedFiles:
    files = numbered_files(stage.folder, "bags")
    return KeyedFiles(files, stage.result.parts, stage.result.reviews)


def targets_of(reviews: pa.Table, aspects: dict[str, Aspect]) -> np.ndarray:
    """Scale the ratings of the rated aspects to lie between 0 and 1."""
    low, high = np.transpose([aspect.bounds for aspect in rated(aspects).values()])
    return ((ratings_of(reviews, list(rated(aspects))) - low) / (high - low)).astype(np.float32)


def is_held_out(keys: np.ndarray, share: float) -> np.ndarray:
    """Choose the validation reviews by their keys, so that every model holds out the same."""
    return keys % 100_003 < share * 100_003


def latest_versions(tables: Sequence[pa.Table]) -> pa.Table:
    """Join tables of reviews into one row per review, in order of key.

    The version with the latest date is kept, and among equals that of the earliest table.
    """
    # An earlier release's batches have their vectors in another column, which is of no use.
    shared = set.intersection(*(set(table.column_names) for table in tables))
    names = [name for name in tables[0].column_names if name in shared]
    reviews = pa.concat_tables(table.select(names) for table in tables)
    ids = reviews["review_id"].combine_chunks().dictionary_encode().indices
    by_date = pc.sort_indices(reviews, [("date", "descending")]).to_numpy()  # it is stable
    latest = by_date[np.unique(ids.to_numpy()[by_date], return_index=True)[1]]
    kept = reviews.select(["key", "review_id"]).take(latest)
    order = pc.sort_indices(kept, [("key", "ascending"), ("review_id", "ascending")])
    return reviews.take(latest[order])


def dated(reviews: pa.Table, day: dt.date | None) -> pa.Table:
    """Give the reviews that have no date that of their batch, to settle which version is later."""
    dates = pc.coalesce(reviews["date"], pa.scalar(day, pa.date32()))
    return reviews.set_column(reviews.column_names.index("date"), "date", dates)


def without_copies(reviews: pa.Table) -> pa.Table:
    is_original = pc.equal(reviews["key"], reviews["original"])
    return reviews if pc.all(is_original).as_py() else reviews.filter(is_original)


@dataclass(frozen=True)
class TrainingSet:
    """Ingested reviews, read in slices that each fit one task's memory."""

    files: tuple[KeyedFiles, ...]  # of each batch, oldest first, or of all batches once gathered
    days: tuple[dt.date | None, ...]  # that each of `files` is named after
    aspects: dict[str, Aspect]
    reviews: int  # as ingested, so that an edited review counts twice
    rated_reviews: int
    slice_reviews: int  # the most that a slice should hold
    copies: tuple[Location, ...] = ()  # files of their keys, each with its original's

    @classmethod
    def of(cls, stage: TrainingStage) -> "TrainingSet":
        """Open the reviews that a training stage learns from, if enough of them are rated."""
        for name, aspect in rated(stage.config.aspects).items():
            count = sum(batch.result.ratings[name] for batch in stage.batches)
            if aspect.column and count < MIN_RATINGS:
                raise DataError(
                    f"Too few rated reviews: the column '{aspect.column}' rates {count}, and "
                    f"training needs {MIN_RATINGS} or, better, thousands. Add reviews, or give "
                    f"[aspects.{name}] keywords in place of its column, or remove it."
                )
        gathered = stage.earlier(Gather)
        is_gathered = len(stage.batches) > 1 and is_intact(gathered.folder)
        corpus = cls.of_batches(stage.config, stage.batches, gathered if is_gathered else None)
        counted = stage.earlier(CountTerms).folder
        copies = numbered_files(counted, "copies") if is_intact(counted) else {}
        return replace(corpus, copies=tuple(copies.values()))

    @classmethod
    def of_batches(
        cls, config: Config, batches: tuple[Ingest, ...], gathered: Gather | None = None
    ) -> "TrainingSet":
        """Open the reviews of any ingested batches, rated or not."""
        reviews = sum(batch.result.reviews for batch in batches)
        rated_reviews = sum(batch.result.rated_reviews for batch in batches)
        size = BLOCK_REVIEWS // (1 if config.features.space == "words" else DENSE_FACTOR)
        files = [bag_files(gathered)] if gathered else in_parallel(bag_files, batches)
        days = (None,) if gathered else tuple(day_of(batch.batch) for batch in batches)
        return cls(tuple(files), days, config.aspects, reviews, rated_reviews, size)

    @property
    def stored_reviews(self) -> int:
        """The number of rows in the files. Once gathered, an edited review has only one."""
        return sum(files.rows for files in self.files)

    def slices(self, shards: int = 1) -> int:
        """Choose the number of slices, as a multiple of `shards`."""
        return shards * -(-self.reviews // (shards * self.slice_reviews))

    def slices_with(self, reviews: int) -> int:
        """Count the first slices that hold so many reviews, or all slices. They are a sample."""
        return min(self.slices(), -(-reviews * self.slices() // self.reviews))

    def with_ratings(self, columns: Iterable[str]) -> list[str]:
        return ["review_id", "date", *columns, *map(rating_column, rated(self.aspects))]

    def read(self, keys: KeyRange, columns: tuple[str, ...] = TEXT) -> pa.Table | None:
        """Read the latest version of each review, with its ratings, in order of key.

        The column `original` has the key of the review that it is a copy of, or else its own.
        """
        wanted = self.with_ratings(columns)
        newest_first = reversed(list(zip(self.files, self.days, strict=True)))
        tables = [
            dated(table, day) for files, day in newest_first for table in files.read(keys, wanted)
        ]
        if not any(map(len, tables)):
            return None
        reviews = pa.concat_tables(tables) if len(self.files) == 1 else latest_versions(tables)
        own = reviews["key"].to_numpy()
        originals = own.copy()
        for file in self.copies:
            for copies in KeyedFiles({0: file}, 1, 0).read(keys):
                rows = np.searchsorted(own, copies["key"].to_numpy())
                originals[rows] = np.minimum(originals[rows], copies["original"].to_numpy())
        return reviews.append_column("original", [originals])

    def expect_all_read(self, rows: Iterable[int]) -> None:
        """Check that a pass over all the files has met every review in them."""
        expect_rows("ingested reviews", sum(rows), self.stored_reviews)

    def is_trained_on(
        self, reviews: pa.Table, validation_share: float, sample: KeyedSample | None = None
    ) -> np.ndarray:
        """Tell which reviews are rated, are not held out, and are in the sample if there is one.

        A copy goes with its original.
        """
        keys, targets = reviews["original"].to_numpy(), targets_of(reviews, self.aspects)
        is_usable = is_rated(targets) & ~is_held_out(keys, validation_share)
        return is_usable & sample.holds(keys, targets) if sample else is_usable

    def is_validated_on(
        self, reviews: pa.Table, validation_share: float, sample: KeyedSample | None = None
    ) -> np.ndarray:
        """Tell which reviews are rated, are held out, and are in the sample if there is one."""
        is_rated_in_sample = self.is_trained_on(reviews, 0, sample)
        return is_rated_in_sample & is_held_out(reviews["original"].to_numpy(), validation_share)

    def balanced_sample(self) -> KeyedSample:
        """Plan the star-balanced sample that a fine-tuned model trains on."""
        pilot = targets_of(self.sample(BLOCK_REVIEWS), self.aspects)
        return KeyedSample.balanced(pilot, which_are_labels(self.aspects), self.reviews)

    def sample(self, size: int, more_columns: tuple[str, ...] = ()) -> pa.Table:
        """Draw about `size` reviews at random, and leave out those that are copies."""
        columns = (*MODEL_INPUT, *more_columns)
        ranges = max(1, round(self.reviews / size))
        tables = (self.read(KeyRange(index, ranges), columns) for index in range(ranges))
        return without_copies(next(table for table in tables if table is not None))
