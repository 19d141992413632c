"""The reviews that a model learns from, over all its batches."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from wmil.errors import DataError
from wmil.settings import VECTORS, Aspect, rated, which_are_labels
from wmil.training.in_process import BLOCK_REVIEWS
from wmil.training.sampling import KeyedSample
from wmil_jobs.config import Config
from wmil_jobs.stages import Ingest, TrainingStage
from wmil_jobs.stages.base import numbered_files
from wmil_jobs.warehouse.attempts import expect_rows
from wmil_jobs.warehouse.bags import KeyedFiles, KeyRange, rating_column, ratings_of

DENSE_FACTOR = 8  # dense features take about this many times the memory of sparse ones
MIN_RATINGS = 20
TEXT = ("text", "spans")
MODEL_INPUT = (*TEXT, VECTORS)


def bag_files(batch: Ingest) -> KeyedFiles:
    return KeyedFiles(numbered_files(batch.folder, "bags"), batch.result.parts)


def targets_of(reviews: pa.Table, aspects: dict[str, Aspect]) -> np.ndarray:
    """Scale the ratings of the rated aspects to lie between 0 and 1."""
    low, high = np.transpose([aspect.bounds for aspect in rated(aspects).values()])
    return ((ratings_of(reviews, list(rated(aspects))) - low) / (high - low)).astype(np.float32)


def is_held_out(keys: np.ndarray, share: float) -> np.ndarray:
    """Choose the validation reviews by their keys, so that every model holds out the same."""
    return keys % 100_003 < share * 100_003


@dataclass(frozen=True)
class TrainingSet:
    """The ingested reviews of several batches, read in slices that each fit one task's memory."""

    batches: tuple[KeyedFiles, ...]  # oldest first
    aspects: dict[str, Aspect]
    reviews: int  # an edited review counts twice
    rated_reviews: int
    slice_reviews: int  # the most that a slice should hold

    @classmethod
    def of(cls, stage: TrainingStage) -> "TrainingSet":
        """Open the reviews that a training stage learns from, if enough of them are rated."""
        for name, aspect in rated(stage.config.aspects).items():
            if (count := sum(b.result.ratings[name] for b in stage.batches)) < MIN_RATINGS:
                raise DataError(
                    f"Too few rated reviews: the column '{aspect.column}' rates {count}, and "
                    f"training needs {MIN_RATINGS} or, better, thousands. Add reviews, or give "
                    f"[aspects.{name}] keywords in place of its column."
                )
        return cls.of_batches(stage.config, stage.batches)

    @classmethod
    def of_batches(cls, config: Config, batches: tuple[Ingest, ...]) -> "TrainingSet":
        """Open the reviews of any ingested batches, rated or not."""
        reviews = sum(batch.result.reviews for batch in batches)
        rated_reviews = sum(batch.result.rated_reviews for batch in batches)
        size = BLOCK_REVIEWS // (1 if config.features.space == "words" else DENSE_FACTOR)
        return cls(tuple(map(bag_files, batches)), config.aspects, reviews, rated_reviews, size)

    def slices(self, shards: int = 1) -> int:
        """Choose the number of slices, as a multiple of `shards`."""
        return shards * -(-self.reviews // (shards * self.slice_reviews))

    def read(self, keys: KeyRange, columns: tuple[str, ...] = TEXT) -> pa.Table | None:
        """Read the latest version of each review, with its ratings, in order of key."""
        return self.read_counting(keys, columns)[0]

    def read_counting(
        self, keys: KeyRange, columns: tuple[str, ...] = TEXT
    ) -> tuple[pa.Table | None, int]:
        """Like `read`, and also count the stored rows, for `expect_all_read`."""
        wanted = ["review_id", *columns, *map(rating_column, rated(self.aspects))]
        tables = [table for files in reversed(self.batches) for table in files.read(keys, wanted)]
        if not (rows := sum(map(len, tables))):
            return None, 0
        # An earlier release's batches have their vectors in another column, which is of no use.
        shared = [n for n in tables[0].column_names if all(n in t.column_names for t in tables)]
        reviews = pa.concat_tables(table.select(shared) for table in tables)
        if len(self.batches) == 1:
            return reviews, rows
        ids = reviews["review_id"].combine_chunks().dictionary_encode().indices
        _, latest = np.unique(ids.to_numpy(), return_index=True)
        order = [("key", "ascending"), ("review_id", "ascending")]
        return reviews.take(latest).sort_by(order), rows

    def expect_all_read(self, rows: Iterable[int]) -> None:
        """Check that a pass over all the slices has met every review that was ingested."""
        expect_rows("ingested reviews", sum(rows), self.reviews)

    def balanced_sample(self) -> KeyedSample:
        """Plan the star-balanced sample that a fine-tuned model trains on."""
        pilot = targets_of(self.sample(BLOCK_REVIEWS), self.aspects)
        return KeyedSample.balanced(pilot, which_are_labels(self.aspects), self.reviews)

    def sample(self, size: int, more_columns: tuple[str, ...] = ()) -> pa.Table:
        """Draw about `size` reviews at random."""
        columns = (*MODEL_INPUT, *more_columns)
        ranges = max(1, round(self.reviews / size))
        tables = (self.read(KeyRange(index, ranges), columns) for index in range(ranges))
        return next(table for table in tables if table is not None)
