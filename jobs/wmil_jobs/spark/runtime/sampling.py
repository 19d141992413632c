"""Bring a star-balanced sample of the training reviews to the driver."""

import numpy as np
import pyarrow as pa
from pyspark.sql import SparkSession

from wmil.text.bags import TextBags
from wmil.text.contacts import without_contacts
from wmil_jobs.spark.runtime.tasks import run_tasks
from wmil_jobs.stages.training_set import TrainingSet, targets_of
from wmil_jobs.store.bags import KeyRange


def balanced_reviews(
    spark: SparkSession, corpus: TrainingSet, validation_share: float
) -> tuple[TextBags, np.ndarray]:
    """Return the reviews that a fine-tuned model trains on, and their targets."""
    sample, slices = corpus.balanced_sample(), corpus.slices()

    def draw(index: int) -> pa.Table | None:
        if not (reviews := corpus.read(KeyRange(index, slices))):
            return None
        return reviews.filter(corpus.is_trained_on(reviews, validation_share, sample))

    parts = (part for part in run_tasks(spark, slices, draw) if part is not None)
    reviews = pa.concat_tables(parts)
    return TextBags.from_reviews(without_contacts(reviews)), targets_of(reviews, corpus.aspects)
