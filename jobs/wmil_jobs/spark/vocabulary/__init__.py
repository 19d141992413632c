"""Count terms slice by slice, add the counts up bucket by bucket, and keep the commonest.

The copies are found first, since their terms count once.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from pyspark.sql import SparkSession

from wmil.errors import DataError
from wmil.text.bags import TextBags
from wmil.text.contacts import without_contacts
from wmil.text.vocabulary import COUNTS, commonest, count_terms, merge_counts
from wmil_jobs.progress import Progress
from wmil_jobs.spark.runtime.shuffling import regroup, split
from wmil_jobs.spark.vocabulary.copies import find_copies
from wmil_jobs.stages.base import Output
from wmil_jobs.stages.training_set import TrainingSet, without_copies
from wmil_jobs.stages.vocabulary import CountTerms, VocabularyResult
from wmil_jobs.store.arrow_files import TaskFile, write_table
from wmil_jobs.store.bags import KeyRange

# A random sample finds the commonest terms, if it has at least so many reviews, and so many a term.
LEAST_REVIEWS, REVIEWS_PER_TERM = 300_000, 1.5
SLICES_PER_BUCKET = 4


def run(spark: SparkSession, stage: CountTerms, progress: Progress) -> Output[VocabularyResult]:
    corpus = TrainingSet.of(stage)
    progress.step("finding copies")
    corpus = replace(corpus, copies=tuple(find_copies(spark, corpus, stage.folder / "copies")))
    settings, scratch = stage.config.features, stage.scratch
    slices = corpus.slices_with(max(LEAST_REVIEWS, int(REVIEWS_PER_TERM * settings.max_terms)))
    buckets = -(-slices // SLICES_PER_BUCKET)
    min_reviews = settings.min_reviews_among(corpus.stored_reviews * slices // corpus.slices())

    def count(index: int) -> tuple[tuple[int, int], list[pa.Table]]:
        if not (reviews := corpus.read(KeyRange(index, corpus.slices()))):
            return (0, 0), []
        text = TextBags.from_reviews(without_contacts(without_copies(reviews)))
        counts = count_terms(text.tokens, text.offsets, settings.ngrams)
        bucket = counts["hash"].to_numpy() % np.uint64(buckets)
        return (len(reviews), len(text)), split(counts, bucket, buckets)

    def add_up(bucket: int, counts: list[pa.Table]) -> TaskFile:
        kept = commonest(merge_counts(counts), min_reviews, settings.max_terms)
        return TaskFile.write(scratch / f"bucket-{bucket}.arrow", kept)

    progress.step("counting terms")
    sizes, added_up = regroup(spark, slices, count, buckets, add_up)
    rows_read, reviews = zip(*sizes, strict=True)
    if slices == corpus.slices():
        corpus.expect_all_read(rows_read)
    terms = COUNTS.empty_table()
    for bucket in added_up:
        terms = commonest(pa.concat_tables([terms, bucket.read()]), min_reviews, settings.max_terms)
    if not terms["word"].null_count < len(terms):
        raise DataError(
            f"No word occurs in {min_reviews} reviews. Check that `input.text` names the review "
            "text, or lower `features.min_reviews`."
        )
    write_table(stage.terms_file, terms)
    return Output(VocabularyResult(reviews=sum(reviews), terms=len(terms)), corpus.copies)
