"""Count terms slice by slice, add the counts up bucket by bucket, and keep the commonest."""

import pyarrow as pa
from pyspark.sql import SparkSession

from wmil.core.bags import TextBags
from wmil.errors import DataError
from wmil.text.vocabulary import COUNTS, commonest, count_terms, merge_counts
from wmil_jobs.progress import Progress
from wmil_jobs.spark.runtime.tasks import run_tasks
from wmil_jobs.stages.vocabulary import CountTerms, VocabularyResult
from wmil_jobs.warehouse import exchange
from wmil_jobs.warehouse.bags import KeyRange
from wmil_jobs.warehouse.training_set import TrainingSet

MAX_SLICES = 512  # five million reviews at random are plenty to find the commonest terms
SLICES_PER_BUCKET = 4


def run(spark: SparkSession, stage: CountTerms, progress: Progress) -> VocabularyResult:
    corpus, settings, scratch = TrainingSet.of(stage), stage.config.features, stage.scratch
    slices = min(corpus.slices(), MAX_SLICES)
    buckets = -(-slices // SLICES_PER_BUCKET)

    def count(index: int) -> int:
        counts, reviews = COUNTS.empty_table(), corpus.read(KeyRange(index, corpus.slices()))
        if reviews:
            text = TextBags.from_reviews(reviews)
            counts = count_terms(text.tokens, text.offsets, settings.ngrams)
        pieces = exchange.by_hash(counts, counts["hash"].to_numpy(), buckets)
        exchange.write(scratch / f"slice-{index}", pieces)
        return len(reviews or ())

    progress.step("counting terms")
    reviews = sum(run_tasks(spark, slices, count))
    min_reviews = settings.min_reviews_among(reviews)

    def add_up(bucket: int) -> None:
        counts = merge_counts(exchange.read(scratch / f"slice-{i}", bucket) for i in range(slices))
        exchange.write(
            scratch / f"bucket-{bucket}", [commonest(counts, min_reviews, settings.max_terms)]
        )

    progress.step("adding up")
    run_tasks(spark, buckets, add_up)
    terms = COUNTS.empty_table()
    for bucket in range(buckets):
        both = pa.concat_tables([terms, exchange.read(scratch / f"bucket-{bucket}")])
        terms = commonest(both, min_reviews, settings.max_terms)
    if not terms["word"].null_count < len(terms):
        raise DataError(
            f"No word occurs in {min_reviews} reviews. Check that `input.text` names the review "
            "text, or lower `features.min_reviews`."
        )
    exchange.write(stage.terms_file, [terms])
    return VocabularyResult(reviews=reviews, terms=len(terms))
