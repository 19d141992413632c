"""Count terms slice by slice, add the counts up bucket by bucket, and keep the commonest."""

import pyarrow as pa
from pyspark.sql import SparkSession

from wmil.core.bags import TextBags
from wmil.errors import DataError
from wmil.text.vocabulary import COUNTS, commonest, count_terms, merge_counts
from wmil_jobs.progress import Progress
from wmil_jobs.spark.runtime.tasks import run_tasks
from wmil_jobs.stages.base import Output
from wmil_jobs.stages.vocabulary import CountTerms, VocabularyResult
from wmil_jobs.warehouse import exchange
from wmil_jobs.warehouse.bags import KeyRange
from wmil_jobs.warehouse.training_set import TrainingSet

MAX_SLICES = 512  # five million reviews at random are plenty to find the commonest terms
SLICES_PER_BUCKET = 4


def run(spark: SparkSession, stage: CountTerms, progress: Progress) -> Output[VocabularyResult]:
    corpus, settings, scratch = TrainingSet.of(stage), stage.config.features, stage.scratch
    slices = min(corpus.slices(), MAX_SLICES)
    buckets = -(-slices // SLICES_PER_BUCKET)

    def count(index: int) -> tuple[exchange.Sent, int, int]:
        reviews, rows_read = corpus.read_counting(KeyRange(index, corpus.slices()))
        counts = COUNTS.empty_table()
        if reviews:
            text = TextBags.from_reviews(reviews)
            counts = count_terms(text.tokens, text.offsets, settings.ngrams)
        pieces = exchange.by_hash(counts, counts["hash"].to_numpy(), buckets)
        return (
            exchange.send(scratch / f"slice-{index}.arrow", pieces),
            len(reviews or ()),
            rows_read,
        )

    progress.step("counting terms")
    counted, slice_reviews, rows_read = zip(*run_tasks(spark, slices, count), strict=True)
    if slices == corpus.slices():
        corpus.expect_all_read(rows_read)
    reviews = sum(slice_reviews)
    min_reviews = settings.min_reviews_among(reviews)

    def add_up(bucket: int) -> tuple[exchange.Sent, int]:
        inbox = exchange.Inbox(counted, bucket)
        kept = commonest(merge_counts(inbox), min_reviews, settings.max_terms)
        return exchange.send(scratch / f"bucket-{bucket}.arrow", [kept]), inbox.rows

    progress.step("adding up")
    added_up, counts_read = zip(*run_tasks(spark, buckets, add_up), strict=True)
    exchange.expect_delivered("counts of terms", counted, counts_read)
    terms = COUNTS.empty_table()
    for bucket in added_up:
        terms = commonest(pa.concat_tables([terms, bucket.read()]), min_reviews, settings.max_terms)
    if not terms["word"].null_count < len(terms):
        raise DataError(
            f"No word occurs in {min_reviews} reviews. Check that `input.text` names the review "
            "text, or lower `features.min_reviews`."
        )
    exchange.write(stage.terms_file, [terms])
    return Output(VocabularyResult(reviews=reviews, terms=len(terms)))
