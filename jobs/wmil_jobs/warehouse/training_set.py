"""The reviews that a model learns from, over all its batches."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from wmil.errors import DataError
from wmil.settings import VECTORS, Aspect, rated
from wmil.training.in_process import BLOCK_REVIEWS
from wmil_jobs.config import Config
from wmil_jobs.stages import Ingest, TrainingStage
from wmil_jobs.warehouse.bags import KeyedFiles, KeyRange, rating_column, ratings_of

DENSE_FACTOR = 8  # dense rows take about so much more
MIN_RATINGS = 20
TEXT = ("text", "spans")
MODEL_INPUT = (*TEXT, VECTORS)


def bag_files(batch: Ingest) -> KeyedFiles:
    return KeyedFiles(batch.folder / "bags", batch.result.parts)


def targets_of(reviews: pa.Table, aspects: dict[str, Aspect]) -> np.ndarray:
    """The rated aspects' ratings, from 0 to 1."""
    low, high = np.transpose([aspect.bounds for aspect in rated(aspects).values()])
    return ((ratings_of(reviews, list(rated(aspects))) - low) / (high - low)).astype(np.float32)


def is_held_out(keys: np.ndarray, share: float) -> np.ndarray:
    """By the key's low digits, so a review stays in validation from one model to the next."""
    return keys % 100_003 < share * 100_003


@dataclass(frozen=True)
class TrainingSet:
    batches: tuple[KeyedFiles, ...]  # oldest first
    aspects: dict[str, Aspect]
    reviews: int  # an edited review counts twice
    rated_reviews: int
    slice_reviews: int

    @classmethod
    def of(cls, stage: TrainingStage) -> "TrainingSet":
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
        reviews = sum(batch.result.reviews for batch in batches)
        rated_reviews = sum(batch.result.rated_reviews for batch in batches)
        size = BLOCK_REVIEWS // (1 if config.features.space == "words" else DENSE_FACTOR)
        return cls(tuple(map(bag_files, batches)), config.aspects, reviews, rated_reviews, size)

    def slices(self, shards: int = 1) -> int:
        """A number of key ranges that is a multiple of `shards`."""
        return shards * -(-self.reviews // (shards * self.slice_reviews))

    def read(self, keys: KeyRange, columns: tuple[str, ...] = TEXT) -> pa.Table | None:
        """In order of key, with the ratings, and only the latest version of a review."""
        wanted = ["review_id", *columns, *map(rating_column, rated(self.aspects))]
        tables = [table for files in reversed(self.batches) for table in files.read(keys, wanted)]
        if not any(map(len, tables)):
            return None
        reviews = pa.concat_tables(tables)
        if len(self.batches) == 1:
            return reviews
        ids = reviews["review_id"].combine_chunks().dictionary_encode().indices
        _, latest = np.unique(ids.to_numpy(), return_index=True)
        return reviews.take(latest).sort_by([("key", "ascending"), ("review_id", "ascending")])

    def sample(self, size: int) -> pa.Table:
        """About so many reviews, at random."""
        ranges = max(1, round(self.reviews / size))
        tables = (self.read(KeyRange(index, ranges), MODEL_INPUT) for index in range(ranges))
        return next(table for table in tables if table is not None)
